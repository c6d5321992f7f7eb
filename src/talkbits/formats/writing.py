"""Tables to files. A file appears only once it is whole."""

import tempfile
from collections.abc import Iterable
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import IO, Any

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.files import PathLike, atomic_output, refuse_overwriting
from talkbits.formats.annotating import ANNOTATION_FORMATS, write_annotations
from talkbits.formats.archives import COMPRESSIONS, plain_name
from talkbits.formats.delimited import write_rows
from talkbits.formats.workbook import MOST_ROWS, write_workbook
from talkbits.tables import as_frame
from talkbits.words import as_words

TABLE_FORMATS = ("parquet", "csv", "tsv", "xlsx")
_SEPARATORS = {"csv": ",", "tsv": "\t"}


def write(words: Any, path: PathLike, *, to: str | None = None) -> None:
    """Save a word table as .parquet, .csv, .tsv or .xlsx, by the suffix of `path`.

    With `to="textgrid"` or `to="elan"`, `path` is a folder that gets a file for each recording, with a tier
    for each measure and one for anomalies.
    """
    write_batches([as_frame(words)], path, to=to)


def write_table(table: Any, path: PathLike) -> None:
    """Save any table as .parquet, .csv, .tsv or .xlsx. `tables.read_table` reads it back."""
    _write_table([as_frame(table)], Path(path), table_format(path))


def write_batches(
    batches: Iterable[pl.DataFrame], path: PathLike, *, to: str | None = None, inputs: Iterable[PathLike] = ()
) -> None:
    """`write`, for a table that comes in parts of one schema. None of `inputs` is overwritten."""
    format = output_format(path, to)
    if format in ANNOTATION_FORMATS:
        write_annotations(map(as_words, batches), Path(path).expanduser(), format, inputs)
    else:
        refuse_overwriting([path], inputs)
        _write_table(batches, Path(path), format)


def output_format(path: PathLike, to: str | None = None) -> str:
    """The format that would be written. Call it early, to refuse a wrong name before any work."""
    by_suffix = {kind.suffix.lower(): name for name, kind in ANNOTATION_FORMATS.items()}
    if to is None:
        otherwise = ", or write a folder with --to textgrid or --to elan"
        return by_suffix.get(Path(path).suffix.lower()) or table_format(path, otherwise)
    format = by_suffix.get(f".{to.lower()}", to.lower())
    if format not in (*TABLE_FORMATS, *ANNOTATION_FORMATS):
        raise TalkbitsError(f"--to is one of {', '.join((*ANNOTATION_FORMATS, *TABLE_FORMATS))}, not {to!r}.")
    if format in TABLE_FORMATS and table_format(path) != format:
        raise TalkbitsError(f"{path}: to be read back as {format}, its name must end in .{format}.")
    return format


def table_format(path: PathLike, otherwise: str = "") -> str:
    """The format of a table by its file's name. Only CSV and TSV can be compressed."""
    name = Path(path).name
    format = plain_name(name).lower().rpartition(".")[2]
    if format not in (TABLE_FORMATS if plain_name(name) == name else _SEPARATORS) or "." not in name:
        raise TalkbitsError(f"{path}: end the name in .parquet, .csv, .tsv or .xlsx{otherwise}.")
    return format


def _write_table(batches: Iterable[pl.DataFrame], path: Path, format: str) -> None:
    compress = COMPRESSIONS.get(path.suffix.lower())
    with atomic_output(path) as partial, partial.open("wb") as file:
        if format == "parquet":
            _write_parquet(batches, file)
        elif format == "xlsx":
            write_workbook(_up_to_a_sheet(_flat(batch, path) for batch in batches), file, str(path))
        else:
            with compress(file, "wb") if compress else nullcontext(file) as stream:
                for number, batch in enumerate(batches):
                    write_rows(_flat(batch, path), stream, _SEPARATORS[format], header=number == 0)


def _flat(table: pl.DataFrame, path: Path) -> pl.DataFrame:
    for name, dtype in table.schema.items():
        if dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration):
            raise TalkbitsError(f"{path}: cannot hold the column {name}, of type {dtype}. Write .parquet.")
    return table


def _up_to_a_sheet(batches: Iterable[pl.DataFrame]) -> pl.DataFrame:
    held = []
    for batch in batches:
        held.append(batch)
        if sum(part.height for part in held) > MOST_ROWS:
            break
    return pl.concat(held)


def _write_parquet(batches: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    parts = iter(batches)
    first, second = next(parts), next(parts, None)
    with tempfile.TemporaryDirectory(prefix="talkbits-") as scratch:
        table = first.lazy()
        if second is not None:
            # Polars cannot append to a file, so the parts wait on disk.
            paths = []
            for number, batch in enumerate(chain([first, second], parts)):
                paths.append(Path(scratch) / str(number))
                batch.write_ipc(paths[-1], compression="lz4")
            table = pl.scan_ipc(paths, glob=False)
        try:
            table.sink_parquet(file)
        except pl.exceptions.ComputeError as error:  # How Polars reports a full disk.
            raise OSError(str(error)) from error
