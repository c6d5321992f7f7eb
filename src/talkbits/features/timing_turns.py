"""What the other speakers had done by each word's onset. In a meeting, "the other" is everyone else."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from talkbits.words import DEFAULT_PAUSE, starts_stream

Times = NDArray[np.float64]

SHARE_WINDOWS = (1, 4, 16)
"""Seconds before the onset over which the share of talk is measured."""
OTHER_SHARES = tuple(f"other_share_{seconds}s" for seconds in SHARE_WINDOWS)


@dataclass(frozen=True)
class _Talk:
    """Words as stretches of time, which may overlap, in order of their starts."""

    start: Times
    reach: Times
    """The latest end so far."""

    @classmethod
    def of(cls, start: Times, end: Times) -> Self:
        order = np.argsort(start, kind="stable")
        return cls(start[order], np.maximum.accumulate(end[order]))

    def last_begun(self, moments: Times) -> NDArray[np.intp]:
        """The last word that began before each moment, or -1."""
        return np.searchsorted(self.start, moments) - 1

    def shares(self, moments: Times) -> Times:
        """For each window, the part of it that held talk. Shape (windows, moments)."""
        spans = np.minimum(self.reach[:-1], self.start[1:]) - self.start[:-1]
        earlier = np.concatenate([[0], np.cumsum(spans)])
        edges = moments - np.array([0, *SHARE_WINDOWS])[:, None]
        last = self.last_begun(edges)
        talked = np.where(last < 0, 0, earlier[last] + np.minimum(self.reach[last], edges) - self.start[last])
        shares: Times = (talked[0] - talked[1:]) / np.array(SHARE_WINDOWS)[:, None]
        return shares

    def utterance_starts(self, pause: float) -> Times:
        """For each word, when its utterance began."""
        begins = np.concatenate([[True], (self.start[1:] - self.reach[:-1]).round(6) >= pause])
        return np.maximum.accumulate(np.where(begins, self.start, -np.inf))


def turn_features(words: pl.DataFrame, pause: float = DEFAULT_PAUSE) -> pl.DataFrame:
    """A row per word. All are null until someone else has begun to speak.

    `time_since_other`: seconds since the other's last word ended, and 0 while they speak.
    `other_utterance`: seconds that their latest utterance has lasted so far.
    `other_share_*`: the part of the last seconds in which they talked.
    `other_row`: the row of the last word that someone else had finished.
    """
    start = words["start"].to_numpy()
    end = np.maximum(words["end"].to_numpy(), start)
    names = ["time_since_other", "other_utterance", *OTHER_SHARES, "other_row"]
    found = {name: np.full(words.height, np.nan) for name in names}
    stream = words.select(starts_stream.cum_sum()).to_series().to_numpy()
    firsts = words["recording"].ne_missing(words["recording"].shift()).arg_true().to_list()
    for low, high in pairwise([*firsts, words.height]):
        begun = low + np.flatnonzero(~np.isnan(start[low:high]))
        timed = begun[~np.isnan(end[begun])]
        for speaker in np.unique(stream[begun]):
            rows = begun[stream[begun] == speaker]
            others = timed[stream[timed] != speaker]
            for name, column in _others_talk(start[rows], start[others], end[others], others, pause).items():
                found[name][rows] = column
    frame = pl.DataFrame(found, nan_to_null=True)
    return frame.with_columns(pl.exclude("other_row").round(6), pl.col("other_row").cast(pl.Int64))


def _others_talk(
    onsets: Times, start: Times, end: Times, rows: NDArray[np.intp], pause: float
) -> dict[str, Times]:
    if not len(rows):
        return {}
    talk = _Talk.of(start, end)
    last = talk.last_begun(onsets)
    # The end of a word that is still being said is not known yet.
    heard_until = np.minimum(talk.reach[last], onsets)
    values = {
        "time_since_other": onsets - heard_until,
        "other_utterance": heard_until - talk.utterance_starts(pause)[last],
        **dict(zip(OTHER_SHARES, talk.shares(onsets), strict=True)),
    }
    by_end = np.argsort(end, kind="stable")
    finished = np.searchsorted(end[by_end], onsets) - 1
    return {name: np.where(last < 0, np.nan, column) for name, column in values.items()} | {
        "other_row": np.where(finished < 0, np.nan, rows[by_end][finished])
    }
