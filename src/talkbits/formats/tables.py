"""Tables in Parquet, CSV, TSV and xlsx: any table, and tables of words."""

import re
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.files import PathLike
from talkbits.formats.cells import ROW, as_times, typed
from talkbits.formats.delimited import cell_blocks, find_layout
from talkbits.formats.options import ReadOptions
from talkbits.formats.rows import (
    NEEDS_WORD_TIMES,
    SCOPE,
    SOURCE,
    NotATranscriptError,
    holds_phrases,
    in_seconds,
)
from talkbits.formats.shelf import Shelf
from talkbits.formats.sources import MEGABYTE, Source, expanded
from talkbits.formats.workbook import sheet_cells
from talkbits.progress import note
from talkbits.words import KEY, PUNCTUATION, SCHEMA, STREAM, cast_column, checked_rows

MOST_PARQUET_ROWS = 500_000_000
MEASURES = ("surprisal_", "ratio_")
_TEXT = {"recording", "speaker", "word", "token", "kind", PUNCTUATION}
_TIMES = ("start", "end", "duration")
_ROWS_A_BLOCK = 250_000
# Column names that probably mean one of ours. They are pointed out, never taken.
_LOOKALIKES = {
    "start": r"start.*|.*start|begin.*|onset.*|[tx]min",
    "end": r"end([\W_].*|time)|.*[\W_]end|offset.*|stop|[tx]max",
    "recording": r"file(.?(name|id))?|recording.*|conversation.*|dialog(ue)?.*|session.*",
    "speaker": r"speaker.*|talker.*|participant.*|subject.*|spk.*",
}


def read_table(path: PathLike, *, text: Collection[str] = (), sheet: str | None = None) -> pl.DataFrame:
    """Any table, with its columns as they are named. Those in `text`, and a word table's words, stay text."""
    with expanded(path) as source:
        blocks = list(_blocks(source, (), lambda name: name.casefold() in {*_TEXT, *text}, sheet))
        if not blocks:
            raise TalkbitsError(
                f"{source.name}: is not a table with a header. Put the column names in its first row."
            )
        return with_known_types(pl.concat(blocks).drop(ROW, strict=False))


def with_known_types(table: pl.DataFrame) -> pl.DataFrame:
    """Give a type to each column that is empty throughout."""
    return table.with_columns(
        column.cast(
            SCHEMA.get(column.name) or (pl.Float64 if column.name.startswith(MEASURES) else pl.String)
        )
        for column in table
        if column.dtype == pl.Null
    )


def word_column_names(options: ReadOptions) -> set[str]:
    """What a header may call the column of words."""
    pairs = [(ours.casefold(), theirs.casefold()) for ours, theirs in options.column_pairs()]
    return {"word"}.union(*(pair for pair in pairs if "word" in pair))


def read_word_tables(sources: Sequence[Source], options: ReadOptions) -> Iterator[pl.DataFrame]:
    keys = word_column_names(options)
    pairs = [{ours.casefold(), theirs.casefold()} for ours, theirs in options.column_pairs()]
    text = _TEXT.union(*(pair for pair in pairs if pair & _TEXT))
    for index, source in enumerate(sources):
        has_header = False
        for block in _blocks(source, keys, lambda name: name.casefold() in text, options.sheet):
            if has_header := any(name.strip().casefold() in keys for name in block.columns):
                yield word_rows(block, source.name, options).with_columns(
                    pl.lit(index, pl.UInt32).alias(SOURCE)
                )
            else:
                break
        if not has_header:
            raise _no_word_column(source, options)


def word_rows(table: pl.DataFrame, name: str, options: ReadOptions) -> pl.DataFrame:
    """A reader's rows from a user's table, which messages call `name`."""
    table = _renamed(table, name, options)
    numbers = table[ROW] if ROW in table.columns else pl.int_range(1, table.height + 1, eager=True)
    table = table.drop(ROW, strict=False)
    table = table.with_columns(
        as_times(table[time], numbers, name) for time in _TIMES if table.schema.get(time) == pl.String
    )
    try:
        is_ours = {*KEY, "token", "kind"} <= {*table.columns}
        table = table.with_columns(
            _typed(table, column)
            for column in table.columns
            if column in SCHEMA or column.startswith(MEASURES)
        )
        if not is_ours:
            table = in_seconds(table.with_columns(pl.lit(0).alias(SOURCE)), [name], options).drop(SOURCE)
        checked = checked_rows(table)
    except TalkbitsError as error:
        raise TalkbitsError(
            str(error) if str(error).startswith(f"{name}: ") else f"{name}: {error}"
        ) from error
    if is_ours:
        return table.with_columns(pl.lit("corpus").alias(SCOPE))
    if "position" in table.columns and checked.select(KEY).drop_nulls("position").is_duplicated().any():
        # It counts through each sentence, and not through the recording.
        table = table.rename({"position": "source_position"})
    _refuse_if_not_words(checked, name)
    _point_out_lookalikes(table.columns, name)
    return _with_owners(table, numbers, name)


def _typed(table: pl.DataFrame, name: str) -> pl.Series:
    column = table[name]
    if name in SCHEMA:
        return cast_column(column, SCHEMA[name])
    is_mostly_numbers = (
        column.dtype == pl.String and column.cast(pl.Float64, strict=False).count() > column.count() / 2
    )
    return cast_column(column, pl.Float64()) if column.dtype.is_integer() or is_mostly_numbers else column


