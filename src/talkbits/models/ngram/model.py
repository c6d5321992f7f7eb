"""The n-gram model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from talkbits.files import PathLike
from talkbits.lexicon import normalize
from talkbits.models.base import ScoreOptions, TrainedModel
from talkbits.models.ngram.trie import Trie, next_word_probabilities, walk
from talkbits.models.passages import Hashes, recordings_in_sketch
from talkbits.models.sequences import beginnings
from talkbits.models.storage import Stored, pack_strings, unpack_strings
from talkbits.models.vocabulary import END, UNKNOWN, Ids, Vocabulary
from talkbits.words import is_lexical


@dataclass(frozen=True)
class LexicalRows:
    """The rows of a word table that a lexical model sees, as ids."""

    rows: NDArray[np.integer]
    ids: Ids
    begins: NDArray[np.bool_]
    height: int

    @classmethod
    def of(cls, words: pl.DataFrame, vocabulary: Vocabulary) -> Self:
        kept = words.select("token", "sentence", "kind").with_row_index().filter(is_lexical)
        ids = vocabulary.encode(kept["token"])
        return cls(kept["index"].to_numpy(), ids, beginnings(kept["sentence"]), words.height)

    def surprisal(self, log_probabilities: NDArray[np.float64]) -> pl.Series:
        """Bits for every row of the table: null for skipped rows and unknown words."""
        bits = np.full(self.height, np.nan)
        bits[self.rows] = np.where(
            (self.ids == UNKNOWN) | np.isinf(log_probabilities), np.nan, -log_probabilities
        )
        return pl.Series("surprisal_{}", bits, nan_to_null=True)


@dataclass(eq=False, repr=False)
class NgramModel(TrainedModel):
    """A back-off n-gram. It skips fillers and fragments, and starts anew at each sentence."""

    kind = "ngram"

    vocabulary: Vocabulary
    trie: Trie
    level_starts: list[int]
    """The first node of each order, and then the number of nodes."""
    counts: NDArray[np.int64]
    """Each word's count in training; empty for a model read from ARPA."""
    training: dict[str, Any]
    seen: frozenset[str] = frozenset()
    passages: Hashes = field(default_factory=lambda: np.empty(0, np.uint64))

    @property
    def order(self) -> int:
        return len(self.level_starts) - 1

    def score_rows(self, words: pl.DataFrame, options: ScoreOptions) -> pl.DataFrame:
        rows = LexicalRows.of(words, self.vocabulary)
        return rows.surprisal(walk(self.trie, rows.ids, rows.begins)[0]).to_frame()

    def recordings_seen(self, words: pl.DataFrame, *, thorough: bool = False) -> list[str]:
        as_text = recordings_in_sketch(words, self.vocabulary, self.passages) if thorough else []
        return sorted({*super().recordings_seen(words), *as_text})

    def distribution(self, before: Sequence[str]) -> pl.DataFrame:
        """The `probability` of each `token` after a sentence's first words. `</s>` ends the sentence."""
        context = walk(self.trie, *self.prompt(before))[1][-1]
        probabilities = next_word_probabilities(self.trie, context, len(self.vocabulary))
        return pl.DataFrame({"token": self.vocabulary.tokens, "probability": probabilities})

    def prompt(self, before: Sequence[str]) -> tuple[Ids, NDArray[np.bool_]]:
        """Ids and beginnings for a sentence's first words, and one more place to predict."""
        given = pl.Series(before.split() if isinstance(before, str) else before, dtype=pl.String)
        ids = np.append(
            self.vocabulary.encode(pl.select(normalize(pl.lit(given))).to_series()), np.int32(END)
        )
        return ids, np.arange(len(ids)) == 0

    def describe(self) -> dict[str, Any]:
        ngrams = [high - low for low, high in pairwise(self.level_starts)]
        return {"kind": self.kind, "order": self.order, "ngrams": ngrams, **self.training}

    def save(self, path: PathLike) -> None:
        """Write the model atomically, as ARPA if the name ends in `.arpa`, `.arpa.gz` or `.arpa.xz`."""
        from talkbits.models.ngram.arpa import ARPA_ENDINGS, write_arpa

        if Path(path).name.lower().endswith(ARPA_ENDINGS):
            write_arpa(self, Path(path))
        else:
            super().save(path)

    def to_stored(self) -> Stored:
        settings = {"level_starts": self.level_starts, "training": self.training, "seen": sorted(self.seen)}
        words = pack_strings(self.vocabulary.words.to_list())
        return Stored(
            self.kind,
            settings,
            {**self.trie._asdict(), "vocabulary": words, "counts": self.counts, "passages": self.passages},
        )

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        arrays, settings = stored.arrays, stored.settings
        return cls(
            Vocabulary(unpack_strings(arrays["vocabulary"])),
            Trie(*(arrays[name] for name in Trie._fields)),
            settings["level_starts"],
            arrays["counts"],
            settings["training"],
            frozenset(settings["seen"]),
            arrays["passages"],
        )
