"""Settings of the duration study."""

from dataclasses import dataclass

from talkbits.errors import TalkbitsError
from talkbits.settings import setting


@dataclass(frozen=True)
class DurationSettings:
    response: str = setting(
        "duration", "The column to explain, such as pitch or a reading time.", metavar="COLUMN"
    )
    by: str | None = setting(None, "Repeat the study for each value of this column.", metavar="COLUMN")
    control: list[str] | None = setting(
        None, "A numeric column to control for too. Repeatable.", metavar="COLUMN"
    )
    expected_duration: str = setting("regression", "regression, flite, or a column of your own in seconds.")
    longest_duration: float = setting(2.0, "Words longer than this many seconds are left out.")
    rate_window: int = setting(3, "Words to each side that give the local speech rate.")
    robustness: bool = setting(True, "Also fit other specifications, and test on held-out speakers.")

    def __post_init__(self) -> None:
        given: object = self.control
        if isinstance(given, str):
            object.__setattr__(self, "control", [given])
        if not (self.longest_duration > 0 and self.rate_window >= 1):
            raise TalkbitsError("--longest-duration and --rate-window must be above 0.")
