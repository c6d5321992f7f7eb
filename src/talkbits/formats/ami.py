"""The AMI corpus's manual annotations, in NXT: `words/MEETING.AGENT.words.xml` and `corpusResources/`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.formats.options import ReadOptions
from talkbits.formats.rows import SCOPE, SOURCE, repeated_indices, seconds, split_lines
from talkbits.formats.sources import Source
from talkbits.formats.xml import NITE_ID, parse_xml, read_xml
from talkbits.progress import note
from talkbits.words import FRAGMENT, ORDER, SPOKEN

Speakers = dict[tuple[str, str], tuple[str, int | None, str | None]]
"""Name, channel and native language, by meeting and agent."""

_ELEMENT = {"word": pl.String(), "start": pl.Float64(), "end": pl.Float64(), FRAGMENT: pl.Boolean()}
_SPEAKER = {
    "recording": pl.String(),
    "speaker": pl.String(),
    "channel": pl.Int64(),
    "native_language": pl.String(),
    SCOPE: pl.String(),
}
_OPENING = re.compile(rb"<\?xml [^<>]*\?>\s*<nite:root [^<>]*[^/]>\r?\n")
_CLOSING = b"</nite:root>"
_SOUND_OR_MARK = r'^ *<(vocalsound|disfmarker|gap)( [a-z:]+="[^"<&]*")*/>$'
# Each character has only one reading here, which makes the pattern twice as quick.
_TIME = r"([0-9]+(?:\.[0-9]*)?)"
_TIMED_WORD = rf'^ *<w nite:id="[A-Za-z0-9._]*" starttime="{_TIME}" endtime="{_TIME}"([ -~]*)$'


def read_ami(sources: Sequence[Source], options: ReadOptions) -> Iterator[pl.DataFrame]:
    rows = _rows_by_line(sources)
    if rows is None:
        rows = pl.concat(
            _elements(read_xml(source), source).with_columns(pl.lit(index, pl.UInt32).alias(SOURCE))
            for index, source in enumerate(sources)
        )
    rows = rows.filter(pl.col("word").is_not_null())
    folders = {source.path.parent: source for source in sources}
    listed = {folder: _listed_speakers(source) for folder, source in folders.items()}
    owners = [_speaker(source, listed[source.path.parent]) for source in sources]
    speakers = pl.DataFrame(owners, _SPEAKER, orient="row")[rows[SOURCE]]
    if (unlisted := speakers.filter(pl.col(SCOPE) == "recording")).height:
        note(
            f"AMI's corpusResources/meetings.xml does not name every speaker of {unlisted['recording'][0]} "
            "or was not found, so those speakers count as new people in each meeting."
        )
    yield rows.hstack(speakers).with_columns(
        pl.int_range(pl.len()).alias(ORDER),
        pl.lit(True).alias(SPOKEN),
        kind=_kind_of_spelled(),
        word=_unspelled(),
    )


def companions(source: Source) -> list[Source]:
    """The corpus's lists of meetings and participants, if they are at hand."""
    found = (
        source.beside(f"../corpusResources/{name}", name) for name in ("meetings.xml", "participants.xml")
    )
    return [file for file in found if file]


def _unspelled() -> pl.Expr:
    return pl.col("word").str.replace_all("_", "", literal=True)


def _kind_of_spelled() -> pl.Expr:
    # `U_S_` and `I_T_` are not the pronouns that their tokens look like.
    return pl.when(pl.col("word").str.contains("_", literal=True)).then(pl.lit("content"))


def _elements(root: Any, source: Source) -> pl.DataFrame:
    """A row for each child, null unless it is a word. A `transformerror` holds part of a noise's name."""
    rows = [
        (
            element.text or "",
            seconds(element.get("starttime"), source, f"line {element.sourceline}"),
            seconds(element.get("endtime"), source, f"line {element.sourceline}"),
            element.get("trunc") == "true",
        )
        if element.tag == "w"
        else (None,) * len(_ELEMENT)
        for element in root
    ]
    return pl.DataFrame(rows, _ELEMENT, orient="row")


def _rows_by_line(sources: Sequence[Source]) -> pl.DataFrame | None:
    """The same rows as from parsing each file, or None unless the files are laid out as published.

    They have an element a line. Without their id and times, few lines differ, and each is parsed only once.
    """
    bodies = []
    for source in sources:
        content = source.read_bytes()
        opening, closing = _OPENING.match(content), content.rfind(_CLOSING)
        if opening and content.isascii() and content[closing - 1 :].rstrip() == b"\n" + _CLOSING:
            bodies.append(content[opening.end() : closing])
        elif len(read_xml(source)):
            return None
        else:
            bodies.append(b"")
    lines = split_lines(b"".join(bodies))
    start, end, rest = lines.str.extract_groups(_TIMED_WORD).struct.unnest()
    others = rest.is_null().arg_true()
    shapes = rest.scatter(others, lines[others].str.replace(_SOUND_OR_MARK, "<gap/>"))
    distinct = shapes.unique()
    elements = pl.select(
        pl.when(distinct.str.contains("^ *<")).then(distinct).otherwise("<w" + distinct)
    ).to_series()
    if not elements.str.contains(r"^ *<\w[^<>]*(/>|>[^<>]*</w>) *$").all():
        return None
    document = f'<root xmlns:nite="http://nite.sourceforge.net/">{"".join(elements)}</root>'
    try:
        parsed = _elements(parse_xml(document.encode(), ""), sources[0])
    except TalkbitsError:
        return None
    return parsed[shapes.cast(pl.Enum(distinct)).to_physical()].with_columns(
        repeated_indices([body.count(b"\n") for body in bodies]).alias(SOURCE),
        start=pl.coalesce(start.cast(pl.Float64), "start"),
        end=pl.coalesce(end.cast(pl.Float64), "end"),
    )


def _speaker(source: Source, speakers: Speakers) -> tuple[str, str, int | None, str | None, str]:
    meeting, _, agent = source.filename[: -len(".words.xml")].partition(".")
    if listed := speakers.get((meeting, agent)):
        return meeting, *listed, "corpus"
    return meeting, agent or meeting, None, None, "recording"


def _listed_speakers(source: Source) -> Speakers:
    roots = [read_xml(file) for file in companions(source)]
    languages = {
        person.get(NITE_ID): person.get("native_language") or None
        for root in roots
        for person in root.iter("participant")
    }
    return {
        (speaker.getparent().get("observation"), speaker.get("nxt_agent")): (
            name,
            int(channel) if (channel := speaker.get("channel", "")).isdecimal() else None,
            languages.get(name),
        )
        for root in roots
        for speaker in root.iter("speaker")
        if (name := speaker.get("global_name"))
    }
