"""Settings of the anomaly study."""

from dataclasses import dataclass

from talkbits.errors import TalkbitsError
from talkbits.models.prosody.settings import Method, ProsodySettings
from talkbits.settings import setting

_MOST_CASES = 2000


@dataclass(frozen=True)
class AnomalySettings:
    top: int = setting(60, "How many of the lowest ratios the anomaly browser shows.")
    clips: bool = setting(True, "Embed a clip of each anomaly. --no-clips leaves all voices out.")
    anomaly_share: float = setting(
        0.002, "The share of scored words, lowest ratios first, that are anomalies."
    )
    prosody_method: Method = setting("learned", "learned: a small network. ward: the paper's counts.")
    prosody_vocabulary: int = setting(5000, "The most words that the prosody model knows.")
    prosody_folds: int = setting(4, "Folds are merged to at most this many for the prosody model.")

    def __post_init__(self) -> None:
        if not 0 <= self.top <= _MOST_CASES:
            raise TalkbitsError(
                f"--top must be from 0 to {_MOST_CASES:,}, not {self.top}. The word table holds every ratio."
            )
        if not 0 < self.anomaly_share <= 0.5:
            raise TalkbitsError(f"--anomaly-share must be above 0 and at most 0.5, not {self.anomaly_share}.")
        if self.prosody_folds < 2:
            raise TalkbitsError(f"--prosody-folds must be at least 2, not {self.prosody_folds}.")
        self.of_model()

    def of_model(self) -> ProsodySettings:
        return ProsodySettings(self.prosody_method, self.prosody_vocabulary)
