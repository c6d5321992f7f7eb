"""The Buckeye corpus's `.words` files: after a `#` line, each line gives the time at which its label ends."""

import re
from collections.abc import Iterator

from talkbits.errors import TalkbitsError
from talkbits.formats.options import ReadOptions
from talkbits.formats.rows import SCOPE, Track, seconds, stem
from talkbits.formats.sources import Source
from talkbits.words import FRAGMENT, SPOKEN

_ENTRY = re.compile(r"\s*(\S+)\s+-?\d+(?:\s+(.*))?")
# A word said while laughing, through noise, drawn out, hesitantly or wrongly; or broken off.
_TAGGED_WORD = re.compile(r"<(LAUGH|NOISE|VOCNOISE|EXT|HES|ERROR|CUTOFF)-([^=>]+)(?:=[^>]*)?>", re.IGNORECASE)


def parse_buckeye(source: Source, options: ReadOptions) -> Iterator[Track]:
    lines = source.read_text().split("\n")
    header = next((number for number, line in enumerate(lines, 1) if line.strip() == "#"), None)
    if header is None:
        raise TalkbitsError(f"{source.name}: is not a Buckeye file, as no line with a lone # ends a header.")
    rows: list[tuple[str, float | None, float | None, bool, str | None, str | None, str | None]] = []
    start: float | None = 0.0
    labels = []
    for number, line in enumerate(lines[header:], header + 1):
        if not line.strip():
            continue
        if not (entry := _ENTRY.fullmatch(line)):
            raise TalkbitsError(
                f"{source.name}, line {number}: expected a time, a colour number and a label, but found "
                f"{line[:80]!r}. Mend the line, or copy the file again if it was cut short."
            )
        end = seconds(entry[1], source, f"line {number}")
        label, *details = (part.strip() for part in (entry[2] or "").split(";"))
        labels.append(label)
        citation, spoken, tag = details if len(details) == 3 else (None, None, None)
        if tagged := _TAGGED_WORD.fullmatch(label):
            parts, broken = tagged[2].split("_"), tagged[1].upper() == "CUTOFF"
            rows += [
                (
                    part,
                    start if index == 0 else None,
                    end if index == len(parts) - 1 else None,
                    broken,
                    None,
                    None,
                    None,
                )
                for index, part in enumerate(parts)
            ]
        elif label and label[0] not in "<{":
            rows.append((label, start, end, False, citation, spoken, tag))
        start = end
    if "{B_TRANS}" in labels and "{E_TRANS}" not in labels and lines[-1].strip():
        raise TalkbitsError(
            f"{source.name}: ends within a line, before {{E_TRANS}}. It was cut short; copy it again."
        )
    if rows:
        names = ["word", "start", "end", FRAGMENT, "citation_phones", "spoken_phones", "part_of_speech"]
        talker = re.fullmatch(r"(s\d\d)\d\d[a-z]", stem(source))
        yield Track(
            dict(zip(names, zip(*rows, strict=True), strict=True)),
            {"speaker": talker and talker[1], SCOPE: "corpus", SPOKEN: True},
        )
