"""Falls in perplexity, with intervals that allow for the likeness of words within a recording."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from talkbits.features.prosodic_context import FEATURES
from talkbits.models.prosody.mixture import Batch, Floats
from talkbits.models.prosody.model import ProsodyModel
from talkbits.wording import percent

Clusters = NDArray[np.integer]

ALL_ACOUSTIC = "all acoustic features"


@dataclass(frozen=True)
class Estimate:
    """With its 95% interval and two-sided p, which are NaN if there is only one cluster."""

    value: float
    low: float
    high: float
    p: float

    @classmethod
    def of_ratio(cls, above: Floats, below: Floats, clusters: Clusters) -> Self:
        """The sum of `above` over that of `below`, taking whole clusters as the independent units."""
        cluster = np.unique(clusters, return_inverse=True)[1]
        value, count = float(above.sum() / below.sum()), int(cluster.max()) + 1
        if count < 2:
            return cls(value, np.nan, np.nan, np.nan)
        residuals = np.bincount(cluster, above - value * below)
        error = float(np.sqrt((residuals**2).sum() * count / (count - 1)) / below.sum())
        reach = float(stdtrit(count - 1, 0.975)) * error
        p = float(2 * stdtr(count - 1, -abs(value) / error)) if error else float(value == 0)
        return cls(value, value - reach, value + reach, p)

    @classmethod
    def of_fall(cls, log_ratios: Floats, clusters: Clusters) -> Self:
        """1 - PP(a) / PP(b), from each word's natural log of p(a) / p(b)."""
        mean = cls.of_ratio(log_ratios, np.ones(len(log_ratios)), clusters)
        value, low, high = (float(1 - np.exp(-each)) for each in (mean.value, mean.low, mean.high))
        return cls(value, low, high, mean.p)

    @property
    def in_words(self) -> str:
        interval = f" (95% interval {percent(self.low)} to {percent(self.high)})"
        return percent(self.value) + interval * bool(np.isfinite(self.low))

    @property
    def percents(self) -> tuple[float, float, float]:
        return 100 * self.value, 100 * self.low, 100 * self.high


def feature_effects(model: ProsodyModel, batch: Batch, log_ratios: Floats) -> pl.DataFrame:
    """By feature label, how much each word's log ratio drops when the model is denied that feature."""
    hidden = {FEATURES[name].label: [name] for name in model.features}
    if model.uses_audio:
        hidden[ALL_ACOUSTIC] = [name for name in model.features if FEATURES[name].needs_audio]
    return pl.DataFrame(
        {
            label: log_ratios - model.log_probabilities(model.booster.hiding(batch, names)).log_ratio
            for label, names in hidden.items()
        }
    )


def falls_table(heading: str, falls: dict[str, Estimate], figure: str = "fall_percent") -> pl.DataFrame:
    rows = [(name, *fall.percents, fall.p) for name, fall in falls.items()]
    return pl.DataFrame(rows, [heading, figure, "low", "high", "p"], orient="row").fill_nan(None)
