"""ISIP's word times for Switchboard: `sw2005A-ms98-a-word.text`, an utterance id, two times and a word a line."""

from collections.abc import Iterator, Sequence

import polars as pl

from talkbits.formats.options import ReadOptions
from talkbits.formats.rows import SCOPE, SOURCE, numbered_lines, refuse_lines
from talkbits.formats.sources import Source
from talkbits.words import FRAGMENT, SPOKEN

_LINE = (
    r"^[ \t]*(?P<recording>[a-z0-9]+)(?P<speaker>[AB])-[!-~]+"
    r"[ \t]+(?P<start>[!-~]+)[ \t]+(?P<end>[!-~]+)[ \t]+(?P<word>[^ \t]+)[ \t]*$"
)
_NOT_SPEECH = ["[silence]", "[noise]", "[laughter]", "[vocalized-noise]", "<b_aside>", "<e_aside>"]


def read_isip(sources: Sequence[Source], options: ReadOptions) -> Iterator[pl.DataFrame]:
    word = pl.col("word")
    for lines in numbered_lines(sources):
        rows = lines.hstack(lines["text"].str.extract_groups(_LINE).struct.unnest())
        rows = rows.with_columns(pl.col("start", "end").cast(pl.Float64, strict=False))
        unclosed = word.str.starts_with("[") & ~word.str.contains("]", literal=True)
        unsound = rows.filter((~(pl.col("start") + pl.col("end")).is_finite() | unclosed).fill_null(True))
        refuse_lines(
            unsound.filter(pl.col("text").str.strip_chars() != ""),
            sources,
            "an utterance id such as sw2005A-ms98-a-0001, a start, an end and one word",
        )
        rows = rows.filter(~word.is_in(_NOT_SPEECH))
        forms = rows["word"].unique()
        spoken = _without_markup(forms)[rows["word"].cast(pl.Enum(forms)).to_physical()]
        yield rows.select(SOURCE, "recording", "speaker", "start", "end").with_columns(
            *spoken,
            pl.lit("recording").alias(SCOPE),
            pl.lit(True).alias(SPOKEN),
            channel=(pl.col("speaker") == "B").cast(pl.Int64),
        )


def _without_markup(forms: pl.Series) -> pl.DataFrame:
    """What was said: `th` of `th[e]-`, `said` of `[said/meant]`, `them` of `[laughter-them_1]`."""
    said = (
        forms.str.replace(r"^\[laughter-(.*)\](-?)$", "${1}${2}")
        .str.replace(r"^\[(.*)/.*\](-?)$", "${1}${2}")
        .str.replace_all(r"\[[^\[\]]*\]|[{}]|_[0-9]", "")
    )
    return pl.DataFrame({"word": said.str.strip_chars("-"), FRAGMENT: said.str.contains("^-|-$")})
