"""From a grid of text to typed columns, as spreadsheets, R and pandas mean them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from statistics import median_high

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.progress import note

ROW = "__row"
ROW_NAME = "row_name"
MISSING = ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "--undefined--"]
MOST_COLUMNS = 2000

_NUMBER = r"^[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?$"
_IDENTIFIER = r"^[+-]?(0[0-9]|[0-9]{19,}$)"
_MAYBE_THOUSANDS = r"^[+-]?[1-9][0-9]{0,2},[0-9]{3}$"
_CLOCK = r"^(?:([0-9]+):)?([0-9]+):([0-5][0-9](?:[.,][0-9]+)?)$"


def header_row(rows: Sequence[Sequence[str]], keys: Collection[str]) -> int | None:
    """Which of a table's first rows names the columns, one of `keys` among them if any are given.

    A title or a note above it fills half of the table's width at most.
    """
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    if not any(filled):
        return None
    width = median_high(len(cells) for cells in filled if cells)
    wide = [index for index, cells in enumerate(filled) if len(cells) > width / 2]
    for index in wide:
        numbers = [bool(re.match(_NUMBER, cell)) for cell in filled[index]]
        if index != wide[0] and any(numbers):
            return None
        if any(cell.casefold() in keys for cell in filled[index]) if keys else not all(numbers):
            return index if width > 1 or index == wide[0] else None
    return None


def column_names(header: Sequence[str], name: str) -> list[str]:
    """The header's cells, with a name for each that has none."""
    if len(header) > MOST_COLUMNS:
        raise TalkbitsError(f"{name}: has over {MOST_COLUMNS:,} columns, which is past the limit.")
    names = [cell.strip() or f"__unnamed_{number}" for number, cell in enumerate(header, 1)]
    if twice := next((column for index, column in enumerate(names) if column in names[:index]), None):
        raise TalkbitsError(f"{name}: has two columns named {twice}. Rename one.")
    return names


def tidied(cells: pl.DataFrame, names: list[str], first_row: int) -> pl.DataFrame:
    """Name and trim the cells, number the rows, and drop empty rows and repeats of the header."""
    cells = cells.select(pl.when(pl.all().str.strip_chars() != "").then(pl.all().str.strip_chars()))
    cells.columns = names
    named = [pl.nth(index) == name for index, name in enumerate(names) if not name.startswith("__unnamed")]
    repeats = pl.all_horizontal(named).fill_null(False) if len(named) > 1 else pl.lit(False)
    keep = cells.select(pl.any_horizontal(pl.all().is_not_null()) & ~repeats).to_series()
    return cells.with_row_index(ROW, first_row).filter(keep)


def typed(
    blocks: Iterable[pl.DataFrame],
    name: str,
    *,
    text: Callable[[str], bool],
    decimal_comma: bool = False,
    written_by_r: bool = False,
) -> Iterator[pl.DataFrame]:
    """Give each column the one type that suits it in all blocks. Columns that are `text` stay so.

    The blocks are gone through twice.
    """
    seen: dict[str, set[str]] = defaultdict(set)
    for block in blocks:
        for column in block.drop(ROW):
            if text(column.name):
                seen[column.name] = {"text"}
            elif "text" not in seen[column.name] or "NA" not in seen[column.name]:
                seen[column.name] |= _sorts(column)
    numeric = [
        sorts for sorts in seen.values() if sorts & {"whole", "point", "comma"} and "text" not in sorts
    ]
    decimal_comma |= any("comma" in sorts for sorts in numeric)
    written_by_r |= any("NA" in sorts for sorts in numeric)
    types = {column: _type(sorts, decimal_comma) for column, sorts in seen.items()}
    with_na = [column for column, sorts in seen.items() if "NA" in sorts and types[column] == pl.String]
    if with_na and not written_by_r:
        note(f"{name}: NA in the column {with_na[0]} was read as text. Leave a cell empty if it is missing.")
    for block in blocks:
        columns = [block[ROW]]
        for column in block.drop(ROW):
            dtype, label = types[column.name], column.name
            if label.startswith("__unnamed"):
                is_first = label == "__unnamed_1"
                if dtype == pl.Null or (is_first and dtype == pl.Int64):
                    continue  # R and pandas number the rows there.
                label = ROW_NAME if is_first else label.replace("__unnamed", "column")
            if dtype == pl.String and not text(column.name):
                _point_out_stray_text(column, block[ROW], name)
            missing = MISSING if dtype != pl.String else ["NA"] * (written_by_r and column.name in with_na)
            columns.append(_converted(column, dtype, missing).alias(label))
        yield pl.DataFrame(columns)


