"""A word table as the prosody models see it: each word's id, the words before it, and its context."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from talkbits.errors import TooFewDataError
from talkbits.features.prosodic_context import LENGTHENING
from talkbits.features.timing import DURATIONS, HISTORY
from talkbits.models.sequences import Sequences
from talkbits.models.vocabulary import START, UNKNOWN, Ids, Vocabulary

Rows = NDArray[np.intp]

LENGTHENINGS = (LENGTHENING, *(f"lengthening_{back}" for back in range(2, HISTORY + 1)))


@dataclass(frozen=True)
class KnownWords:
    """What a model takes from its training words before it looks at prosody."""

    vocabulary: Vocabulary
    mean_duration: NDArray[np.float64]
    """Seconds by id; NaN for the unknown word, which stands for words of any length."""

    @classmethod
    def of(cls, words: pl.DataFrame, rows: Rows, size: int) -> Self:
        """The `size` most frequent tokens among those that occur twice in these rows."""
        training = words.select("token", "duration", "recording")[rows]
        vocabulary = Sequences.of(training["token"], training["recording"]).restricted(2, size).vocabulary
        if not len(vocabulary.words):
            raise TooFewDataError("No word occurs twice in the training data of the prosody model.")
        timed = training.drop_nulls("duration")
        ids = vocabulary.encode(timed["token"])
        counts = np.bincount(ids, minlength=len(vocabulary)).astype(np.float64)
        counts[counts == 0] = counts[UNKNOWN] = np.nan
        return cls(vocabulary, np.bincount(ids, timed["duration"].to_numpy(), len(vocabulary)) / counts)


@dataclass(frozen=True)
class Events:
    """A row for each row of the table."""

    ids: Ids
    begins: NDArray[np.bool_]
    """Whether the word starts an utterance."""
    is_timed: NDArray[np.bool_]
    earlier: Ids
    """The speaker's `HISTORY` previous words, nearest first, and then the last that someone else finished.
    `START` where there is none."""
    wording: pl.DataFrame
    """Measures of the earlier words that are not prosody, which the control sees too."""
    prosody: pl.DataFrame

    @classmethod
    def of(cls, words: pl.DataFrame, context: pl.DataFrame, known: KnownWords) -> Self:
        """`context` is the table's `prosodic_context`."""
        ids = known.vocabulary.encode(words["token"])
        place = context["place_in_stream"].to_numpy()
        earlier = np.empty((len(ids), HISTORY + 1), np.int32)
        for back in range(HISTORY):
            earlier[:, back] = np.where(place > back, np.roll(ids, back + 1), START)
        earlier[:, HISTORY] = pl.Series(ids).gather(context["other_row"]).fill_null(START).to_numpy()
        lengthenings = [
            (pl.col(duration) / pl.Series(known.mean_duration[earlier[:, back]], nan_to_null=True)).alias(
                name
            )
            for back, (duration, name) in enumerate(zip(DURATIONS, LENGTHENINGS, strict=True))
        ]
        has_previous = pl.when(context["place_in_stream"] > 0)
        wording = words.select(
            context["place_in_utterance"],
            # An unknown or broken-off word has a duration that gives these two away.
            letters_before=has_previous.then(pl.col("token").str.len_chars().shift()),
            fragment_before=has_previous.then((pl.col("kind") == "fragment").shift()),
        )
        return cls(
            ids,
            (context["place_in_utterance"] == 0).to_numpy(),
            words["start"].is_not_null().to_numpy(),
            earlier,
            wording,
            context.drop("place_in_stream", "place_in_utterance", "other_row").with_columns(lengthenings),
        )
