"""CSV and its kin: finding the separator and the header, and keeping spreadsheets from running a cell."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import IO

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.formats.cells import column_names, header_row, tidied
from talkbits.formats.sources import LONGEST_LINE, Source

# A spreadsheet runs a cell that starts so. One more apostrophe goes before it, and comes off on reading.
_FORMULA = r"('*[=+\-@\t\r])"
_LINES_TO_SEARCH = 200


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    lines_before_rows: int
    header_is_quoted: bool


def find_layout(source: Source, keys: Collection[str] = ()) -> Layout | None:
    """The layout under which the file has a header, holding one of `keys` if any are given."""
    head = source.head(1 << 18)
    lines = head.split("\n")[:_LINES_TO_SEARCH]
    found: list[tuple[bool, int, int, int, Layout]] = []
    for separator in "\t;,| ":
        if separator == " " and found and (keys or len(max(found)[-1].header) > 1 or head[0] != '"'):
            continue
        rows = [_cells(line, separator) for line in lines]
        if (index := header_row(rows, keys)) is not None:
            header, below = rows[index], [row for row in rows[index + 1 :] if row]
            quoted = all(f'"{cell}"' in lines[index] for cell in header)
            # R's write.table leaves the header one cell short, above the row names.
            if quoted and below and all(len(row) == len(header) + 1 for row in below[:20]):
                header = ["", *header]
            layout = Layout(
                separator, [re.sub(f"^'{_FORMULA}", r"\1", cell) for cell in header], index + 1, quoted
            )
            found.append((len(header) > 1, -index, len(header), -len(found), layout))
    return max(found)[-1] if found else None


def cell_blocks(source: Source, layout: Layout) -> Iterator[pl.DataFrame]:
    """The rows under the header, as text. There is always a block, if only an empty one."""
    names = column_names(layout.header, source.name)
    line, unfinished = layout.lines_before_rows + 1, ""
    for number, block in enumerate(source.blocks()):
        if number == 0:
            block = "".join(block.split("\n", layout.lines_before_rows)[layout.lines_before_rows :])
        text = unfinished + block
        cells = _regular_cells(text, layout)
        if cells is None:
            cells = _irregular_cells(text, layout, source, line)
        if cells is None:
            if len(unfinished := text) > LONGEST_LINE:
                break
            continue
        cell = pl.col(pl.String)
        yield tidied(cells, names, line).with_columns(
            pl.when(cell.str.contains(f"^'{_FORMULA}")).then(cell.str.slice(1)).otherwise(cell)
        )
        line, unfinished = line + text.count("\n"), ""
    if unfinished:
        raise TalkbitsError(
            f"{source.name}: ends inside a quoted cell. Close the quote, or copy the file again if it was cut short."
        )


def write_rows(table: pl.DataFrame, stream: IO[bytes], separator: str, *, header: bool) -> None:
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    safe = table.with_columns(text.str.replace(f"^{_FORMULA}", "'${1}"))
    safe.columns = [re.sub(f"^{_FORMULA}", r"'\1", name) for name in table.columns]
    for number, part in enumerate(safe.iter_slices(100_000) if safe.height else [safe]):
        stream.write(part.write_csv(separator=separator, include_header=header and number == 0).encode())


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(_reader([line.strip() if separator == " " else line], separator), [])
    except csv.Error:
        return []


def _reader(lines: "list[str] | IO[str]", separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _regular_cells(text: str, layout: Layout) -> pl.DataFrame | None:
    """The quick way, for rows that are all whole and quoted by the book, which is all that Polars reads right."""
    separator, width = re.escape(layout.separator), len(layout.header)
    cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{separator}]*)'
    grammar = rf"\A(?:{cell}(?:{separator}{cell}){{{width - 1}}}(?:\n|\z))*\z"
    if layout.separator == " " or width > 200 or not pl.Series([text]).str.contains(grammar).item():
        return None
    header = layout.separator.join(f"c{index}" for index in range(width))
    return pl.read_csv(f"{header}\n{text}".encode(), separator=layout.separator, infer_schema=False)


def _irregular_cells(text: str, layout: Layout, source: Source, first_line: int) -> pl.DataFrame | None:
    """None if the text ends inside a quoted cell."""
    separator, width = layout.separator, len(layout.header)
    lines = text.removesuffix("\n").split("\n")
    rows: list[list[str]] = []
    problem = None
    try:
        rows.extend(_reader(io.StringIO(text), separator, strict=True))
    except csv.Error as error:
        problem = str(error)
    if len(rows) != len(lines) and not layout.header_is_quoted and (width > 1 or problem):
        # Many programs write words such as `"Hello` with no quoting at all.
        bare = [line.split(separator) if line else [] for line in lines]
        if all(len(row) in (0, width) for row in bare) and (text.endswith("\n") or '"' not in lines[-1]):
            rows, problem = bare, None
    if problem == "unexpected end of data":
        return None
    if problem:
        raise TalkbitsError(
            f"{source.name}, row {first_line + len(rows)}: a quote is out of place ({problem}). "
            "Put the cell in quotes, and double the quotes inside it."
        )
    for index, row in enumerate(rows):
        if len(row) == width:
            continue
        is_cut = (
            index == len(rows) - 1 and not text.endswith("\n") and len(row) < width and "".join(row).strip()
        )
        if is_cut or "".join(row[width:]).strip():
            mend = (
                "Copy the file again if it was cut short"
                if is_cut
                else f"Quote any cell that holds {separator!r}"
            )
            raise TalkbitsError(
                f"{source.name}, row {first_line + index}: has {len(row)} cells, but the header has {width}. {mend}."
            )
        is_comment = len(row) == 1 and row[0].startswith("# ")
        rows[index] = [""] * width if is_comment else (row + [""] * width)[:width]
    return pl.DataFrame(rows, {f"c{index}": pl.String for index in range(width)}, orient="row")
