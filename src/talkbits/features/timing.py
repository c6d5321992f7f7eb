"""The prosodic context that word times give (Ward, Vega and Novick, section 3).

A word's features use no time after its onset: not its own end, nor that of a word still being said.
"""

import polars as pl

from talkbits.features.timing_turns import turn_features
from talkbits.words import DEFAULT_PAUSE, pause_before, starts_stream, utterances

HISTORY = 3
"""How many of the speaker's previous words have their timing described."""
DURATIONS = tuple(f"duration_{back}" for back in range(1, HISTORY + 1))
PAUSES = tuple(f"pause_{back}" for back in range(1, HISTORY + 1))


def timing_features(words: pl.DataFrame, pause: float = DEFAULT_PAUSE) -> pl.DataFrame:
    """A row per word; times are in seconds, and null where the times that they need are unknown.

    `place_in_stream`, `place_in_utterance`: how many of the speaker's words came before in each.
    `time_into_utterance`: since the speaker began, after `pause` seconds of silence.
    `duration_k`, `pause_k`: the duration of the k-th previous word, and the silence after it.
    The other columns are those of `turn_features`.
    """
    start, row = pl.col("start"), pl.int_range(pl.len())
    begins_utterance = pl.col("utterance").diff().ne_missing(0)
    # Aligners can let a word run on into the next, whose time that is.
    heard = (pl.col("end").shift().clip(upper_bound=start) - start.shift()).round(6)
    base = (
        words.select("recording", "speaker", "start", "end")
        .with_columns(utterances(words, pause))
        .select(
            place_in_stream=row - pl.when(starts_stream).then(row).forward_fill(),
            place_in_utterance=row - pl.when(begins_utterance).then(row).forward_fill(),
            time_into_utterance=(start - start.cum_min().over("utterance")).round(6),
            duration=pl.when(heard > 0, start.is_not_null()).then(heard),
            pause=pause_before(),
        )
    )
    earlier = [
        pl.when(pl.col("place_in_stream") > shift).then(pl.col(source).shift(shift)).alias(name)
        for source, names in {"duration": DURATIONS, "pause": PAUSES}.items()
        for shift, name in enumerate(names)
    ]
    return base.select(pl.exclude("duration", "pause"), *earlier).hstack(turn_features(words, pause))
