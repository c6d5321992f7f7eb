"""The ICSI meeting corpus, in NXT: `Words/MEETING.AGENT.words.xml`, `Segments/` and `speakers.xml`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from talkbits.formats.options import ReadOptions
from talkbits.formats.rows import SCOPE, Track, seconds
from talkbits.formats.sources import Source
from talkbits.formats.xml import NITE_ID, read_xml
from talkbits.progress import note
from talkbits.words import FRAGMENT, SEGMENT, SPOKEN

_CLITIC = re.compile(r"(?i)'(s|m|d|re|ve|ll|t)?|n't")


@dataclass
class _Word:
    text: str
    start: float | None
    end: float | None
    fragment: bool
    participant: str | None
    segment: str | None


def parse_icsi(source: Source, options: ReadOptions) -> Iterator[Track]:
    meeting, _, agent = source.filename[: -len(".words.xml")].partition(".")
    words = _joined_words(read_xml(source), _segment_starts(source), source)
    languages = _native_languages(source)
    for participant, run in groupby(words, lambda word: word.participant):
        own = list(run)
        if participant is None:
            note(f"{meeting}: ICSI's Segments folder was not found, so speakers are named by their channel.")
        yield Track(
            {
                "word": [word.text for word in own],
                "start": [word.start for word in own],
                "end": [word.end for word in own],
                FRAGMENT: [word.fragment for word in own],
                SEGMENT: [word.segment for word in own],
            },
            {
                "recording": meeting,
                "speaker": participant or agent,
                "native_language": languages.get(participant or ""),
                SCOPE: "corpus" if participant else "recording",
                SPOKEN: True,
            },
        )


def companions(source: Source) -> list[Source]:
    """The file's segments and the corpus's list of speakers, if they are at hand."""
    return [file for file in (_segments_file(source), _speakers_file(source)) if file]


def _segments_file(source: Source) -> Source | None:
    name = source.filename[: -len("words.xml")] + "segs.xml"
    return source.beside(f"../Segments/{name}", name)


def _speakers_file(source: Source) -> Source | None:
    return source.beside("../speakers.xml", "speakers.xml")


def _joined_words(root: Any, starts: dict[str, str], source: Source) -> list[_Word]:
    """Words, with the pieces of `that` + `'s` and `forty` + `-` + `four` put together again."""
    words: list[_Word] = []
    participant, segment, after_hyphen = next(iter(starts.values()), None), None, False
    for element in root:
        if (name := element.get(NITE_ID)) in starts:
            participant, segment, after_hyphen = starts[name], name, False
        if element.tag != "w":
            continue
        text, sort = element.text or "", element.get("c")
        start, end = (seconds(element.get(time), source, name) for time in ("starttime", "endtime"))
        last = words[-1] if words and words[-1].segment == segment else None
        attaches = after_hyphen or sort in ("APOSS", "HYPH") or (sort == "W" and _CLITIC.fullmatch(text))
        if last and attaches and any(map(str.isalnum, last.text)) and sort not in (".", "CM", "SYM"):
            last.text += text
            last.end = last.end if end is None else end
            last.fragment |= sort == "TRUNCW"
            after_hyphen = sort == "HYPH"
        elif text.strip("@"):  # `@` stands for speech that was not understood.
            words.append(_Word(text, start, end, sort == "TRUNCW", participant, segment))
            after_hyphen = False
    return words


def _segment_starts(source: Source) -> dict[str, str]:
    """The participant of each segment, by the id of its first element."""
    file = _segments_file(source)
    return {
        first[1]: segment.get("participant")
        for segment in (read_xml(file).iter("segment") if file else [])
        if len(segment) and (first := re.search(r"#id\((.*?)\)", segment[0].get("href", "")))
    }


def _native_languages(source: Source) -> dict[str, str]:
    """The second letter of a speaker's tag is `e` for a native speaker of English."""
    file = _speakers_file(source)
    return {
        tag: "English" if tag[1:2] == "e" else speaker.findtext("language/native/language")
        for speaker in (read_xml(file).iter("speaker") if file else [])
        if (tag := speaker.get("tag"))
    }