def as_times(column: pl.Series, rows: pl.Series, name: str) -> pl.Series:
    """A column of times that is still text: numbers with leading zeros, or `h:mm:ss.s`."""
    column = column.str.strip_chars().replace([*MISSING, "", "-"], None)
    hours, minutes, seconds = (
        column.str.replace(",", ".").str.extract_groups(_CLOCK).struct.unnest().cast(pl.Float64)
    )
    times = column.cast(pl.Float64, strict=False).fill_null(
        (hours.fill_null(0) * 3600 + minutes * 60 + seconds).round(9)
    )
    if (bad := column.is_not_null() & times.is_null()).any():
        values = column.filter(bad)
        index = (~values.str.contains(_NUMBER)).arg_max() or 0
        unclear = re.match(_NUMBER, values[index])
        problem = "may have a decimal comma or a thousands separator" if unclear else "is not a time"
        raise TalkbitsError(
            f"{name}, row {rows.filter(bad)[index]}: {values[index]!r} in the column {column.name} {problem}. "
            "Write times as plain numbers, such as 1234.5."
        )
    return times


def _point_out_stray_text(column: pl.Series, rows: pl.Series, name: str) -> None:
    is_number = column.str.contains(_NUMBER)
    stray = (~is_number & ~column.is_in(MISSING)).fill_null(False)
    if not stray.any():
        stray = column.str.contains(_MAYBE_THOUSANDS).fill_null(False)
    elif is_number.sum() < 3 * stray.sum():
        return
    if stray.any():
        note(
            f"{name}, row {rows.filter(stray)[0]}: {column.filter(stray)[0]!r} is not a plain number, so the "
            f"whole column {column.name} was read as text."
        )


def _sorts(column: pl.Series) -> set[str]:
    """The sorts of value in a column."""
    values = column.drop_nulls()
    sorts = {"NA"} if (values == "NA").any() else set()
    values = values.filter(~values.is_in(MISSING)).str.replace("−", "-", literal=True)
    if values.is_empty():
        return sorts
    if values[0].lower() in ("true", "false"):
        return sorts | {"boolean" if values.str.to_lowercase().is_in(["true", "false"]).all() else "text"}
    is_number = f"{_NUMBER}|^[+-]?[iI]nf$"
    if not re.match(is_number, values[0]) or not values.str.contains(is_number).all():
        return sorts | {"text"}
    if values.str.contains(_IDENTIFIER).any():
        return sorts | {"text"}
    commas = values.filter(values.str.contains(",", literal=True))
    if commas.len():
        sorts.add("thousands or comma" if commas.str.contains(_MAYBE_THOUSANDS).all() else "comma")
    if values.str.contains(".", literal=True).any():
        return sorts | {"point"}
    return sorts | {"whole" if values.cast(pl.Int64, strict=False).count() == values.len() else "real"}


def _type(sorts: set[str], decimal_comma: bool) -> pl.DataType:
    sorts = sorts - {"NA"}
    commas = sorts & {"comma", "thousands or comma"}
    if not sorts:
        return pl.Null()
    if sorts == {"boolean"}:
        return pl.Boolean()
    if (
        sorts & {"text", "boolean"}
        or (commas and not decimal_comma)
        or ("point" in sorts and commas == {"thousands or comma"})
    ):
        return pl.String()
    return pl.Int64() if sorts == {"whole"} else pl.Float64()


def _converted(column: pl.Series, dtype: pl.DataType, missing: list[str]) -> pl.Series:
    if dtype == pl.Null:
        return pl.Series(dtype=dtype).extend_constant(None, column.len())
    if missing:
        column = column.set(column.is_in(missing).fill_null(False), None)
    if dtype == pl.Boolean:
        return column.str.to_lowercase() == "true"
    return column if dtype == pl.String else column.str.replace_many([",", "−"], [".", "-"]).cast(dtype)
