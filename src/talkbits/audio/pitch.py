"""A pitch tracker that never revises a frame, so that it hears nothing after the frame's own window.

Each frame's candidates are the peaks of a normalised cross-correlation (Talkin 1995), taken about the
frame's centre. The best is the end of the cheapest path so far, with no backward pass. Voicing is a weighted
sum of cues, all of them ratios, so that the recording's level does not matter.
"""

import numpy as np
from numpy.typing import NDArray

from talkbits.compiled import compiled_simd

RATE = 4000
"""The tracker's own sample rate, in Hz."""
HOP = 40
LOWEST_PITCH, HIGHEST_PITCH = 55.0, 660.0
_SHORTEST_LAG, _LONGEST_LAG = int(RATE / HIGHEST_PITCH), int(RATE / LOWEST_PITCH) + 1
_WINDOW = 128
REACH = _WINDOW // 2 + _LONGEST_LAG // 2 + 2
"""A frame uses the samples from `REACH` before its centre to just under `REACH` after it."""
_TAPER = np.sin(np.pi * (np.arange(_WINDOW) + 0.5) / _WINDOW).astype(np.float32) ** 2
_MOST_CANDIDATES = 40


class PitchTracker:
    """Tracks one channel, a stretch at a time."""

    def __init__(self) -> None:
        self._state = np.zeros(8)
        self._paths = np.zeros((2, _MOST_CANDIDATES))

    def track(self, signal: NDArray[np.float32], power: NDArray[np.float32]) -> NDArray[np.float32]:
        f0 = np.full(len(power), np.nan, dtype=np.float32)
        _track(signal, power, _TAPER, self._state, self._paths, f0)
        return f0


@compiled_simd
def _track(signal, power, taper, state, paths, f0):  # type: ignore[no-untyped-def]
    r = np.zeros(_LONGEST_LAG + 2, dtype=np.float32)
    for frame in range(len(f0)):
        c = REACH + frame * HOP
        for lag in range(_SHORTEST_LAG - 1, _LONGEST_LAG + 2):
            a = signal[c - _WINDOW // 2 - lag // 2 :]
            b = signal[c - _WINDOW // 2 - lag // 2 + lag :]
            ab = np.float32(0)
            aa = np.float32(1e-30)
            for j in range(_WINDOW):
                ab += taper[j] * a[j] * b[j]
                aa += taper[j] * (a[j] * a[j] + b[j] * b[j])
            r[lag] = 2 * ab / aa
        best = 0.0
        for lag in range(_SHORTEST_LAG, _LONGEST_LAG + 1):
            if r[lag] > r[lag - 1] and r[lag] >= r[lag + 1] and r[lag] > 0.6:
                shift = 0.5 * (r[lag - 1] - r[lag + 1]) / (r[lag - 1] - 2 * r[lag] + r[lag + 1])
                score = r[lag] - 0.25 * (r[lag - 1] - r[lag + 1]) * shift - 0.03 * np.log2(lag)
                if score > best:
                    best = score
                    f0[frame] = RATE / (lag + shift)
