"""Settings of the prosody models."""

from dataclasses import dataclass
from typing import Literal, get_args

from talkbits.errors import TalkbitsError
from talkbits.settings import setting

Method = Literal["learned", "ward"]


@dataclass(frozen=True)
class ProsodySettings:
    method: Method = setting("learned", "learned: a small network. ward: the paper's counts by bucket.")
    vocabulary_size: int = setting(5000, "The most words to know. A word must also occur twice.")
    utterance_pause: float = setting(1.2, "Seconds of a speaker's silence that end an utterance.")
    passes: float | None = setting(
        None, "learned: passes over the training words. Default: 5, and down to 2 past 700,000 words."
    )
    seed: int = setting(0, "learned: seed of the first weights and of the order of training.")
    weight: float = setting(0.3, "ward: the exponent of each feature's factor.")
    least_expected: float = setting(5.0, "ward: a word expected fewer times in a bucket has no factor there.")
    rate_margin: float = setting(0.11, "ward: a word is fast or slow past this share of its mean duration.")
    time_step: float = setting(0.5, "ward: seconds in a bucket of time. The first is cut into five.")
    longest_time: float = setting(9.5, "ward: all times from this many seconds on share a bucket.")
    volume_classes: int = setting(4, "ward: buckets of volume.")
    pitch_classes: int = setting(3, "ward: buckets of pitch height, and of pitch range.")

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise TalkbitsError(f"The prosody method is learned or ward, not {self.method}.")
        for name, (low, high) in _RANGES.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise TalkbitsError(f"{name} must be from {low:,} to {high:,}, not {value}.")


_RANGES = {
    "vocabulary_size": (1, 200_000),
    "utterance_pause": (0.01, 60),
    "passes": (0.1, 100),
    "seed": (0, 2**32),
    "weight": (0, 2),
    "least_expected": (1, 1_000_000),
    "rate_margin": (0.01, 0.9),
    "time_step": (0.1, 10),
    "longest_time": (1, 60),
    "volume_classes": (2, 20),
    "pitch_classes": (2, 20),
}
