"""Measures of one voice over spans of frames. NaN stands for a measure that cannot be taken."""

import numpy as np
from numpy.typing import NDArray

from talkbits.audio.tracking import FRAMES_PER_SECOND, LOOK_AHEAD, decibels
from talkbits.features.acoustic_channels import Floats, first_step_from

Steps = NDArray[np.int64]
Spans = tuple[Steps, Steps]
"""The first step of each span, and the one after its last."""


def power_spans(times: Floats, seconds: float) -> Spans:
    """The last whole steps before each time."""
    ends = -first_step_from(-times)
    return ends - round(seconds * FRAMES_PER_SECOND), ends


def pitch_spans(times: Floats, seconds: float) -> Spans:
    """The frames centred within `seconds` before each time, less those that hear that time or later."""
    return first_step_from(times - seconds), first_step_from(times - LOOK_AHEAD)


def volume(power: Floats, spans: Spans) -> Floats:
    """dBFS of the mean power, where at least half of the span is known."""
    owner, values = _gather(power, spans)
    count = np.bincount(owner, minlength=len(spans[0]))
    total = np.bincount(owner, values, minlength=len(count))
    return decibels(np.where(2 * count >= spans[1] - spans[0], total / np.maximum(count, 1), np.nan))


def pitch_height_and_range(f0: Floats, spans: Spans, least_frames: int) -> tuple[Floats, Floats]:
    """The median in Hz, and the semitones from the 10th to the 90th percentile."""
    owner, values = _gather(f0, spans)
    count = np.bincount(owner, minlength=len(spans[0]))
    # One sort orders every span, since no pitch reaches 2 ** 16 Hz. Whole numbers keep it exact.
    keys = np.sort((owner << 36) + np.round(values * 2**20).astype(np.int64))
    ordered = np.append((keys & (2**36 - 1)) / 2**20, np.nan)
    first = np.cumsum(count) - count

    def quantile(share: float, least: int) -> Floats:
        place = share * np.maximum(count - 1, 0)
        below, above = (ordered[first + rounded(place).astype(np.int64)] for rounded in (np.floor, np.ceil))
        return np.where(count >= least, below + place % 1 * (above - below), np.nan)

    spread = quantile(0.9, 2 * least_frames) / quantile(0.1, 2 * least_frames)
    return quantile(0.5, least_frames), 12 * np.log2(spread)


def voiced_share(f0: Floats, power: Floats, spans: Spans) -> Floats:
    """The share of the known frames that are voiced."""
    owner, voiced = _gather(np.where(power > 0, f0 > 0, np.nan), spans)
    count = np.bincount(owner, minlength=len(spans[0]))
    return np.bincount(owner, voiced, minlength=len(count)) / np.where(count > 0, count, np.nan)


def time_since_low_pitch(f0: Floats, times: Floats, threshold: float, seconds: float) -> Floats:
    """Seconds since pitch had last been below `threshold` for `seconds` on end; 0 while it still is."""
    frame = np.arange(len(f0))
    run = frame - np.maximum.accumulate(np.where(f0 < threshold, -1, frame))
    in_region = np.flatnonzero(run >= round(seconds * FRAMES_PER_SECOND))
    heard = pitch_spans(times, 0)[1]
    last = np.append(np.nan, in_region)[np.searchsorted(in_region, heard)]
    return np.where(last == heard - 1, 0, np.round(times - last / FRAMES_PER_SECOND, 6))


def _gather(series: Floats, spans: Spans) -> tuple[Steps, Floats]:
    """The known values of all spans in a row, each with the number of its span."""
    begins, ends = (edge.clip(0, len(series)) for edge in spans)
    lengths = np.maximum(ends - begins, 0)
    owner = np.repeat(np.arange(len(lengths)), lengths)
    values = series[np.arange(len(owner)) + (begins - np.cumsum(lengths) + lengths)[owner]]
    known = ~np.isnan(values)
    return owner[known], values[known]
