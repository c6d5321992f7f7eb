"""A pitch tracker that never revises a frame, so that it hears nothing after the frame's own window.

Each frame's candidates are the peaks of a normalised cross-correlation (Talkin 1995), taken about the
frame's centre. The best is the end of the cheapest path so far, with no backward pass. Voicing is a weighted
sum of cues, all of them ratios, so that the recording's level does not matter.
"""

import numpy as np
from numpy.typing import NDArray

from talkbits.audio.decoding import Samples
from talkbits.compiled import compiled_simd

RATE = 4000
"""The tracker's own sample rate, in Hz."""
HOP = 40
LOWEST_PITCH, HIGHEST_PITCH = 55.0, 660.0
_SHORTEST_LAG, _LONGEST_LAG = int(RATE / HIGHEST_PITCH), int(RATE / LOWEST_PITCH)
_WINDOW = 80
_LARGEST_SHIFT = _LONGEST_LAG // 2 + 1
REACH = _WINDOW // 2 + _LARGEST_SHIFT + 1
"""A frame uses the samples from `REACH` before its centre to just under `REACH` after it."""
_TAPER = np.sin(np.pi * (np.arange(_WINDOW) + 0.5) / _WINDOW) ** 2 / (_WINDOW / 2)

# A candidate's score is its correlation, adjusted by these. Pitches and their distances are in octaves.
_LEAST_CORRELATION = 0.25
_PER_OCTAVE_HIGHER = 0.06
_PER_ROOT_SHORTFALL = 0.5
"""Near 1 a small gap counts: over a telephone, half the true period can correlate at 0.96."""
_PER_OCTAVE_JUMPED, _FREE_JUMP, _DEAREST_JUMP = 0.2, 0.05, 0.15
_PATH_MEMORY = 0.4
_PER_OCTAVE_FROM_USUAL, _USUAL_SPREAD = 0.2, 0.25
_USUAL_FORGETTING = 0.02
_MIDDLE_OCTAVE = float(np.log2(175))
_LOUDEST_FADING = 0.04
"""Decibels a frame."""

VOICING_WEIGHTS = {
    "constant": -3.09,
    "correlation": 6.39,
    "previous correlation": 2.1,
    "decibels below the loudest lately": -0.112,
    "decibels of power outside the low band": -0.196,
    "octaves jumped": -3.7,
    "doubtful octaves from the usual pitch": -6.5,
    "doubtful octaves from most voices, until a pitch is usual": -7.36,
}
"""Log odds that a frame is voiced, from scripts/fit_voicing.py."""


class PitchTracker:
    """Tracks one channel, a stretch at a time."""

    def __init__(self) -> None:
        self._paths = np.zeros((2, _LONGEST_LAG))
        self._memory = np.array([0, 0, 0, 0, 0, -np.inf])

    def track(self, signal: Samples, power: Samples) -> Samples:
        """Hz, or NaN, for the next frames.

        `signal` is at `RATE`, and begins `REACH` samples before the first frame's centre. `power` is each
        frame's mean square before low-passing.
        """
        correlations = np.zeros((len(power), _LONGEST_LAG + 2), dtype=np.float32)
        band_power = np.empty(len(power), dtype=np.float32)
        if len(power):
            _correlate(signal, _TAPER.astype(np.float32), correlations, band_power)
        octaves, cues = np.empty(len(power)), np.empty((len(power), len(VOICING_WEIGHTS)))
        _choose(correlations, band_power, power, self._paths, self._memory, octaves, cues)
        return np.where(is_voiced(cues) & (power > 0), np.exp2(octaves), np.nan).astype(np.float32)


def is_voiced(cues: NDArray[np.float64]) -> NDArray[np.bool_]:
    """From an array of shape (frames, cues)."""
    return np.asarray((cues * list(VOICING_WEIGHTS.values())).sum(axis=1) > 0)


