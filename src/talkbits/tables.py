"""Helpers for any data frame."""

import hashlib
from typing import Any

import polars as pl

from talkbits.errors import TalkbitsError


def is_frame(value: Any) -> bool:
    """Whether this is a Polars or pandas data frame."""
    return type(value).__module__.partition(".")[0] in ("polars", "pandas") and hasattr(
        type(value), "columns"
    )


def as_frame(table: Any) -> pl.DataFrame:
    """A Polars frame from a Polars or pandas one. Pandas' missing values become nulls, and a named index columns."""
    if isinstance(table, pl.DataFrame):
        return table
    if isinstance(table, pl.LazyFrame):
        return table.collect()
    if is_frame(table):
        indexed = [name for name in table.index.names if name is not None and name not in table.columns]
        table = table.reset_index(indexed) if indexed else table
        if (twice := table.columns[table.columns.duplicated()]).size:
            raise TalkbitsError(f"The data frame has two columns named {twice[0]}. Rename one.")
        # Column by column, since `pl.from_pandas` needs pyarrow for text.
        return pl.DataFrame([_from_pandas(str(name), column) for name, column in table.items()])
    raise TalkbitsError(f"Expected a Polars or pandas data frame, not {type(table).__name__}.")


def _from_pandas(name: str, column: Any) -> pl.Series:
    if type(column.dtype).__module__.startswith("numpy") and column.dtype.kind != "O":
        return pl.Series(name, column.to_numpy(), nan_to_null=True)
    values = pl.Series(name, column.astype(object).where(column.notna(), None).tolist(), strict=False)
    if column.dtype.name == "category" and values.dtype == pl.String:
        return values.cast(pl.Enum(column.cat.categories.tolist()))
    return values


def add_columns(table: pl.DataFrame, columns: pl.DataFrame) -> pl.DataFrame:
    """Append columns, refusing to overwrite any."""
    refuse_taken(table.columns, columns.columns)
    return table.with_columns(columns.get_columns())


def refuse_taken(present: list[str], wanted: list[str]) -> None:
    """Raise if a wanted column name is in use, or is wanted twice."""
    taken = [name for index, name in enumerate(wanted) if name in present or name in wanted[:index]]
    if taken:
        raise TalkbitsError(
            f"The column {', '.join(taken)} would be overwritten. "
            "Rename it in the input, give the model another name, or start from the transcripts."
        )


def table_digest(table: pl.DataFrame) -> str:
    """A SHA-256 of names, types and values, whatever the frame's layout in memory."""
    digest = hashlib.sha256(str(table.schema).encode())
    for part in table.iter_slices(200_000):
        digest.update(part.write_ndjson().encode())
    return digest.hexdigest()
