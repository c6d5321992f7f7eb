"""Telling a channel's own voice from one that has leaked into it."""

import numpy as np
from numpy.typing import NDArray

from talkbits.audio.tracking import Track

_SAME_PITCH = 0.06
"""Octaves, about 4%."""
_LONGEST_DELAY = 2
"""Frames by which a leak may trail its source: a large room, or a short echo on the line."""
_CLEARLY_LOUDER = 1.0
"""Decibels. Two copies of one channel both keep their pitch."""


def leaked_pitch(track: Track, source: Track, *, balance: float = 0.0) -> NDArray[np.bool_]:
    """The frames of `track` whose pitch is also heard, louder, in `source`. Uses no later frame.

    `balance` is the number of decibels by which `source` is recorded louder.
    """
    shared = min(len(track.f0), len(source.f0))
    leaked = np.zeros(len(track.f0), dtype=np.bool_)
    threshold = track.frame_power() * np.float32(10 ** ((balance + _CLEARLY_LOUDER) / 10))
    source_power, own, other = source.frame_power(), np.log2(track.f0), np.log2(source.f0)
    # Measured against the source's louder moment alone, a fading voice would leak into its own copy.
    louder = source_power[:shared] > threshold[:shared]
    for delay in range(min(_LONGEST_DELAY + 1, shared)):
        octaves = own[delay:shared] - other[: shared - delay]
        # A faint copy is often tracked an octave off.
        same = (np.abs(octaves - np.round(octaves)) < _SAME_PITCH) & (np.abs(octaves) < 1.5)
        faint = source_power[: shared - delay] > 10 * threshold[delay:shared]
        leaked[delay:shared] |= same & ((louder[delay:] & (np.abs(octaves) < 0.5)) | faint)
    return leaked