def _blocks(
    source: Source, keys: Collection[str], text: Callable[[str], bool], sheet: str | None
) -> Iterator[pl.DataFrame]:
    """The table in blocks of one schema, or nothing if no header is found."""
    filename = source.filename.lower()
    if filename.endswith((".parquet", ".pq")):
        yield from _parquet_blocks(source)
    elif filename.endswith((".xlsx", ".xlsm")):
        if (cells := sheet_cells(source, keys, sheet)) is not None:
            yield from typed([cells], source.name, text=text)
    elif layout := find_layout(source, keys):
        with tempfile.TemporaryDirectory(prefix="talkbits-") as scratch:
            shelf = Shelf(Path(scratch) if source.size > 16 * MEGABYTE else None)
            for cells in cell_blocks(source, layout):
                shelf.add(cells)
            yield from typed(
                shelf,
                source.name,
                text=text,
                decimal_comma=layout.separator == ";",
                written_by_r=layout.header_is_quoted,
            )


def _parquet_blocks(source: Source) -> Iterator[pl.DataFrame]:
    try:
        table = pl.scan_parquet(source.path.absolute(), glob=False, hive_partitioning=False)
        if (height := table.select(pl.len()).collect().item()) > MOST_PARQUET_ROWS:
            raise TalkbitsError(
                f"{source.name}: has over {MOST_PARQUET_ROWS:,} rows, which is past the limit."
            )
        for offset in range(0, height or 1, _ROWS_A_BLOCK):
            yield table.slice(offset, _ROWS_A_BLOCK).collect().drop("__index_level_0__", strict=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise TalkbitsError(
            f"{source.name}: is not Parquet, or was cut short ({reason}). Copy it again."
        ) from error


def _no_word_column(source: Source, options: ReadOptions) -> TalkbitsError:
    first = next(_blocks(source, (), lambda _: True, options.sheet), pl.DataFrame())
    names = [name for name in first.columns if name != ROW]
    has_times = all(
        any(re.fullmatch(f"{t}|{_LOOKALIKES[t]}", n.casefold()) for n in names) for t in ("start", "end")
    )
    is_transcript = (has_times or not names) and not source.beside("results.json")
    found = f"Its columns are {', '.join(names[:30])}." if names else "No header was found."
    return (TalkbitsError if is_transcript else NotATranscriptError)(
        f"{source.name}: has no column named word. {found} Name the columns in the first row, or map yours "
        "as in --columns word=Wort,start=onset."
    )


def _renamed(table: pl.DataFrame, name: str, options: ReadOptions) -> pl.DataFrame:
    def column(wanted: str) -> str | None:
        alike = [given for given in table.columns if given.strip().casefold() == wanted.casefold()]
        if len(alike) > 1 and wanted not in alike:
            raise TalkbitsError(
                f"{name}: the columns {' and '.join(alike)} could both be {wanted}. Rename one."
            )
        return wanted if wanted in alike else next(iter(alike), None)

    sources = {ours: given for ours in SCHEMA if (given := column(ours))}
    for ours, theirs in options.column_pairs():
        # The pair may be written either way round.
        if theirs.casefold() in SCHEMA and ours.casefold() not in SCHEMA and column(ours):
            ours, theirs = theirs, ours
        ours = ours.casefold() if ours.casefold() in SCHEMA else ours
        if given := column(theirs):
            sources = {key: value for key, value in sources.items() if value != given} | {ours: given}
        elif not column(ours):
            present = ", ".join(given for given in table.columns if given != ROW)
            raise TalkbitsError(f"{name}: has no column {theirs}, which --columns names. It has {present}.")
    renames = {given: ours for ours, given in sources.items()}
    displaced = {
        given: f"source_{given}" for given in table.columns if given in sources and given not in renames
    }
    return table.rename(renames | displaced)


def _refuse_if_not_words(rows: pl.DataFrame, name: str) -> None:
    if holds_phrases(rows["word"].drop_nulls().head(5000).to_list()):
        raise TalkbitsError(
            f"{name}: the column word holds whole sentences. {NEEDS_WORD_TIMES}, with a row for each word. "
            "Untimed sentences can be given as a .txt file, one a line."
        )
    timed = (
        rows.select(*STREAM, "start", "end", "duration")
        .drop_nulls(["start", "duration"])
        .sort(*STREAM, "start")
    )
    same_speaker = pl.all_horizontal(pl.col(key).eq_missing(pl.col(key).shift()) for key in STREAM)
    overlaps = timed.select(
        (same_speaker & (pl.col("end").shift() - pl.col("start") > pl.col("duration") / 2)).sum()
    )
    absent = [key for key in STREAM if not rows[key].count()]
    if absent and timed.height >= 20 and overlaps.item() > timed.height / 3:
        raise TalkbitsError(
            f"{name}: {overlaps.item():,} of its words overlap, so it seems to hold several recordings or "
            f"speakers. Say which column tells them apart, as in --columns {absent[0]}=YOURS."
        )


def _point_out_lookalikes(names: list[str], name: str) -> None:
    for ours, pattern in _LOOKALIKES.items():
        alike = [given for given in names if re.fullmatch(pattern, given.casefold())]
        if alike and ours not in names and not (ours == "end" and "duration" in names):
            note(f"{name}: has no column {ours}. If {alike[0]} is meant, pass --columns '{ours}={alike[0]}'.")


def _with_owners(table: pl.DataFrame, numbers: pl.Series, name: str) -> pl.DataFrame:
    """Refuse a speaker or recording that is given for some words only, as where cells were merged."""
    for key in STREAM:
        is_given = key in table.columns and table[key].count()
        if is_given and (blank := table[key].is_null() & table["word"].is_not_null()).any():
            raise TalkbitsError(
                f"{name}, row {numbers.filter(blank)[0]}: the {key} is empty. Fill it in on every row."
            )
    return table