@compiled_simd
def _correlate(signal: Samples, taper: Samples, correlations: Samples, band_power: Samples) -> None:
    """For each lag, compare two windows that lie equally far before and after the frame's centre."""
    norms = np.empty((len(band_power) - 1) * HOP + 2 * _LARGEST_SHIFT + 2, dtype=np.float32)
    for begin in range(len(norms)):
        at, total = np.uint64(begin), np.float32(1e-20)
        for j in range(_WINDOW):
            total += taper[j] * signal[at + np.uint64(j)] * signal[at + np.uint64(j)]
        norms[begin] = np.sqrt(total)
    for frame in range(len(band_power)):
        centred = frame * HOP + _LARGEST_SHIFT + 1
        band_power[frame] = norms[centred] ** 2
        for lag in range(_SHORTEST_LAG - 1, _LONGEST_LAG + 2):
            at, later = np.uint64(centred - lag // 2), np.uint64(centred - lag // 2 + lag)
            total = np.float32(0)
            for j in range(_WINDOW):
                total += taper[j] * signal[at + np.uint64(j)] * signal[later + np.uint64(j)]
            correlations[frame, lag] = total / (norms[at] * norms[later])


@compiled_simd
def _choose(
    correlations: Samples,
    band_power: Samples,
    power: Samples,
    paths: NDArray[np.float64],
    memory: NDArray[np.float64],
    octaves: NDArray[np.float64],
    cues: NDArray[np.float64],
) -> None:
    """Each frame's best pitch, as log2 Hz, and its voicing cues. `paths` and `memory` carry the past."""
    open_paths, last_octave, last_strength = int(memory[0]), memory[1], memory[2]
    usual, evidence, loudest = memory[3], memory[4], memory[5]
    found = np.empty((2, _LONGEST_LAG))
    for frame in range(len(octaves)):
        level = 10 * np.log10(band_power[frame])
        loudest = max(loudest - _LOUDEST_FADING, level)
        trust = evidence / (evidence + 5)
        count, best, octave, strength = 0, -np.inf, 0.0, 0.0
        plain_best, plain_octave, plain_strength = -np.inf, 0.0, 0.0
        for lag in range(_SHORTEST_LAG, _LONGEST_LAG + 1):
            before, peak, after = (
                correlations[frame, lag - 1],
                correlations[frame, lag],
                correlations[frame, lag + 1],
            )
            if peak < _LEAST_CORRELATION or peak <= before or peak < after:
                continue
            bend = before - 2 * peak + after
            offset = 0.5 * (before - after) / bend
            # The height of a cosine through the three: a parabola's is too low, and favours a multiple.
            cosine = max((before + after) / (2 * peak), -0.5)
            height = min(np.sqrt(peak**2 + (before - after) ** 2 / (4 * (1 - cosine**2) + 1e-9)), 1.0)
            candidate = np.log2(RATE / (lag + offset))
            score = height - _PER_ROOT_SHORTFALL * np.sqrt(1.02 - height) + _PER_OCTAVE_HIGHER * candidate
            if score > plain_best:
                plain_best, plain_octave, plain_strength = score, candidate, height
            link = -_DEAREST_JUMP
            for path in range(open_paths):
                jump = max(abs(candidate - paths[0, path]) - _FREE_JUMP, 0.0)
                link = max(link, paths[1, path] - _PER_OCTAVE_JUMPED * jump)
            # A clear candidate is believed however unusual it is: it may be a shriek, or another speaker.
            doubt = min(max((0.98 - height) / 0.1, 0.0), 1.0)
            strangeness = min(max(abs(candidate - usual) - _USUAL_SPREAD, 0.0), 1.0)
            score += (
                _PATH_MEMORY * last_strength * link - _PER_OCTAVE_FROM_USUAL * trust * doubt * strangeness
            )
            found[0, count], found[1, count] = candidate, score
            count += 1
            if score > best:
                best, octave, strength = score, candidate, height
        for path in range(count):
            paths[0, path], paths[1, path] = found[0, path], found[1, path] - best

        # The usual pitch follows what each frame says alone, so that a wrong octave cannot confirm itself.
        evidence *= 1 - _USUAL_FORGETTING
        if plain_strength > 0.8 and level > loudest - 20:
            evidence += 1
            usual += (plain_octave - usual) / evidence
        evidence = max(evidence, 1e-6)

        doubt = min(max((0.98 - min(strength, last_strength)) / 0.15, 0.0), 1.0)
        octaves[frame] = octave
        cues[frame, 0] = 1
        cues[frame, 1] = strength
        cues[frame, 2] = last_strength
        cues[frame, 3] = min(loudest - level, 60.0)
        cues[frame, 4] = min(max(10 * np.log10(power[frame] + 1e-20) - level, 0.0), 15.0)
        cues[frame, 5] = min(abs(octave - last_octave), 0.3)
        cues[frame, 6] = trust * doubt * min(max(abs(octave - usual) - 0.5, 0.0), 1.0)
        cues[frame, 7] = (1 - trust) * doubt * min(max(abs(octave - _MIDDLE_OCTAVE) - 0.75, 0.0), 1.0)
        open_paths, last_octave, last_strength = count, octave, strength
    memory[0], memory[1], memory[2] = open_paths, last_octave, last_strength
    memory[3], memory[4], memory[5] = usual, evidence, loudest
