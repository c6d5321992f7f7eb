"""Settings of the acoustic features."""

from dataclasses import dataclass

from talkbits.errors import TalkbitsError
from talkbits.settings import setting


@dataclass(frozen=True)
class AcousticSettings:
    """The project's choices, where Ward, Vega and Novick give no number."""

    low_pitch_percentile: float = setting(26.0, "Pitch is low below this percentile of the speaker's own.")
    low_pitch_seconds: float = setting(0.11, "The shortest low-pitch region.")
    least_voiced_frames: int = setting(
        3, "Voiced frames needed for a pitch height; a range needs twice that."
    )

    def __post_init__(self) -> None:
        if not 0 < self.low_pitch_percentile < 100:
            raise TalkbitsError(f"low_pitch_percentile is {self.low_pitch_percentile}. Choose 0 to 100.")
        if not 0.01 <= self.low_pitch_seconds <= 10:
            raise TalkbitsError(f"low_pitch_seconds is {self.low_pitch_seconds}. Choose 0.01 to 10.")
        if self.least_voiced_frames < 1:
            raise TalkbitsError(f"least_voiced_frames is {self.least_voiced_frames}. Choose 1 or more.")
