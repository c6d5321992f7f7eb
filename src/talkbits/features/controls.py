"""What else is known to change a word's duration. Several of these look at later words, as controls may."""

import numpy as np
import polars as pl

from talkbits.features.expected_duration import LONGEST_DURATION
from talkbits.folds import Folds
from talkbits.words import is_lexical, pause_before, starts_stream, utterances

CONTEXT_COLUMNS = (
    "word_length",
    "place_in_sentence",
    "sentence_final",
    "pause_before",
    "pause_after",
    "disfluency_before",
    "disfluency_after",
    "earlier_mentions",
    "local_rate",
)
RATE_WINDOW = 3


def context_controls(
    words: pl.DataFrame,
    typical: pl.Series,
    *,
    rate_window: int = RATE_WINDOW,
    longest: float = LONGEST_DURATION,
) -> pl.DataFrame:
    """`CONTEXT_COLUMNS`, a row per word.

    `typical` is each word's usual duration, which the speech rate is measured against. If it knew spelling
    only, the rate would tell which words the neighbours are, and so take over a part of surprisal's effect.
    """
    table = words.select("recording", "speaker", "sentence", "start", "end", "duration", "token", "kind")
    table = table.with_columns(typical=typical, utterance=utterances(words))
    return table.select(
        word_length=pl.col("token").str.len_chars().cast(pl.Int64),
        place_in_sentence=pl.int_range(pl.len()).over("sentence"),
        sentence_final=pl.col("sentence").ne_missing(pl.col("sentence").shift(-1)),
        pause_before=pause_before(),
        pause_after=pause_before().shift(-1),
        disfluency_before=_is_disfluent_neighbour(1),
        disfluency_after=_is_disfluent_neighbour(-1),
        earlier_mentions=_earlier_mentions(table),
        local_rate=_local_rate(rate_window, longest),
    )


def held_out_log_frequency(words: pl.DataFrame, folds: Folds) -> pl.Series:
    """`log_frequency` of each token in the data that trained its in-domain models."""
    token = words["token"].rank("dense").to_numpy()
    lexical = words.select(is_lexical).to_series().to_numpy()
    counts, totals = np.zeros((2, words.height), np.int64)
    for trains, is_scored in map(folds.split, folds.parts):
        counts[is_scored] = np.bincount(token[trains], minlength=token.max() + 1)[token[is_scored]]
        totals[is_scored] = np.count_nonzero(lexical & trains)
    return pl.select(log_frequency=log_frequency(pl.lit(counts), pl.lit(totals))).to_series()


def log_frequency(count: pl.Expr, total: pl.Expr | int) -> pl.Expr:
    """log10 of occurrences per million words, with one added to the count."""
    return ((count + 1) / (total + 1) * 1e6).log10()


def of_neighbour(words: pl.DataFrame, column: str, *, following: bool) -> pl.Series:
    """A column's value for the sentence's next or previous word that is no filler or fragment."""
    row = pl.when(is_lexical).then(pl.int_range(pl.len()))
    neighbour = row.backward_fill().shift(-1) if following else row.forward_fill().shift(1)
    in_sentence = pl.col("sentence").gather(neighbour) == pl.col("sentence")
    return words.select(pl.when(in_sentence).then(pl.col(column).gather(neighbour))).to_series()


def _is_disfluent_neighbour(shift: int) -> pl.Expr:
    """Whether the neighbour in the same utterance is a filler, a fragment or the same word again."""
    together = pl.col("utterance") == pl.col("utterance").shift(shift)
    return (
        together & (~is_lexical.shift(shift) | (pl.col("token") == pl.col("token").shift(shift)))
    ).fill_null(False)


def _earlier_mentions(table: pl.DataFrame) -> pl.Series:
    """How often anyone in the recording began this token earlier. Without times, only the speaker's own count."""
    stream = starts_stream.cum_sum()
    ordered = table.with_row_index().select(
        "index",
        "recording",
        "token",
        time=pl.col("start").forward_fill().over(stream).fill_null(-np.inf),
        alone=pl.when(pl.col("start").is_null().all().over("recording")).then(stream),
    )
    mentions = pl.int_range(pl.len()).over("recording", "alone", "token")
    return (
        ordered.sort("time", maintain_order=True).select("index", mentions=mentions).sort("index")["mentions"]
    )


def _local_rate(window: int, longest: float) -> pl.Expr:
    """Typical over actual time of the neighbouring words in the utterance: above 1 is fast."""
    usable = is_lexical & (pl.col("duration") <= longest) & pl.col("typical").is_not_null()

    def around(column: str) -> pl.Expr:
        return pl.sum_horizontal(
            pl.when(usable.shift(shift) & (pl.col("utterance") == pl.col("utterance").shift(shift))).then(
                pl.col(column).shift(shift)
            )
            for shift in range(-window, window + 1)
            if shift
        )

    return (around("typical") / around("duration")).fill_nan(None)
