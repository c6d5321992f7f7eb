"""What a reader hands over, and the two ways to write one: a file at a time, or many files' lines at once."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.formats.options import UNITS_PER_SECOND, ReadOptions
from talkbits.formats.sources import MEGABYTE, Source
from talkbits.words import HINTS, SCHEMA

SOURCE = "__source"
"""The index of a row's file among those given to the reader. A null `recording` stands for that file's stem."""
SCOPE = "__scope"
"""Where a speaker's label holds: `recording`, `corpus`, or null if the format does not say."""

Reader = Callable[[Sequence[Source], ReadOptions], Iterator[pl.DataFrame]]

NEEDS_WORD_TIMES = "Word-level times are needed"
_TYPES = {**SCHEMA, **HINTS, SCOPE: pl.String(), SOURCE: pl.UInt32()}
# No word is typically this long, or this short, in seconds.
_LONGEST_TYPICAL_WORD, _SHORTEST_TYPICAL_WORD = 10, 0.01
_LATEST_TIME = 1e12


class NotATranscriptError(TalkbitsError):
    """A sound file of some other sort. Found in a folder, it is passed over."""


@dataclass
class Track:
    """One speaker's words in one file."""

    columns: dict[str, Sequence[Any]]
    """A value for each word, `word` among them."""
    constants: dict[str, Any] = field(default_factory=dict)


def file_by_file(parse: Callable[[Source, ReadOptions], Iterable[Track]]) -> Reader:
    """A reader that makes one frame of many files, since a frame for each would cost more than parsing."""

    def read(sources: Sequence[Source], options: ReadOptions) -> Iterator[pl.DataFrame]:
        tracks = [(index, track) for index, source in enumerate(sources) for track in parse(source, options)]
        if not tracks:
            return
        sizes = [len(track.columns["word"]) for _, track in tracks]
        constants = [{SOURCE: index, **track.constants} for index, track in tracks]
        frame = pl.DataFrame(
            pl.Series(name, [values.get(name) for values in constants], _TYPES.get(name))
            for name in dict.fromkeys(chain.from_iterable(constants))
        )[repeated_indices(sizes)]
        for name in dict.fromkeys(name for _, track in tracks for name in track.columns):
            parts = (
                track.columns.get(name) or [None] * size
                for (_, track), size in zip(tracks, sizes, strict=True)
            )
            frame = frame.with_columns(pl.Series(name, list(chain.from_iterable(parts)), _TYPES.get(name)))
        yield frame

    return read


def repeated_indices(counts: Sequence[int]) -> pl.Series:
    """0 as often as the first count says, then 1, and so on."""
    return pl.Series(np.repeat(np.arange(len(counts), dtype=np.uint32), counts))


def numbered_lines(sources: Sequence[Source], characters: int = 8 * MEGABYTE) -> Iterator[pl.DataFrame]:
    """The files' lines in frames of about `characters`: `SOURCE`, `line` (from 1) and `text`."""
    pieces: list[tuple[int, int, int, str]] = []
    held = 0
    for index, source in enumerate(sources):
        line = 1
        for block in source.blocks(characters):
            text = block if block.endswith("\n") else block + "\n"
            count = text.count("\n")
            pieces.append((index, line, count, text))
            line, held = line + count, held + len(text)
            if held >= characters:
                yield _lines(pieces)
                pieces, held = [], 0
    if pieces:
        yield _lines(pieces)


def _lines(pieces: list[tuple[int, int, int, str]]) -> pl.DataFrame:
    indices, firsts, counts, texts = zip(*pieces, strict=True)
    blocks = pl.DataFrame({SOURCE: pl.Series(indices, dtype=pl.UInt32), "line": firsts, "count": counts})
    blocks = blocks.select(SOURCE, pl.col("line") - pl.col("count").cum_sum() + pl.col("count"))
    return blocks[repeated_indices(counts)].with_columns(
        pl.col("line") + pl.int_range(pl.len()), text=split_lines("".join(texts).encode())
    )


def split_lines(content: bytes) -> pl.Series:
    # Polars would take a first line that resembles a compressor's signature for one.
    return pl.read_lines(b"\n" + content).to_series()[1:]


def refuse_lines(bad: pl.DataFrame, sources: Sequence[Source], expected: str) -> None:
    """Raise for the first of these rows of `numbered_lines`, if there is one."""
    if bad.height:
        index, line, text = bad.select(SOURCE, "line", "text").row(0)
        raise TalkbitsError(
            f"{sources[index].name}, line {line}: expected {expected}, but found {text[:80]!r}. "
            "Mend the line, or copy the file again if it was cut short."
        )


def seconds(text: str | None, source: Source, place: str) -> float | None:
    """A time as a file wrote it. Null if it is missing."""
    if text is None or not text.strip():
        return None
    try:
        if abs(time := float(text)) < _LATEST_TIME:
            return time
    except ValueError:
        pass
    raise TalkbitsError(
        f"{source.name}, {place}: {text[:40]!r} is not a time. Write it as a number, such as 1.25."
    )


def in_seconds(rows: pl.DataFrame, names: Sequence[str], options: ReadOptions) -> pl.DataFrame:
    """Apply `--time-unit`, and refuse a file whose times cannot be in that unit. `names` go by `SOURCE`."""
    times = [name for name in ("start", "end", "duration") if name in rows.columns]
    if (per_second := UNITS_PER_SECOND[options.time_unit]) != 1:
        rows = rows.with_columns((pl.col(times) / per_second).round(9))
    lengths = [pl.col("end") - pl.col("start")] if {"start", "end"} <= {*times} else []
    if not (lengths := lengths + [pl.col("duration")] * ("duration" in times)):
        return rows
    length = pl.coalesce(lengths)
    typical = rows.select(SOURCE, length=length).filter(pl.col("length") > 0).group_by(SOURCE).median()
    for index, median in typical.sort(SOURCE).iter_rows():
        if per_second == 1 and median >= _LONGEST_TYPICAL_WORD:
            mend = "If the times are milliseconds, pass --time-unit ms."
        elif median < _SHORTEST_TYPICAL_WORD and per_second != 1:
            mend = "If the times are seconds, leave out --time-unit."
        elif median >= _LONGEST_TYPICAL_WORD:
            mend = "The times fit no --time-unit. Convert them to seconds."
        else:
            continue
        raise TalkbitsError(f"{names[index]}: its typical word would last {median:g} seconds. {mend}")
    return rows


def holds_phrases(labels: Sequence[str]) -> bool:
    """Whether labels are stretches of speech, and not single words with the odd `New York`."""
    counts = [min(3, len(label.strip().partition("\n")[0].split())) for label in labels if label.strip()]
    return sum(counts) > 1.5 * len(counts)


def stem(source: Source) -> str:
    """The name of the recording that a file transcribes: `talk` for `talk.wav.words.json`."""
    name = PurePosixPath(PurePosixPath(source.filename).stem)
    while name.suffix.lower() in _INNER_SUFFIXES:
        name = PurePosixPath(name.stem)
    return clean_name(name.name)


def clean_name(name: str) -> str:
    """One spelling of a name, though macOS decomposes accents and a file's name may not be text at all."""
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode()).strip()


_INNER_SUFFIXES = {".words", ".wav", ".mp3", ".flac", ".ogg", ".opus", ".m4a", ".mp4", ".sph", ".au"}
