"""The parser's settings."""

from dataclasses import dataclass
from math import inf

from talkbits.errors import TalkbitsError
from talkbits.settings import setting


@dataclass(frozen=True)
class SyntaxSettings:
    """The defaults are the project's choices, tuned on GUM's development set."""

    as_written: bool = setting(False, "Keep case, punctuation and fillers, and score words as written.")
    beam: float = setting(12.0, "How widely scoring searches, in nats. Wider is slower and more exact.")
    step_discount: float = setting(0.7, "What is taken off each count of a step in a tree.")
    step_caution: float = setting(3.0, "How much further a context with varied steps backs off.")
    word_discount: float = setting(0.8, "What is taken off each count of a word.")
    word_caution: float = setting(1.5, "How much further a context with varied words backs off.")

    def __post_init__(self) -> None:
        if not self.beam > 0:
            raise TalkbitsError(f"--beam must be above 0, not {self.beam}. Try 8 to 16.")
        for name in ("step", "word"):
            discount, caution = getattr(self, f"{name}_discount"), getattr(self, f"{name}_caution")
            if not 0.01 <= discount <= 1:
                raise TalkbitsError(f"--{name}-discount must be from 0.01 to 1, not {discount}.")
            if not 0 <= caution < inf:
                raise TalkbitsError(f"--{name}-caution must be a number from 0 up, not {caution}.")
