"""From samples to power and pitch every 10 ms, a block at a time, whatever the blocks' sizes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from math import gcd

import numpy as np
from numpy.typing import NDArray

from talkbits.audio import pitch
from talkbits.audio.decoding import Samples
from talkbits.compiled import compiled_simd

FRAMES_PER_SECOND = 100
_FILTER_REACH = 0.0015
_LOW_PASS = 1000.0
_HIGH_PASS = 50.0
LOOK_AHEAD = pitch.REACH / pitch.RATE + _FILTER_REACH
"""Seconds from a frame's centre to the last sample that it can use, the resampling filter included."""
_STEPS_AHEAD = int(np.ceil(LOOK_AHEAD * FRAMES_PER_SECOND))
# The share of each step's mean that enters the estimate of a constant offset.
_OFFSET_RATE = 0.02


@dataclass(frozen=True)
class Track:
    """One channel, in steps of 10 ms. Both arrays have a value for each whole step."""

    power: NDArray[np.float32]
    """Mean square of the samples from k / 100 s to just before (k + 1) / 100 s. 0 in digital silence."""
    f0: NDArray[np.float32]
    """Hz in a window centred on k / 100 s. NaN if unvoiced, or if the window runs off the recording."""
    seconds: float

    def frame_power(self) -> NDArray[np.float32]:
        """Mean square of the 20 ms about each frame's centre."""
        return np.asarray((self.power + np.concatenate([self.power[:1], self.power[:-1]])) / 2)


def decibels(power: NDArray[np.floating]) -> NDArray[np.float64]:
    """dBFS, where a full-scale square wave is 0. NaN for digital silence."""
    return 10 * np.log10(np.where(power > 0, power, np.nan), dtype=np.float64)


def track_blocks(blocks: Iterable[Samples], rate: int, channels: int) -> list[Track]:
    """A track per channel, from consecutive arrays of shape (samples, channels)."""
    trackers = [_ChannelTracker(rate) for _ in range(channels)]
    for block in blocks:
        for channel, tracker in enumerate(trackers):
            tracker.add(block[:, channel])
    return [tracker.finish() for tracker in trackers]


class _ChannelTracker:
    def __init__(self, rate: int) -> None:
        self.rate = rate
        self.filters = _low_pass_filters(rate)
        self.pitch = pitch.PitchTracker()
        self.margin = self.filters.shape[1] // 2
        # What is not yet used up: samples from number `first`, and the resampled signal from the next window.
        self.samples: Samples = np.zeros(self.margin, dtype=np.float32)
        self.first = -self.margin
        self.low: Samples = np.zeros(pitch.REACH, dtype=np.float32)
        self.recent_power: Samples = np.zeros(1, dtype=np.float32)
        self.steps = self.resampled = 0
        self.offset = np.zeros(1)
        self.high_pass = np.zeros(2)
        self.powers: list[Samples] = [self.recent_power[:0]]
        self.pitches: list[Samples] = [self.recent_power[:0]]

    def add(self, block: Samples) -> None:
        samples = np.concatenate([self.samples, block])
        heard = self.first + len(samples)

        power = np.empty(heard * FRAMES_PER_SECOND // self.rate - self.steps, dtype=np.float32)
        _measure_power(samples, self.first, self.rate, self.steps, self.offset, power)
        self.steps += len(power)
        self.powers.append(power)

        ready = max(-(-(heard - self.margin) * pitch.RATE // self.rate), self.resampled)
        low = np.empty(ready - self.resampled, dtype=np.float32)
        _resample(samples, self.first, self.rate, self.resampled, self.filters, self.high_pass, low)
        self.resampled = ready

        low, power = np.concatenate([self.low, low]), np.concatenate([self.recent_power, power])
        frames = max((len(low) - 2 * pitch.REACH) // pitch.HOP + 1, 0)
        self.pitches.append(self.pitch.track(low, (power[:frames] + power[1 : frames + 1]) / 2))
        self.low, self.recent_power = low[frames * pitch.HOP :], power[frames:]

        kept = min(len(samples), self.rate // FRAMES_PER_SECOND + 2 * self.margin + 2)
        self.samples, self.first = samples[len(samples) - kept :], heard - kept

    def finish(self) -> Track:
        f0 = np.full(self.steps, np.nan, dtype=np.float32)
        tracked = np.concatenate(self.pitches)
        f0[_STEPS_AHEAD : len(tracked)] = tracked[_STEPS_AHEAD:]
        return Track(np.concatenate(self.powers), f0, (self.first + len(self.samples)) / self.rate)


@lru_cache(maxsize=8)
def _low_pass_filters(rate: int) -> Samples:
    """A windowed sinc for each place that an output sample can have between two input samples.

    A resampling library's sharper filters would hear tens of milliseconds ahead.
    """
    phases = pitch.RATE // gcd(rate, pitch.RATE)
    margin = int(_FILTER_REACH * rate)
    offsets = (np.arange(1 - margin, margin + 1) - np.arange(phases)[:, None] / phases) / rate
    filters = np.sinc(2 * _LOW_PASS * offsets) * np.cos(np.pi / 2 * offsets * rate / margin) ** 2
    return np.asarray(filters / filters.sum(axis=1, keepdims=True), dtype=np.float32)


@compiled_simd
def _measure_power(
    samples: Samples, first: int, rate: int, done: int, offset: NDArray[np.float64], power: Samples
) -> None:
    for index in range(len(power)):
        step = done + index
        begin, end = -(-step * rate // FRAMES_PER_SECOND), -(-(step + 1) * rate // FRAMES_PER_SECOND)
        part = samples[begin - first : end - first]
        total = squares = changes = np.float32(0)
        constant = np.float32(offset[0])
        for at in range(len(part)):
            total += part[at]
            squares += (part[at] - constant) * (part[at] - constant)
            changes += abs(part[at] - part[0])
        # Silence in A-law, or with an offset, is a constant other than 0.
        power[index] = squares / len(part) if changes > 0 else 0
        offset[0] += max(_OFFSET_RATE, 1 / (step + 1)) * (total / len(part) - offset[0])


@compiled_simd
def _resample(
    samples: Samples,
    first: int,
    rate: int,
    done: int,
    filters: Samples,
    memory: NDArray[np.float64],
    low: Samples,
) -> None:
    """Low-pass to the tracker's rate, then high-pass against offsets and rumble."""
    phases, taps = filters.shape
    stride = rate * phases // pitch.RATE
    place, phase = divmod(done * stride, phases)
    whole, part = divmod(stride, phases)
    pole = np.exp(-2 * np.pi * _HIGH_PASS / pitch.RATE)
    slow, slower = memory[0], memory[1]
    for index in range(len(low)):
        begin = np.uint64(place - first + 1 - taps // 2)
        total = np.float32(0)
        for tap in range(taps):
            total += filters[phase, tap] * samples[begin + np.uint64(tap)]
        # The tiny constant keeps silence from decaying into denormal numbers, which are slow.
        slow = pole * slow + (1 - pole) * (total + 1e-12)
        slower = pole * slower + (1 - pole) * (total - slow + 1e-12)
        low[index] = total - slow - slower + 1e-12
        place, phase = place + whole, phase + part
        if phase >= phases:
            place, phase = place + 1, phase - phases
    memory[0], memory[1] = slow, slower
