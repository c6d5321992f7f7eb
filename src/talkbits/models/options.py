"""Settings of the n-gram and semantic models, and of the text that they are trained on."""

from dataclasses import dataclass
from typing import Literal

from talkbits.errors import TalkbitsError
from talkbits.settings import setting

HIGHEST_ORDER = 5


@dataclass(frozen=True)
class NgramSettings:
    order: int = setting(3, f"Length of the n-grams, from 1 to {HIGHEST_ORDER}.")
    min_count: int = setting(2, "Words that training saw fewer times are unknown.")

    def __post_init__(self) -> None:
        if not 1 <= self.order <= HIGHEST_ORDER:
            raise TalkbitsError(f"--order must be from 1 to {HIGHEST_ORDER}, not {self.order}.")
        if self.min_count < 1:
            raise TalkbitsError(f"--min-count must be at least 1, not {self.min_count}.")


@dataclass(frozen=True)
class SemanticSettings:
    """The paper gives no values for the last three; they are this project's."""

    composition: Literal["multiply", "add"] = setting("multiply", "How word vectors combine into a history.")
    dimensions: int = setting(2000, "How many of the most frequent words are context words.")
    window: int = setting(5, "Words to each side that count as co-occurring.")
    smoothing: float = setting(200.0, "Counts' worth of the average context added to each word's vector.")

    def __post_init__(self) -> None:
        if self.composition not in ("multiply", "add"):
            raise TalkbitsError(f"--composition must be multiply or add, not {self.composition}.")
        if not (1 <= self.dimensions <= 65_535 and self.window >= 1 and 0 < self.smoothing < float("inf")):
            raise TalkbitsError("--dimensions must be from 1 to 65535, and --window and --smoothing above 0.")


@dataclass(frozen=True)
class SampleSettings:
    sample: float = setting(1.0, "Share of the training or background text to use, drawn by sentence.")
    seed: int = setting(0, "Seed of that sample.")

    def __post_init__(self) -> None:
        if not 0 < self.sample <= 1 or self.seed < 0:
            raise TalkbitsError(
                "--sample must be above 0 and at most 1, such as 0.01, and --seed not negative."
            )
