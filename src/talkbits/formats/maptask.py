"""The HCRC Map Task corpus's timed units: `DIALOGUE.g.timed-units.xml` for the giver, `f` for the follower."""

from collections.abc import Iterator

from talkbits.formats.options import ReadOptions
from talkbits.formats.rows import SCOPE, Track, seconds
from talkbits.formats.sources import Source
from talkbits.formats.xml import read_xml
from talkbits.words import SPOKEN

_ROLES = {"g": "giver", "f": "follower"}


def parse_maptask(source: Source, options: ReadOptions) -> Iterator[Track]:
    dialogue, _, side = source.filename[: -len(".timed-units.xml")].partition(".")
    words: list[str] = []
    starts: list[float | None] = []
    ends: list[float | None] = []
    for unit in read_xml(source).iter("tu"):
        # Of several words in one unit, only the outer boundaries are known.
        if parts := (unit.text or "").replace('"', "").split():
            start, end = (
                seconds(unit.get(time), source, f"line {unit.sourceline}") for time in ("start", "end")
            )
            words += parts
            starts += [start] + [None] * (len(parts) - 1)
            ends += [None] * (len(parts) - 1) + [end]
    yield Track(
        {"word": words, "start": starts, "end": ends},
        {
            "recording": dialogue,
            "speaker": side or None,
            "role": _ROLES.get(side),
            SCOPE: "recording",
            SPOKEN: True,
        },
    )
