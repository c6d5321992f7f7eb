"""The settings of reading, which every command that takes a corpus shares."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from talkbits.errors import TalkbitsError
from talkbits.settings import setting

if TYPE_CHECKING:
    from talkbits.lexicon import Lexicon

UNITS_PER_SECOND = {"s": 1, "seconds": 1, "ms": 1000, "milliseconds": 1000}
_FILES = ("speakers", "function_words", "fillers")


@dataclass(frozen=True)
class ReadOptions:
    tier: list[str] | None = setting(
        None,
        "A TextGrid or ELAN tier that holds words: a name, a pattern or a number. Repeatable.",
        metavar="NAME",
    )
    columns: list[str] | None = setting(
        None, "Your names for a table's columns, as in word=Wort,start=onset.", metavar="NAME=YOURS"
    )
    sheet: str | None = setting(None, "The sheet to read from a workbook.", metavar="NAME")
    time_unit: str = setting("s", "The unit of the times in tables, CTM and JSON.", metavar="s|ms")
    speakers: Path | None = setting(None, "A table of facts about the speakers, to join.", metavar="FILE")
    speaker_scope: str | None = setting(
        None, "Where one speaker label means one person.", metavar="recording|corpus"
    )
    skip_bad: bool = setting(False, "Go on past transcripts that cannot be read, and list them.")
    function_words: Path | None = setting(
        None, "The language's function words, if not English.", metavar="FILE"
    )
    fillers: Path | None = setting(None, "The language's fillers, such as uh and um.", metavar="FILE")
    sentence_pause: float = setting(
        1.2, "The silence that ends a sentence where there is no punctuation.", metavar="SECONDS"
    )
    trailing_pause: float = setting(
        2.0, "The silence that ends an unfinished sentence in a punctuated transcript.", metavar="SECONDS"
    )

    def __post_init__(self) -> None:
        # Python callers may give one string for a list, and a mapping for the columns.
        for name in ("tier", "columns"):
            given = getattr(self, name)
            if isinstance(given, dict):
                given = [f"{ours}={theirs}" for ours, theirs in given.items()]
            listed = [given] if isinstance(given, str | int) else given or []
            object.__setattr__(self, name, [str(item) for item in listed] or None)
        for name in _FILES:
            if not isinstance(given := getattr(self, name), str | PathLike | None):
                raise TalkbitsError(f"{name} takes the path of a file, not a {type(given).__name__}.")
            object.__setattr__(self, name, Path(given).expanduser() if given else None)
        if self.time_unit not in UNITS_PER_SECOND:
            raise TalkbitsError(f"--time-unit is s or ms, not {self.time_unit!r}.")
        if self.speaker_scope not in (None, "recording", "corpus"):
            raise TalkbitsError(f"--speaker-scope is recording or corpus, not {self.speaker_scope!r}.")
        if not (self.sentence_pause > 0 and self.trailing_pause > 0):
            raise TalkbitsError("--sentence-pause and --trailing-pause must be above 0 seconds.")
        self.column_pairs()

    def lexicon(self) -> "Lexicon":
        """The function words and fillers in force."""
        from talkbits.lexicon import load_lexicon

        return load_lexicon(self.function_words, self.fillers)

    def column_pairs(self) -> list[tuple[str, str]]:
        """Both sides of each `--columns` entry."""
        pairs = []
        for entry in ",".join(self.columns).split(",") if self.columns else []:
            ours, _, theirs = (side.strip() for side in entry.partition("="))
            if not ours or not theirs:
                raise TalkbitsError(f"--columns takes pairs such as word=Wort,start=onset, not {entry!r}.")
            pairs.append((ours, theirs))
        return pairs

    def side_files(self) -> list[Path]:
        """The files that these settings name."""
        return [path for name in _FILES if (path := getattr(self, name))]
