"""Where in a dialogue anomalies fall: their trend over its course, and stretches dense in them.

Each function takes the scored words, with `recording`, `start`, `word` and the boolean `anomaly`.
"""

import numpy as np
import polars as pl
from scipy.special import bdtrc

from talkbits.studies.anomaly_gains import Clusters, Estimate

STRETCH_SECONDS = 30.0
_PARTS = 5
_FEWEST_FOR_TREND, _MOST_STRETCHES = 10, 20

_start = pl.col("start")
_progress = ((_start - _start.min()) / (_start.max() - _start.min())).over("recording").fill_nan(0)


def rate_by_part(scored: pl.DataFrame) -> pl.DataFrame:
    """Anomalies in each fifth of a recording's time."""
    return (
        scored.group_by(fifth=(_progress * _PARTS).cast(pl.Int64).clip(upper_bound=_PARTS - 1) + 1)
        .agg(
            words=pl.len(), anomalies=pl.col("anomaly").sum(), per_1000_words=1000 * pl.col("anomaly").mean()
        )
        .sort("fifth")
    )


def trend(scored: pl.DataFrame, clusters: Clusters) -> Estimate | None:
    """The change in anomalies per 1,000 words from a recording's start to its end, by least squares within
    recordings. None if anomalies are too few."""
    progress, anomaly = (
        scored.select(_progress.alias("progress"), pl.col("anomaly").cast(pl.Float64), "recording")
        .select((pl.col(name) - pl.col(name).mean().over("recording")) for name in ("progress", "anomaly"))
        .to_numpy()
        .T
    )
    if scored["anomaly"].sum() < _FEWEST_FOR_TREND or not progress.any():
        return None
    return Estimate.of_ratio(1000 * progress * anomaly, progress**2, clusters)


def dense_stretches(scored: pl.DataFrame) -> pl.DataFrame:
    """Stretches of at most `STRETCH_SECONDS` with several anomalies, least likely first. None overlap.

    Each anomaly opens a window. `corrected_p` is the binomial chance of so many more in it, were anomalies
    spread evenly over words, times the number of windows.
    """
    windows, rate = int(scored["anomaly"].sum()), scored["anomaly"].mean()
    several = scored.filter(pl.col("anomaly").sum().over("recording") > 1).sort("recording", "start", "word")
    rows = []
    for (recording,), part in several.group_by("recording", maintain_order=True):
        starts, found = part["start"].to_numpy(), np.flatnonzero(part["anomaly"].to_numpy())
        limits = np.searchsorted(starts, starts[found] + STRETCH_SECONDS, side="right")
        counts = np.searchsorted(found, limits) - np.arange(len(found))
        chances = bdtrc(np.maximum(counts - 2, 0), limits - found - 1, rate)
        is_taken = np.zeros(len(found), np.bool_)
        for first in np.argsort(chances, kind="stable"):
            span = slice(first, first + counts[first])
            if counts[first] > 1 and not is_taken[span].any():
                is_taken[span] = True
                said = ", ".join(part["word"].gather(found[span]))
                times = float(starts[found[first]]), float(starts[found[span][-1]])
                rows.append((recording, *times, int(counts[first]), said, float(chances[first] * windows)))
    schema = {
        "recording": pl.String,
        "first": pl.Float64,
        "last": pl.Float64,
        "anomalies": pl.Int64,
        "words": pl.String,
        "corrected_p": pl.Float64,
    }
    table = pl.DataFrame(rows, schema, orient="row").sort("corrected_p", maintain_order=True)
    return table.head(_MOST_STRETCHES).with_columns(pl.col("corrected_p").clip(upper_bound=1))
