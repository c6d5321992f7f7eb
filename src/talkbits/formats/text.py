"""Text to train on: a sentence a line, running prose, or Gigaword's SGML. All become a sentence a line."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Literal

import numpy as np
import polars as pl

from talkbits.errors import TalkbitsError

Layout = Literal["sentences", "paragraphs", "wrapped", "gigaword"]

_CHARACTERS_AT_ONCE = 6_000_000
_LONGEST_LINE = 200_000_000
_CHARACTERS_TO_JUDGE = 300_000
_WIDEST_WRAPPED_LINE = 125

_CLOSERS = r"""["'”’»)\]]*"""
_SENTENCE_END = rf"[.?!…]{_CLOSERS}"
_NO_SENTENCE_END = (
    r"\b((?i:mrs?|ms|dr|prof|st|mt|jr|sr|vs|inc|co|corp|ltd|gen|gov|sen|rep|rev|col|lt|sgt|capt|approx|vol|fig"
    r"|jan|feb|aug|sept|oct|nov|dec|e\.g|i\.e)|[A-HJ-Z]|No|[A-Za-z]\.[A-Za-z])\. "
)
_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'"}


@dataclass(frozen=True)
class Passage:
    """A stretch of a file that ends where a sentence does."""

    text: str
    layout: Layout

    def sentences(self, *, sample: float = 1.0, seed: int = 0) -> str:
        """A sentence a line, each kept with probability `sample`."""
        text = self.text if self.layout == "sentences" else _split_prose(self.text, self.layout)
        if sample == 1:
            return text
        lines = pl.Series([text]).str.split("\n").explode()
        # Seeded by content, so that the names and order of files do not change the draw.
        draw = np.random.default_rng([seed, zlib.crc32(text.encode())]).random(len(lines))
        return "\n".join(lines.filter(draw < sample))


def is_gigaword(beginning: str) -> bool:
    return re.match(r'\s*<DOC id="', beginning) is not None


def passages(stream: IO[str], name: str) -> Iterator[Passage]:
    """Cut a file into passages of a few megabytes. Its layout is judged from its beginning."""
    text = stream.read(_CHARACTERS_AT_ONCE)
    layout = _layout(text[:_CHARACTERS_TO_JUDGE])
    boundary = {"gigaword": "</DOC>", "wrapped": "\n\n"}.get(layout, "\n")
    while more := stream.read(_CHARACTERS_AT_ONCE):
        cut = text.rfind(boundary if layout != "wrapped" or boundary in text else "\n")
        if cut >= 0:
            cut += len(boundary) if layout == "gigaword" else 1
            yield Passage(text[:cut], layout)
        elif len(text) > _LONGEST_LINE:
            raise TalkbitsError(
                f"{name}: has a line of over {_LONGEST_LINE:,} characters. Break it into lines."
            )
        text = text[max(cut, 0) :] + more
    if layout == "gigaword" and not text.rstrip().endswith(boundary):
        raise TalkbitsError(f"{name}: ends inside a <DOC>, so it was cut short. Copy it again.")
    yield Passage(text, layout)


def _layout(beginning: str) -> Layout:
    if is_gigaword(beginning):
        return "gigaword"
    lines = pl.Series([beginning]).str.split("\n").explode().str.strip_chars()
    lines = lines.filter(lines != "")
    line_ends = lines.str.contains(_SENTENCE_END + "$").sum()
    inner_ends = _split_prose(beginning, "paragraphs").count("\n") - beginning.count("\n")
    if inner_ends > len(lines) / 20 and line_ends < len(lines) * 2 / 3:
        typical, widest = np.quantile(lines.str.len_chars(), [0.5, 0.95])
        if 0.75 * widest <= typical and widest <= _WIDEST_WRAPPED_LINE:
            return "wrapped"
    return "paragraphs" if inner_ends > len(lines) / 5 else "sentences"


def _split_prose(text: str, layout: Layout) -> str:
    prose = pl.Series([text])
    if layout == "gigaword":
        # The other types of document are lists, tables and notes to editors.
        stories = prose.str.extract_all(r'(?s)<DOC [^>]*type="story".*?</DOC>').explode()
        prose = (
            stories.str.extract(r"(?s)<TEXT>(.*)</TEXT>").str.replace_all("</?P>", "\n\n").str.join("\n\n")
        )
        prose = prose.str.replace_many(_ENTITIES, ascii_case_insensitive=True)
    if layout != "paragraphs":
        prose = prose.str.replace_all(r"\s*\n\s*\n\s*", "\r").str.replace_many({"\n": " ", "\r": "\n"})
    opener = r"""["'“‘«(\[`]*[\p{Lu}\p{Lo}\d]""" if prose.str.contains(r"\p{Lu}").item() else r"\S"
    # Tokens lose a final full stop anyway, so an abbreviation can do without its own.
    prose = prose.str.replace_all(_NO_SENTENCE_END, "${1} ")
    split: str = prose.str.replace_all(rf"({_SENTENCE_END})[^\S\n]+({opener})", "${1}\n${2}").item()
    return split
