"""Frames put aside between two passes."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl


class Shelf:
    """Frames put aside, in a folder if one is given and otherwise in memory."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.schemas: list[pl.Schema] = []
        self._held: dict[int, pl.DataFrame] = {}

    def add(self, frame: pl.DataFrame) -> int:
        number = len(self.schemas)
        self.schemas.append(frame.schema)
        if self.folder:
            try:
                frame.write_ipc(self.folder / str(number), compression="lz4")
            except OSError as error:
                raise OSError(
                    f"the temporary folder {self.folder.parent} could not be written to ({error}). "
                    "Make room there, or set TMPDIR to another folder."
                ) from error
        else:
            self._held[number] = frame
        return number

    def __getitem__(self, number: int) -> pl.DataFrame:
        if self.folder and number not in self._held:
            self._held = {number: pl.read_ipc((self.folder / str(number)).read_bytes())}
        return self._held[number]

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return (self[number] for number in range(len(self.schemas)))
