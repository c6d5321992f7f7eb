"""Finding text that several speakers share, as when they read the same sentences aloud."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from talkbits.words import is_lexical, starts_stream

# Shorter matches than these are common in free conversation.
_SHORTEST_SENTENCE = 5
_PASSAGE_WORDS = 8


def find_repeats(words: pl.DataFrame) -> tuple[NDArray[np.int64], float]:
    """For each row, the first sentence with the same text; and the share of words that repeat another's text.

    Sentences are counted from 0 in table order. They match if they are equal, or share a passage, which
    finds a text again when readers pause in different places.
    """
    numbered = words.select(
        "kind",
        text=pl.col("sentence").rle_id().cast(pl.Int64),
        stream=starts_stream.cum_sum(),
        code=pl.col("token").hash(),
    )
    passage = pl.struct(
        pl.col("code").shift(-ahead).alias(str(ahead)) for ahead in range(_PASSAGE_WORDS)
    ).hash()
    is_whole = pl.col("stream") == pl.col("stream").shift(1 - _PASSAGE_WORDS)
    first = pl.col("text").min()
    sentences = (
        numbered.filter(is_lexical)
        .with_columns(passage=pl.when(is_whole).then(passage))
        .with_columns(by_passage=pl.when(pl.col("passage").is_not_null()).then(first.over("passage")))
        .group_by("text")
        .agg(pl.min("by_passage"), pl.len(), key=pl.struct("code", pl.int_range(pl.len())).hash().sum())
        .with_columns(by_sentence=first.over("key"))
    )
    own = numbered["text"].to_numpy()
    stream = np.zeros(own[-1] + 1, np.int64)
    stream[own] = numbered["stream"]
    text, size = sentences["text"].to_numpy(), sentences["len"].to_numpy()
    by_passage, by_sentence = (
        sentences["by_passage"].fill_null(sentences["text"]).to_numpy(),
        sentences["by_sentence"].to_numpy(),
    )
    is_repeat = (stream[by_passage] != stream[text]) | (stream[by_sentence] != stream[text]) & (
        size >= _SHORTEST_SENTENCE
    )
    source = np.arange(len(stream))
    # A passage runs on into the next sentence, so an equal sentence is the better evidence.
    source[text] = np.where(by_sentence < text, by_sentence, by_passage)
    while (source[source] != source).any():
        source = source[source]
    return source[own], float(size[is_repeat].sum() / max(size.sum(), 1))
