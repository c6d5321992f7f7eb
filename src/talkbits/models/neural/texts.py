"""What a neural model reads: how each word is spelled, and which words it may see."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from talkbits.errors import TalkbitsError
from talkbits.models.base import Context
from talkbits.words import PUNCTUATION, STREAM, starts_stream

_GROUPS = {"sentence": [*STREAM, "sentence"], "speaker": STREAM, "dialogue": ["recording"]}
# Left inside a token when one row holds several words: `well,_yes`, `now.i'm`. `a.m` and `3,000` keep theirs.
_INNER_PUNCTUATION = r"(?:([\p{L}\p{M}])(?:[,;:!?…—]|\.\.)|([\p{L}\p{M}']{2})\.)[\p{P}--']*"


@dataclass(frozen=True)
class Text:
    """The rows of one sentence, speaker or dialogue. Indices count from `first_row`.

    Word i follows the words `order[:heard[i]]`, and then its speaker's own words `unheard_from[i]` to i - 1,
    which the times do not show to have ended.
    """

    first_row: int
    order: list[int]
    heard: list[int]
    unheard_from: list[int]


def spellings(words: pl.DataFrame) -> pl.DataFrame:
    """Each row's `form`, which is scored, and the `marks` after it, which are context only.

    Speech is read in lower case and without punctuation, since both are a transcriber's hindsight.
    """
    is_speech = (pl.col("start").is_not_null() | pl.col("duration").is_not_null()).any().over("recording")
    spoken = pl.col("token").str.replace_all(_INNER_PUNCTUATION, "${1}${2} ").str.replace_all("_", " ")
    form = pl.when(is_speech).then(spoken).otherwise("word")
    marks = pl.col(PUNCTUATION).cast(pl.String) if PUNCTUATION in words.columns else pl.lit("")
    return words.select(
        form=pl.when(pl.col("kind") == "fragment").then(form + "-").otherwise(form),
        marks=pl.when(~is_speech).then(marks),
    ).select(pl.all().fill_null("").str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars())


def texts(words: pl.DataFrame, context: Context) -> Iterator[Text]:
    """Split a word table into the stretches within which words see each other."""
    if context not in _GROUPS:
        raise TalkbitsError(f"context must be one of {', '.join(_GROUPS)}, not {context!r}.")
    first_row = 0
    for length in words.select(pl.struct(_GROUPS[context]).rle().struct.field("len")).to_series():
        if context == "dialogue" and words["speaker"].slice(first_row, length).n_unique() > 1:
            yield _dialogue(words.slice(first_row, length), first_row)
        else:
            in_turn = list(range(length))
            yield Text(first_row, in_turn, in_turn, in_turn)
        first_row += length


def _dialogue(words: pl.DataFrame, first_row: int) -> Text:
    """Words join the shared context as they end, so nobody sees a word that is still being said."""
    if words["start"].is_null().all():
        raise TalkbitsError(
            f"{words['recording'][0]}: has several speakers and no times, so the order of their words is "
            "unknown. Use --context speaker or sentence."
        )
    edges = [*words.select(starts_stream.arg_true()).to_series(), words.height]
    streams = [slice(first, last) for first, last in pairwise(edges)]
    bounds = [_time_bounds(words[stream]) for stream in streams]
    order_times = np.concatenate([ended for _, ended in bounds])
    order = np.argsort(order_times, kind="stable")
    heard = np.searchsorted(order_times[order], np.concatenate([begun for begun, _ in bounds]), "right")
    unheard_from = [
        stream.start + np.searchsorted(ended, begun, "right")
        for stream, (begun, ended) in zip(streams, bounds, strict=True)
    ]
    return Text(first_row, order.tolist(), heard.tolist(), np.concatenate(unheard_from).tolist())


def _time_bounds(stream: pl.DataFrame) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For one speaker's words: the earliest that each can have begun, and when it has surely ended."""
    begun = stream["start"].forward_fill().fill_null(-np.inf).to_numpy()
    next_time = stream["start"].fill_null(stream["end"]).shift(-1).backward_fill().fill_null(np.inf)
    ended = np.where(stream["end"].is_null(), np.nextafter(next_time.to_numpy(), np.inf), stream["end"])
    # A word of no length is simultaneous with, not before, one that starts at the same instant.
    return begun, np.maximum.accumulate(np.maximum(ended, np.nextafter(begun, np.inf)))
