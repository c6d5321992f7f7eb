"""Plain text as an untimed corpus: a sentence a line, and a row for each white-space-separated word."""

from collections.abc import Iterator, Sequence

import polars as pl

from talkbits.formats.options import ReadOptions
from talkbits.formats.rows import SOURCE, numbered_lines
from talkbits.formats.sources import MEGABYTE, Source
from talkbits.words import LINE


def read_plain(sources: Sequence[Source], options: ReadOptions) -> Iterator[pl.DataFrame]:
    for lines in numbered_lines(sources, MEGABYTE):
        words = lines.select(SOURCE, pl.col("line").alias(LINE), word=pl.col("text").str.extract_all(r"\S+"))
        yield words.explode("word").drop_nulls("word")
