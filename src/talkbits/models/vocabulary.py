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
    def _lookup(self) -> pl.Enum:
        return pl.Enum(self.words)

    def encode(self, tokens: pl.Series) -> Ids:
        """The id of each token; `UNKNOWN` for one that is not a word here."""
        places = tokens.cast(self._lookup, strict=False).to_physical().cast(pl.Int32)
        return (places + len(SYMBOLS)).fill_null(UNKNOWN).to_numpy(writable=True)
