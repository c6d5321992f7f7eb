"""The first pass over a corpus: parse every file, put its rows aside, and list whose words are where."""

from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.formats.catalog import AMI, ICSI, PLAIN, TABLE, Format, format_of
from talkbits.formats.options import ReadOptions
from talkbits.formats.rows import SCOPE, SOURCE, NotATranscriptError, clean_name
from talkbits.formats.shelf import Shelf
from talkbits.formats.sources import MEGABYTE, Source
from talkbits.progress import note, track
from talkbits.words import stream_numbers

_BUNDLE_BYTES = 8 * MEGABYTE


@dataclass
class Strand:
    """One speaker's rows of one recording in one file, as far as they lie in one frame of the shelf."""

    source: Source
    format: Format
    frame: int
    offset: int
    """Its first row in that frame."""
    recording: str | None
    speaker: str | None
    scope: str | None
    rows: int
    first: float | None
    last: float | None
    numbered: bool
    """Whether the rows came with their key, as in a table that talkbits wrote."""

    def take(self, shelf: Shelf) -> pl.DataFrame:
        return shelf[self.frame].slice(self.offset, self.rows)


@dataclass
class Collection:
    options: ReadOptions
    shelf: Shelf
    strands: list[Strand] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    passed_over: dict[Source, str] = field(default_factory=dict)
    copies: list[tuple[Source, Source, str]] = field(default_factory=list)
    """A file, the one that it repeats, and the recording."""
    formats: dict[Source, Format] = field(default_factory=dict)

    def skip(self, name: str, error: TalkbitsError) -> None:
        """Raise, or with `--skip-bad` go on."""
        if not self.options.skip_bad:
            raise error
        self.skipped.append((name, str(error).removeprefix(name).lstrip(":, ")))
        note(f"Skipped {error}")

    def add_files(self, sources: list[Source]) -> None:
        for source in sources:
            try:
                if format := format_of(source, self.options):
                    self.formats[source] = format
            except TalkbitsError as error:
                self._fail(source, error)
        text = [source for source, format in self.formats.items() if format is PLAIN and not source.named]
        self._read([source for source, format in self.formats.items() if format is not PLAIN or source.named])
        # Beside real transcripts, plain text is notes or an aligner's input.
        transcribed = {s.source.argument for s in self.strands if s.first is not None or not s.numbered}
        transcribed |= {
            source.argument
            for source, format in self.formats.items()
            if format not in (PLAIN, TABLE) and source not in self.passed_over
        }
        for source in text:
            if source.argument in transcribed:
                self.passed_over[source] = (
                    f"{source.name}: is plain text beside other transcripts. Name it to read it."
                )
        self._read([source for source in text if source not in self.passed_over])
        filled, skipped = {strand.source for strand in self.strands}, dict(self.skipped)
        for source, format in self.formats.items():
            # AMI and ICSI have a file for each microphone, used or not.
            if source not in filled and source.name not in skipped and format not in (AMI, ICSI):
                self.passed_over.setdefault(source, f"{source.name}: holds no words.")

    def add_rows(self, rows: pl.DataFrame, sources: list[Source], format: Format) -> None:
        if rows.is_empty():
            return
        keys = [SOURCE, "recording", "speaker", SCOPE]
        numbered = {"recording", "speaker", "position"} <= {*rows.columns}
        rows = rows.with_columns(
            pl.lit(None, pl.String).alias(key) for key in keys if key not in rows.columns
        )
        owners, numbers = stream_numbers(rows, keys)
        rows = rows.drop(keys)
        if not numbers.is_sorted():
            order = numbers.to_frame().select(pl.arg_sort_by(numbers.name, maintain_order=True)).to_series()
            rows, numbers = rows[order], numbers[order]
        starts = rows["start"] if "start" in rows.columns else pl.lit(None, pl.Float64)
        spans = numbers.to_frame("strand").with_columns(start=starts).group_by("strand")
        sizes = spans.agg(pl.len(), first=pl.min("start"), last=pl.max("start")).sort("strand")
        sizes = sizes.with_columns(strand=pl.col("len").cum_sum() - pl.col("len"))
        frame = self.shelf.add(rows)
        self.strands += [
            Strand(
                sources[index],
                format,
                frame,
                offset,
                _named(recording),
                _named(speaker),
                scope,
                size,
                first,
                last,
                numbered,
            )
            for index, recording, speaker, scope, offset, size, first, last in owners.hstack(
                sizes
            ).iter_rows()
        ]

    def _read(self, sources: list[Source]) -> None:
        bundles = list(_bundles(sources, self.formats))
        for bundle, parsed in track(self._parsed_ahead(bundles), "Reading", len(bundles)):
            self._add_bundle(bundle, parsed)

    def _parsed_ahead(
        self, bundles: list[list[Source]]
    ) -> Iterator[tuple[list[Source], Future[list[pl.DataFrame]] | None]]:
        """Bundles in order, the small ones being parsed on a few threads. A large file is left to stream."""
        threads = min(pl.thread_pool_size(), 4)
        waiting: deque[tuple[list[Source], Future[list[pl.DataFrame]] | None]] = deque()
        with ThreadPoolExecutor(threads) as pool:
            for bundle in bundles:
                frames = self.formats[bundle[0]].read(bundle, self.options)
                waiting.append((bundle, pool.submit(list, frames) if len(bundle) > 1 else None))
                if len(waiting) > threads:
                    yield waiting.popleft()
            yield from waiting

    def _add_bundle(self, bundle: list[Source], parsed: Future[list[pl.DataFrame]] | None) -> None:
        format, before = self.formats[bundle[0]], len(self.strands)
        try:
            for rows in parsed.result() if parsed else format.read(bundle, self.options):
                self.add_rows(rows, bundle, format)
        except TalkbitsError as error:
            del self.strands[before:]
            if len(bundle) == 1:
                return self._fail(bundle[0], error)
            for half in (bundle[: len(bundle) // 2], bundle[len(bundle) // 2 :]):
                self._add_bundle(half, None)

    def _fail(self, source: Source, error: TalkbitsError) -> None:
        if isinstance(error, NotATranscriptError) and not source.named:
            self.passed_over[source] = str(error)
        else:
            self.skip(source.name, error)


def _named(label: str | None) -> str | None:
    return clean_name(label or "") or None


def _bundles(sources: list[Source], formats: dict[Source, Format]) -> Iterator[list[Source]]:
    """Files of one format, in lots of bounded size."""
    by_format = defaultdict(list)
    for source in sources:
        by_format[formats[source]].append(source)
    for format, files in by_format.items():
        bundle: list[Source] = []
        held = 0
        for source in files:
            size = source.size
            if bundle and (format is TABLE or held + size > _BUNDLE_BYTES):
                yield bundle
                bundle, held = [], 0
            bundle.append(source)
            held += size
        yield bundle
