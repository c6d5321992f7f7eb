"""Excel workbooks."""

import re
import zipfile
from collections.abc import Collection
from typing import IO, Any

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.formats.cells import column_names, header_row, tidied
from talkbits.formats.sources import GREATEST_EXPANSION, LARGEST_DOCUMENT, MEGABYTE, Source
from talkbits.progress import track

MOST_ROWS = 1_048_575
MOST_CELLS = 50_000_000
_LONGEST_CELL = 32_767


def sheet_cells(source: Source, keys: Collection[str], sheet: str | None) -> pl.DataFrame | None:
    """The rows under the header, as text, of the sheet that has a header. None if no sheet has."""
    import fastexcel

    _refuse_if_large(source)
    try:
        book = fastexcel.read_excel(source.read_bytes())
        if sheet is not None and sheet not in book.sheet_names:
            raise TalkbitsError(f"{source.name}: has no sheet {sheet!r}, only {', '.join(book.sheet_names)}.")
        headed = {}
        for name in book.sheet_names if sheet is None else [sheet]:
            cells = _load(book, name, "string")
            index = header_row(cells.head(200).fill_null("").rows(), keys)
            if index is not None:
                headed[name] = cells, index
        if len(headed) > 1:
            raise TalkbitsError(
                f"{source.name}: has tables on the sheets {', '.join(headed)}. Choose one with --sheet."
            )
        if not headed:
            return None
        ((name, (cells, index)),) = headed.items()
        numbers = _load(book, name, "float")
    except fastexcel.FastExcelError as error:
        raise TalkbitsError(
            f"{source.name}: is damaged or cut short ({error}). Save it again as .xlsx."
        ) from error
    names = column_names(cells.fill_null("").row(index), source.name)
    # As text, numbers come rounded to nine places.
    cells = cells.select(
        pl.when(text.cast(pl.Float64, strict=False) != number).then(number.cast(pl.String)).otherwise(text)
        for text, number in zip(cells, numbers, strict=True)
    )
    return tidied(cells[index + 1 :], names, index + 2)


def write_workbook(table: pl.DataFrame, stream: IO[bytes], name: str) -> None:
    """One sheet, on which text is never a formula, a link or a number."""
    import xlsxwriter

    lengths = table.select(pl.col(pl.String).str.len_chars().max())
    if table.height > MOST_ROWS or any((column.max() or 0) > _LONGEST_CELL for column in lengths):  # type: ignore[operator]
        raise TalkbitsError(
            f"{name}: a sheet holds {MOST_ROWS:,} rows and a cell {_LONGEST_CELL:,} characters, and this "
            "table has more. Write .parquet or .csv."
        )
    table = table.with_columns(
        pl.selectors.float().replace([float("inf"), float("-inf")], None).fill_nan(None)
    )
    table = table.with_columns((~(pl.selectors.numeric() | pl.selectors.boolean())).cast(pl.String))
    book = xlsxwriter.Workbook(stream, {"constant_memory": True, "use_zip64": True})
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    writers = [
        sheet.write_boolean
        if dtype == pl.Boolean
        else sheet.write_number
        if dtype.is_numeric()
        else sheet.write_string
        for dtype in table.dtypes
    ]
    for place, title in enumerate(table.columns):
        sheet.write_string(0, place, title)
    for number, row in enumerate(track(table.iter_rows(), "Writing rows", table.height), 1):
        for place, value in enumerate(row):
            if value is not None:
                writers[place](number, place, value)
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


def _load(book: Any, sheet: str, dtype: str) -> pl.DataFrame:
    cells: pl.DataFrame = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
    return cells


def _refuse_if_large(source: Source) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could exhaust the memory."""
    with source.open() as stream, zipfile.ZipFile(stream) as parts:
        size = sum(part.file_size for part in parts.infolist())
        too_large = size > min(max(LARGEST_DOCUMENT, GREATEST_EXPANSION * source.size), 2048 * MEGABYTE)
        for part in [] if too_large else parts.namelist():
            if "worksheets/" in part and part.endswith(".xml"):
                rows, columns = 1, 26
                with parts.open(part) as sheet:
                    while chunk := sheet.read(4 * MEGABYTE):
                        rows = max([rows, *map(int, re.findall(rb'<row r="([0-9]{1,9})"', chunk))])
                        for letters in set(re.findall(rb' r="([A-Z]{2,3})[0-9]+"[^>/]*>', chunk)):
                            columns = max(columns, sum((c - 64) * 26**i for i, c in enumerate(letters[::-1])))
                too_large |= rows * columns > MOST_CELLS
    if too_large:
        raise TalkbitsError(
            f"{source.name}: is past the limit of {MOST_CELLS:,} cells a sheet, or expands too far. Save it as CSV."
        )
