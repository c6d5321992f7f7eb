"""Settings that the studies share."""

from dataclasses import dataclass
from typing import Literal

from talkbits.errors import TalkbitsError
from talkbits.settings import setting


@dataclass(frozen=True)
class AnalysisSettings:
    only: Literal["durations", "anomalies"] | None = setting(None, "Run one of the two studies.")
    folds: int = setting(10, "Folds to hold data out in.")

    def __post_init__(self) -> None:
        if self.only not in (None, "durations", "anomalies"):
            raise TalkbitsError(f"--only is durations or anomalies, not {self.only}.")
        if not 2 <= self.folds <= 100:
            raise TalkbitsError(f"--folds must be from 2 to 100, not {self.folds}.")
