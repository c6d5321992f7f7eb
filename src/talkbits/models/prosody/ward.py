"""The model of Ward, Vega and Novick: each feature's bucket scales a word by how common it is there."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import erf

from talkbits.features.prosodic_context import WARD_FEATURES
from talkbits.models.prosody.booster import MISSING, Booster
from talkbits.models.prosody.events import Events, Rows
from talkbits.models.prosody.mixture import PARTS, TRIGRAM_GATES, Batch, Floats
from talkbits.models.prosody.settings import ProsodySettings
from talkbits.models.storage import Stored
from talkbits.models.vocabulary import Ids


def bucket_edges(feature: str, settings: ProsodySettings) -> list[float]:
    """Where each bucket but the first begins. Volume and pitch are ranks among the speaker's own."""
    if feature == "speaking_rate":
        edges = np.array([1 - settings.rate_margin, 1 + settings.rate_margin])
    elif WARD_FEATURES[feature].is_local:
        classes = settings.volume_classes if feature == "volume" else settings.pitch_classes
        edges = np.arange(1, classes) / classes
    else:
        step, longest = settings.time_step, settings.longest_time
        edges = np.concatenate([np.arange(1, 5) * step / 5, np.arange(step, longest, step), [longest]])
    return sorted(set(edges.round(6).tolist()))


def buckets_of(values: pl.Series, edges: list[float]) -> NDArray[np.int16]:
    """The bucket of each value, from 0; `MISSING` for a null."""
    numbers = values.cast(pl.Float64).to_numpy()
    return np.where(np.isnan(numbers), MISSING, np.digitize(numbers, edges)).astype(np.int16)


def bucket_counts(ids: Ids, buckets: NDArray[np.int16], shape: tuple[int, int]) -> NDArray[np.int64]:
    """Occurrences by bucket and word. Words whose bucket is missing are not counted."""
    cells = (buckets.astype(np.int64) * shape[1] + ids)[buckets != MISSING]
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


@dataclass(eq=False, repr=False)
class WardBooster(Booster):
    class_of_word: Ids
    """Words that no feature scales share class 0; each other word has its own."""
    edges: dict[str, list[float]]
    factors: dict[str, Floats]
    """By feature, a row of weights for each bucket, and last a row of ones for a missing value."""

    @classmethod
    def fit(cls, events: Events, rows: Rows, size: int, settings: ProsodySettings) -> Self:
        """From the given timed rows, with a vocabulary of `size` ids."""
        edges = {
            name: bucket_edges(name, settings)
            for name, feature in WARD_FEATURES.items()
            if feature.column in events.prosody.columns
        }
        ids, factors = events.ids[rows], {}
        frequency = np.bincount(ids, minlength=size) / len(ids)
        for name, cuts in edges.items():
            counts = bucket_counts(ids, _buckets(events, rows, name, cuts), (len(cuts) + 1, size))
            factors[name] = _factors(counts, counts.sum(axis=1, keepdims=True) * frequency, settings)
        is_scaled = (np.concatenate(list(factors.values())) != 1).any(axis=0)
        padding = ((0, 1), (1, PARTS))
        return cls(
            (np.cumsum(is_scaled) * is_scaled).astype(np.int32),
            edges,
            {
                name: np.pad(table[:, is_scaled], padding, constant_values=1)
                for name, table in factors.items()
            },
        )

    @property
    def feature_of_code(self) -> list[str | None]:
        return list(self.edges)

    def encode(self, events: Events, rows: Rows) -> NDArray[np.int16]:
        return np.column_stack([_buckets(events, rows, name, cuts) for name, cuts in self.edges.items()])

    def weights(self, batch: Batch) -> tuple[Floats, None]:
        tables = (self.factors[name][batch.codes[:, column]] for column, name in enumerate(self.edges))
        weights = next(tables)
        for table in tables:
            weights *= table
        weights[:, -PARTS:] = TRIGRAM_GATES
        return weights, None

    def to_stored(self) -> Stored:
        return Stored(
            "ward", {"edges": list(self.edges.items())}, {"classes": self.class_of_word, **self.factors}
        )

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        edges = dict(stored.settings["edges"])
        return cls(stored.arrays["classes"], edges, {name: stored.arrays[name] for name in edges})


def _buckets(events: Events, rows: Rows, name: str, edges: list[float]) -> NDArray[np.int16]:
    feature = WARD_FEATURES[name]
    if feature.column not in events.prosody.columns:
        return np.full(len(rows), MISSING, np.int16)
    buckets = buckets_of(events.prosody[feature.column].gather(rows), edges)
    buckets[events.begins[rows] & feature.is_local] = MISSING
    return buckets


def _factors(counts: NDArray[np.int64], expected: Floats, settings: ProsodySettings) -> Floats:
    """R ** (k q): the count over that expected, tempered by the confidence q that the two differ."""
    is_testable = expected >= settings.least_expected
    observed, expected = np.maximum(counts, 1), np.where(is_testable, expected, 1)
    # With one degree of freedom, 1 - p of a chi-square x is erf(sqrt(x / 2)).
    confidence = is_testable * erf(np.abs(observed - expected) / np.sqrt(2 * expected))
    factors: Floats = (observed / expected) ** (settings.weight * confidence)
    return factors
