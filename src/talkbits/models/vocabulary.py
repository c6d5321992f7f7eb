"""Tokens as integers."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

UNKNOWN, START, END = 0, 1, 2
SYMBOLS = ["<unk>", "<s>", "</s>"]

Ids = NDArray[np.int32]


class Vocabulary:
    """The three symbols, then the given distinct words. A token's id is its place in `tokens`."""

    def __init__(self, words: pl.Series | list[str]) -> None:
        self.words = pl.Series("token", words, dtype=pl.String)
        self.tokens = pl.concat([pl.Series("token", SYMBOLS), self.words])

    def __len__(self) -> int:
        return len(self.tokens)

    def __reduce__(self) -> tuple[Any, ...]:
        return Vocabulary, (self.words,)

    @cached_property
    def _lookup(self) -> tuple[pl.Series, Ids]:
        """Polars' hash table of the words, which lives as long as a series uses it, and the id for each code.

        Casting to an Enum would build such a table anew on every call.
        """
        coded = self.words.cast(pl.Categorical(pl.Categories.random()))
        codes = coded.to_physical().to_numpy()
        id_of_code = np.full(int(codes.max(initial=0)) + 2, UNKNOWN, np.int32)
        id_of_code[codes] = np.arange(len(codes)) + len(SYMBOLS)
        return coded, id_of_code

    def encode(self, tokens: pl.Series) -> Ids:
        """The id of each token; `UNKNOWN` for one that is not a word here."""
        coded, id_of_code = self._lookup
        codes = tokens.cast(coded.dtype).to_physical().fill_null(len(id_of_code))
        return id_of_code.take(codes.to_numpy(), mode="clip")
