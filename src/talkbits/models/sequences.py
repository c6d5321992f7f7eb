"""Training text as one array of ids."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from talkbits.compiled import compiled
from talkbits.models.vocabulary import END, START, SYMBOLS, UNKNOWN, Ids, Vocabulary


def beginnings(units: pl.Series) -> NDArray[np.bool_]:
    """True where a new unit, such as a sentence or an utterance, begins."""
    return units.ne_missing(units.shift()).to_numpy(writable=True)


@dataclass(frozen=True)
class Sequences:
    """Units of text, such as sentences. In `ids` each stands between `START` and `END`."""

    vocabulary: Vocabulary
    ids: Ids

    @classmethod
    def of(cls, tokens: pl.Series, units: pl.Series) -> Self:
        """From tokens and the label of each one's unit. Every token is in the vocabulary."""
        vocabulary = Vocabulary(tokens.unique())
        return cls(vocabulary, delimited(vocabulary.encode(tokens), beginnings(units)))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Several texts, one after the other."""
        if len(parts) == 1:
            return parts[0]
        vocabulary = Vocabulary(pl.concat([part.vocabulary.words for part in parts]).unique())
        symbols = np.arange(len(SYMBOLS), dtype=np.int32)
        ids = [np.append(symbols, vocabulary.encode(part.vocabulary.words))[part.ids] for part in parts]
        return cls(vocabulary, np.concatenate(ids))

    def counts(self) -> NDArray[np.int64]:
        """Occurrences by id."""
        return count_ids(self.ids, len(self.vocabulary))

    def restricted(self, min_count: int = 2, max_size: int | None = None) -> "Sequences":
        """With rarer words unknown, and ids in order of falling frequency, ties in order of spelling.

        It takes over these sequences' memory, so they cannot be used afterwards.
        """
        kept = (
            pl.DataFrame({"token": self.vocabulary.tokens, "count": self.counts()})
            .with_row_index("id")
            .slice(len(SYMBOLS))
            .filter(pl.col("count") >= max(min_count, 1))
            .sort("count", "token", descending=[True, False])
            .slice(0, max_size)
        )
        new_id = np.full(len(self.vocabulary), UNKNOWN, np.int32)
        new_id[[START, END]] = START, END
        new_id[kept["id"].to_numpy()] = np.arange(kept.height) + len(SYMBOLS)
        _renumber(self.ids, new_id)
        return Sequences(Vocabulary(kept["token"]), self.ids)


def delimited(ids: Ids, begins: NDArray[np.bool_]) -> Ids:
    """Put `START` before and `END` after each unit."""
    places = np.arange(len(ids)) + 2 * np.cumsum(begins) - 1
    framed = np.full(len(ids) + 2 * int(begins.sum()), END, np.int32)
    framed[places] = ids
    framed[places[begins] - 1] = START
    return framed


@compiled
def _renumber(ids: Ids, new_id: Ids) -> None:
    for at in range(len(ids)):
        ids[at] = new_id[ids[at]]


@compiled
def count_ids(ids: NDArray[Any], size: int) -> NDArray[np.int64]:
    """As `np.bincount`, which would first copy the ids into 64 bits."""
    counts = np.zeros(size, np.int64)
    for value in ids:
        counts[value] += 1
    return counts
