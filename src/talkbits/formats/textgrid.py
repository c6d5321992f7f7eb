"""Praat's TextGrid. Both text layouts are one stream of numbers and quoted strings, with declared counts."""

import re
from collections.abc import Iterator

from talkbits.errors import TalkbitsError
from talkbits.formats.options import ReadOptions
from talkbits.formats.rows import Track, seconds
from talkbits.formats.sources import Source
from talkbits.formats.tiers import Tier, word_tracks

# Skip white space, comments and words such as `xmin =` or `[1]:`; take a string, a number or a flag.
_VALUE = re.compile(
    r"""(?:[\s=]++|![^\n]*+|[^\s"\d+\-.<=][^\s="]*+)*+("[^"]*+(?:""[^"]*+)*+"|"|[^\s"]++|\Z)"""
)


def parse_textgrid(source: Source, options: ReadOptions) -> list[Track]:
    return word_tracks(read_tiers(source), options.tier, source)


def read_tiers(source: Source) -> list[Tier]:
    """Every tier. One of points comes without its labels."""
    if source.head(12) == "ooBinaryFile":
        raise TalkbitsError(f"{source.name}: is a binary TextGrid. In Praat, choose Save as text file.")
    values = _Values(source)
    heading = values.take(2, "the heading")
    if not (heading[0].startswith('"ooTextFile') and heading[1].startswith('"TextGrid')):
        raise TalkbitsError(
            f"{source.name}: does not begin as a TextGrid. In Praat, choose Save as text file."
        )
    has_tiers = values.take(3, "the heading")[2] == "<exists>"
    tiers = [_tier(values, number + 1) for number in range(values.count("the heading") if has_tiers else 0)]
    if values.remain():
        raise values.damaged("after its last tier", "holds more than its counts declare")
    return tiers


class _Values:
    def __init__(self, source: Source) -> None:
        self.source, self.taken = source, 0
        self.values: list[str] = _VALUE.findall(source.read_text())
        while self.values and not self.values[-1]:
            self.values.pop()

    def remain(self) -> bool:
        return self.taken < len(self.values)

    def take(self, count: int, place: str) -> list[str]:
        values = self.values[self.taken : self.taken + count]
        self.taken += count
        if len(values) < count or '"' in values:
            raise self.damaged(f"in {place}", "ends early")
        return values

    def count(self, place: str) -> int:
        (value,) = self.take(1, place)
        if not re.fullmatch("[0-9]{1,12}", value):
            raise self.damaged(f"in {place}", f"has {value[:40]} where a count belongs")
        return int(value)

    def strings(self, values: list[str], place: str) -> list[str]:
        if stray := next((value for value in values if value[0] != '"'), None):
            raise self.damaged(f"in {place}", f"has {stray[:40]} where a quoted text belongs")
        return [value[1:-1].replace('""', '"') for value in values]

    def damaged(self, place: str, problem: str) -> TalkbitsError:
        return TalkbitsError(
            f"{self.source.name}: {problem}, {place}. It was cut short or edited wrongly; copy it again, or "
            "save it from Praat."
        )


def _tier(values: _Values, number: int) -> Tier:
    sort, name = values.strings(values.take(4, f"tier {number}")[:2], f"tier {number}")
    place = f"tier {number} ({name[:40]!r})"
    count = values.count(place)
    if sort == "TextTier":
        values.strings(values.take(2 * count, place)[1::2], place)
        return Tier(name, [], [], [])
    if sort != "IntervalTier":
        raise values.damaged(f"in {place}", f"has the unknown tier class {sort[:40]!r}")
    cells = values.take(3 * count, place)
    labels = values.strings(cells[2::3], place)
    starts, ends = ([seconds(time, values.source, place) for time in cells[side::3]] for side in (0, 1))
    return Tier(name, labels, starts, ends)


def textgrid_text(tiers: list[Tier]) -> str:
    """The long layout, from tiers whose intervals are in order and do not overlap."""
    first = min([0.0, *(tier.starts[0] or 0 for tier in tiers if tier.labels)])
    last = max([first + 0.001, *(tier.ends[-1] or 0 for tier in tiers if tier.labels)])
    lines = [
        'File type = "ooTextFile"\nObject class = "TextGrid"\n',
        f"xmin = {_number(first)} \nxmax = {_number(last)} \ntiers? <exists> \nsize = {len(tiers)} \nitem []: ",
    ]
    for number, tier in enumerate(tiers, 1):
        intervals = list(_with_gaps(tier, first, last))
        lines.append(
            f'    item [{number}]:\n        class = "IntervalTier" \n        name = {_quoted(tier.name)} \n'
            f"        xmin = {_number(first)} \n        xmax = {_number(last)} \n"
            f"        intervals: size = {len(intervals)} "
        )
        lines += [
            f"        intervals [{index}]:\n            xmin = {_number(start)} \n"
            f"            xmax = {_number(end)} \n            text = {_quoted(label)} "
            for index, (start, end, label) in enumerate(intervals, 1)
        ]
    return "\n".join(lines) + "\n"


def _with_gaps(tier: Tier, time: float, last: float) -> Iterator[tuple[float, float, str]]:
    for start, end, label in zip(tier.starts, tier.ends, tier.labels, strict=True):
        if start is not None and end is not None and label:
            if start > time:
                yield time, start, ""
            yield start, end, label
            time = end
    if time < last:
        yield time, last, ""


def _number(time: float) -> str:
    # Some other programs cannot read an exponent.
    return text if "e" not in (text := repr(time)) else f"{time:.20f}"


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
