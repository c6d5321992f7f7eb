"""What every model offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import polars as pl

from talkbits.files import PathLike
from talkbits.models.seen import seen_recordings
from talkbits.models.storage import Stored, write_model_file

Context = Literal["sentence", "speaker", "dialogue"]


@dataclass(frozen=True)
class ScoreOptions:
    """What scoring may need besides the words. Each model takes what concerns it."""

    context: Context = "sentence"
    audio: tuple[Path, ...] = ()
    """Folders, or transcripts beside which, to look for audio."""
    unseen_only: bool = False
    """Whether a recording that the model was trained on gets nulls, in place of scores and a note."""


class Model(ABC):
    """Gives each word of a table a probability. It can be pickled, to reach a cluster's workers."""

    kind: ClassVar[str]
    columns: ClassVar[tuple[str, ...]] = ("surprisal_{}",)
    """The columns that it adds; `{}` stands for the name that the user gives the model."""
    costly: ClassVar[bool] = False
    """Whether its scores are worth caching. They must then depend on `identity`, words and context alone."""
    by_sentence: ClassVar[bool] = False
    """Whether it may be given a part of a recording, in whole sentences."""
    threaded: ClassVar[bool] = False
    """Whether one call of `score_rows` uses all cores."""

    seen: frozenset[str] = frozenset()
    """Fingerprints of the recordings that it was trained on."""

    @abstractmethod
    def score_rows(self, words: pl.DataFrame, options: ScoreOptions) -> pl.DataFrame:
        """A row for each row of `words`, which are whole recordings, with `columns` as the column names."""

    def __repr__(self) -> str:
        return f"<talkbits {self.kind} model {self.describe()}>"

    def recordings_seen(self, words: pl.DataFrame, *, thorough: bool = False) -> list[str]:
        """The recordings that it was trained on. A `thorough` search also finds those that it read as text."""
        return seen_recordings(words, self.seen)

    def remarks(self, words: pl.DataFrame, scores: pl.DataFrame) -> dict[str, int]:
        """Counts to tell the user, each under a phrase that follows the number. They are summed over pieces."""
        return {}

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The settings that a report should record, as JSON data."""

    @property
    @abstractmethod
    def identity(self) -> str:
        """A digest that changes whenever the scores could."""


class TrainedModel(Model):
    """A model that talkbits trains, and keeps in its own file format."""

    @abstractmethod
    def to_stored(self) -> Stored: ...

    @classmethod
    @abstractmethod
    def from_stored(cls, stored: Stored) -> Self: ...

    @cached_property
    def identity(self) -> str:
        return self.to_stored().digest

    def save(self, path: PathLike) -> None:
        """Write the model atomically."""
        write_model_file(self.to_stored(), path)
