"""What the learned model is shown, and which words share a boost."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from talkbits.features.prosodic_context import WARD_FEATURES
from talkbits.features.timing import DURATIONS, PAUSES
from talkbits.features.timing_turns import OTHER_SHARES
from talkbits.models.prosody.booster import MISSING
from talkbits.models.prosody.events import LENGTHENINGS, Events, Rows
from talkbits.models.prosody.mixture import Floats, Singles
from talkbits.models.vocabulary import SYMBOLS, Ids, Vocabulary

_QUANTILES = (0.08, 0.3, 0.55, 0.77, 0.92, 0.995)
_LOWEST_QUANTILE = 0.005
RAMPS = len(_QUANTILES)
"""A measure enters as this many ramps between its quantiles, so the first layer is piecewise linear in it."""
MANNERS = 6
MANNER_OF = [0, 0, 1]
"""For each column of `manners`, which earlier word it describes."""

_OWN_CLASSES, _LEAST_COUNT, _LEAST_SHARE = 400, 10, 0.003
_LARGEST_SAMPLE = 200_000

WORDING = ("place_in_utterance", "letters_before", "fragment_before")
_COLUMNS = {
    "speaking_rate": (*LENGTHENINGS, *DURATIONS),
    "pause": PAUSES,
    "time_into_utterance": ("time_into_utterance",),
    "time_since_other": ("time_since_other", "other_utterance", *OTHER_SHARES),
    "volume": ("volume_before", "volume_lately", "volume_change_before", "other_volume_before"),
    "pitch_height": ("pitch_height_before", "pitch_height_lately", "pitch_change_before"),
    "pitch_range": ("pitch_range_before", "voicing_before"),
    "own_low_pitch": ("time_since_low_pitch",),
    "other_low_pitch": ("time_since_other_low_pitch",),
}
_MEASURES: dict[str, tuple[str | None, pl.Expr]] = {
    **{name: (None, pl.col(name)) for name in WORDING},
    **{name: (feature, pl.col(name)) for feature, names in _COLUMNS.items() for name in names},
    # Clipping gives the short end of a measure, where much happens, ramps of its own.
    "short_duration": ("speaking_rate", pl.col(DURATIONS[0]).clip(upper_bound=0.2)),
    "short_pause": ("pause", pl.col(PAUSES[0]).clip(upper_bound=0.25)),
    "short_gap": ("time_since_other", pl.col("time_since_other").clip(upper_bound=0.8)),
    "other_in_pause": ("time_since_other", (pl.col("time_since_other") - pl.col(PAUSES[0])).clip(-3, 3)),
}
_MANNER_MEASURES = [list(_MEASURES).index(names[back]) for back in (0, 1) for names in (LENGTHENINGS, PAUSES)]
# A weak measure at full height adds more noise than it tells.
_WEAK_HEIGHT = 0.3
_STRONG = {
    *WORDING, LENGTHENINGS[0], DURATIONS[0], PAUSES[0], "short_duration", "short_pause", "short_gap",
    *(feature.column for feature in WARD_FEATURES.values() if feature.needs_audio), "time_since_other",
}  # fmt: skip


@dataclass(frozen=True)
class Ramps:
    """Puts each measure on a scale of levels from 0 to `RAMPS`. Those of `WORDING` come first."""

    measures: list[str]
    knots: Floats
    """By measure, its value at each whole level, padded with NaN."""
    scales: Singles
    """By measure, the mean of each ramp in training, and last the height of the ramps."""

    @classmethod
    def fit(cls, events: Events, rows: Rows) -> Self:
        sample = rows[:: len(rows) // _LARGEST_SAMPLE + 1]
        table = events.wording.hstack(events.prosody)
        measures = [name for name in _MEASURES if _is_in(table, name)]
        knots = np.full((len(measures), RAMPS + 1), np.nan)
        scales = np.zeros((len(measures), RAMPS + 1), np.float32)
        for place, name in enumerate(measures):
            values = _values(table, name, sample)
            if len(values := values[~np.isnan(values)]):
                # Most pauses are 0, so the quantiles are those of what lies above the lowest value.
                above = values[values > (lowest := np.quantile(values, _LOWEST_QUANTILE))]
                found = np.unique([lowest, *(np.quantile(above, _QUANTILES) if len(above) else [])])
                knots[place, : len(found)] = found
                ramps = np.clip(_levels(values, found) - np.arange(RAMPS)[:, None], 0, 1)
                scales[place] = [*ramps.mean(axis=1), 1 if name in _STRONG else _WEAK_HEIGHT]
        return cls(measures, knots, scales)

    @property
    def features(self) -> list[str | None]:
        return [_MEASURES[name][0] for name in self.measures]

    def levels(self, events: Events, rows: Rows) -> Singles:
        """Shape (rows, measures)."""
        table = events.wording.hstack(events.prosody)
        levels = np.full((len(rows), len(self.measures)), MISSING, np.float32)
        for place, (name, knots) in enumerate(zip(self.measures, self.knots, strict=True)):
            if _is_in(table, name) and not np.isnan(knots[0]):
                levels[:, place] = _levels(_values(table, name, rows), knots[~np.isnan(knots)])
        return levels


def manners(levels: Singles) -> Ids:
    """How the last two words were said. Shape (rows, 3); 0 where that is missing, as it is for the control.

    The columns are the previous word's rate, the pause after it, and the rate or pause of the word before.
    """
    if levels.shape[1] == len(WORDING):
        return np.zeros((len(levels), len(MANNER_OF)), np.int32)
    rate, pause, earlier_rate, earlier_pause = levels[:, _MANNER_MEASURES].T
    columns = [
        np.clip(rate, 1, 4) * (rate != MISSING),
        np.where(pause > 0, np.minimum(pause / 1.5 + 2, MANNERS - 1), pause + 1),
        np.where(earlier_pause > 0, MANNERS - 1, np.clip(earlier_rate, 1, 4) * (earlier_rate != MISSING)),
    ]
    return np.column_stack(columns).astype(np.int32)


def word_classes(vocabulary: Vocabulary, counts: NDArray[np.int64]) -> Ids:
    """The class of each id. The unknown word is class 0, and frequent words have one each.

    Rarer words are grouped by what prosody can tell of them: their ending, which hints at the part of speech,
    their length, and whether they start with a vowel.
    """
    token, count = pl.col("token"), pl.col("count")
    has_own = (pl.int_range(pl.len()) < _OWN_CLASSES) & (count >= _LEAST_COUNT)
    shape = pl.concat_str(token.str.contains("^[aeiou]"), token.str.len_chars() > 6, token.str.slice(-1))
    least = (count.filter(~has_own).sum() * _LEAST_SHARE).clip(lower_bound=_LEAST_COUNT)
    classes = (
        pl.DataFrame({"token": vocabulary.words, "count": counts[len(SYMBOLS) :]})
        .with_columns(group=pl.when(has_own).then(" " + token).otherwise(shape), has_own=has_own, least=least)
        .select(pl.when(pl.col("has_own") | (count.sum().over("group") >= pl.col("least"))).then("group"))
        .select(pl.all().fill_null("").rank("dense"))
    )
    return np.concatenate([np.zeros(len(SYMBOLS)), classes.to_series().to_numpy()]).astype(np.int32)


def _is_in(table: pl.DataFrame, measure: str) -> bool:
    return set(_MEASURES[measure][1].meta.root_names()) <= set(table.columns)


def _values(table: pl.DataFrame, measure: str, rows: Rows) -> Floats:
    return table.select(_MEASURES[measure][1].cast(pl.Float64)).to_series().to_numpy()[rows]


def _levels(values: Floats, knots: Floats) -> Floats:
    return np.where(np.isnan(values), MISSING, np.interp(values, knots, np.arange(len(knots))))
