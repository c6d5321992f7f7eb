"""The prosodic context of each word: what timing gives, and with audio what was heard."""

from dataclasses import dataclass

import polars as pl

from talkbits.features.acoustic import Scales, acoustic_features
from talkbits.features.acoustic_settings import AcousticSettings
from talkbits.features.audio_files import Audio
from talkbits.features.timing import timing_features
from talkbits.words import DEFAULT_PAUSE

LENGTHENING = "lengthening_before"
"""The previous word's duration over its mean. A model adds this column, from the means of its training."""


@dataclass(frozen=True)
class Feature:
    """One aspect of the context. The learned model sees several measures of each."""

    label: str
    column: str
    """The paper's measure of it."""
    needs_audio: bool = False
    is_local: bool = False
    """Whether it is measured just before the word, and so says nothing at the start of an utterance."""


WARD_FEATURES = {
    "speaking_rate": Feature("speaking rate", LENGTHENING, is_local=True),
    "volume": Feature("volume", "volume_before", needs_audio=True, is_local=True),
    "pitch_height": Feature("pitch height", "pitch_height_before", needs_audio=True, is_local=True),
    "pitch_range": Feature("pitch range", "pitch_range_before", needs_audio=True, is_local=True),
    "time_into_utterance": Feature("time into utterance", "time_into_utterance"),
    "time_since_other": Feature("time since the other spoke", "time_since_other"),
    "own_low_pitch": Feature("time since own low pitch", "time_since_low_pitch", needs_audio=True),
    "other_low_pitch": Feature(
        "time since the other's low pitch", "time_since_other_low_pitch", needs_audio=True
    ),
}
FEATURES = WARD_FEATURES | {"pause": Feature("pauses", "pause_1")}

_DEFAULTS = AcousticSettings()


def prosodic_context(
    words: pl.DataFrame,
    audio: Audio | None = None,
    *,
    pause: float = DEFAULT_PAUSE,
    acoustic: AcousticSettings = _DEFAULTS,
    scales: Scales | None = None,
) -> pl.DataFrame:
    """The columns of `timing_features` and, if any recording has audio, those of `acoustic_features`."""
    timing = timing_features(words, pause)
    return (
        timing.hstack(acoustic_features(words, audio, scales=scales, settings=acoustic)) if audio else timing
    )
