"""Prosodic contexts in words, and the words that are typical of each."""

import numpy as np
import polars as pl

from talkbits.features.prosodic_context import FEATURES
from talkbits.models.prosody.booster import MISSING
from talkbits.models.prosody.settings import ProsodySettings
from talkbits.models.prosody.ward import bucket_edges, buckets_of

_TIME_EDGES = [0.5, 2.0, 5.0, 9.5]
_SPANS = ["under 0.5 s", "0.5 to 2 s", "2 to 5 s", "5 to 9.5 s", "9.5 s or more"]
_LOCAL = {
    "speaking_rate": ("after a word said {}", ["fast", "at its usual rate", "slowly"]),
    "volume": ("after {} speech", ["very quiet", "quiet", "loud", "very loud"]),
    "pitch_height": ("after {} pitch", ["low", "middling", "high"]),
    "pitch_range": ("after a {} pitch range", ["narrow", "middling", "wide"]),
}
_ELAPSED = {
    "time_into_utterance": "{} into an utterance",
    "time_since_other": "{} after the other last spoke",
    "own_low_pitch": "{} after the speaker's own last low-pitch region",
    "other_low_pitch": "{} after the other's last low-pitch region",
}
_AT_ZERO = {
    "time_into_utterance": "at the start of an utterance",
    "time_since_other": "while the other was speaking",
    "own_low_pitch": "during a low-pitch region",
    "other_low_pitch": "during the other's low-pitch region",
    "pause": "with no pause before it",
}
_WHEN_MISSING = {
    "speaking_rate": "no known, timed word came before",
    "volume": "the volume could not be measured",
    "pitch_height": "too few pitch points to tell the height",
    "pitch_range": "too few pitch points to tell the range",
    "time_into_utterance": "the start of the utterance is not known",
    "time_since_other": "nobody else had spoken yet",
    "own_low_pitch": "no low-pitch region of the speaker's had been heard",
    "other_low_pitch": "no low-pitch region of another speaker's had been heard",
    "pause": "no timed word came before",
}
_JUST_ABOVE_ZERO = 1e-7
_LEAST_COUNT, _LEAST_Z, _TYPICAL_WORDS = 5, 3.0, 10


def _contexts(feature: str) -> tuple[list[float], list[str]]:
    """Bucket edges and names. Times are cut more coarsely than in the model, so that a table stays short."""
    if feature in _LOCAL:
        pattern, names = _LOCAL[feature]
        return bucket_edges(feature, ProsodySettings()), [pattern.format(name) for name in names]
    if feature == "pause":
        names = [f"after a pause of {span}" for span in ("under 0.3 s", "0.3 to 1.2 s", "1.2 s or more")]
        return [_JUST_ABOVE_ZERO, 0.3, 1.2], [_AT_ZERO[feature], *names]
    return [_JUST_ABOVE_ZERO, *_TIME_EDGES], [_AT_ZERO[feature], *map(_ELAPSED[feature].format, _SPANS)]


def in_words(feature: str, value: float | None) -> str:
    """Where a word stood, given its value in the feature's column."""
    if value is None:
        return _WHEN_MISSING[feature]
    if feature in _LOCAL:
        edges, names = _contexts(feature)
        detail = (
            f"{value:.2f} times its mean duration"
            if feature == "speaking_rate"
            else f"percentile {100 * value:.0f}"
        )
        return f"{names[int(np.digitize(value, edges))]} ({detail})"
    if value == 0:
        return _AT_ZERO[feature]
    return _ELAPSED.get(feature, "after a pause of {}").format(
        f"{value:.2f} s" if value < 1 else f"{value:.1f} s"
    )


def context_counts(tokens: pl.Series, values: pl.DataFrame, features: list[str]) -> pl.DataFrame:
    """For each feature, context and token: its `count`, and how many `times_as_common` it is there.

    The comparison is with all words for which the feature could be measured. `z` is the count's distance from
    that expected, in standard errors.
    """
    count, tables = pl.col("count"), []
    share = count.sum().over("bucket") / count.sum()
    expected = count.sum().over("token") * share
    for name in features:
        edges, names = _contexts(name)
        tables.append(
            pl.DataFrame({"token": tokens, "bucket": buckets_of(values[FEATURES[name].column], edges)})
            .filter(pl.col("bucket") != MISSING)
            .group_by("bucket", "token")
            .agg(count=pl.len().cast(pl.Int64))
            .sort("bucket", "token")
            .select(
                feature=pl.lit(FEATURES[name].label),
                context=pl.col("bucket").replace_strict(dict(enumerate(names)), return_dtype=pl.String),
                token="token",
                count=count,
                times_as_common=count / expected,
                z=((count - expected) / (expected * (1 - share)).sqrt()).fill_nan(0),
            )
        )
    return pl.concat(tables)


def typical_words(counts: pl.DataFrame) -> pl.DataFrame:
    """For each context, the words that are most surely more common there, with how many times."""
    is_clear = (pl.col("count") >= _LEAST_COUNT) & (pl.col("z") >= _LEAST_Z)
    listed = pl.format("{} ({})", "token", pl.col("times_as_common").round(1))
    return counts.group_by("feature", "context", maintain_order=True).agg(
        words=pl.col("count").sum(),
        typical_words=listed.filter(is_clear)
        .sort_by(pl.col("z").filter(is_clear), descending=True, maintain_order=True)
        .head(_TYPICAL_WORDS)
        .str.join(", "),
    )
