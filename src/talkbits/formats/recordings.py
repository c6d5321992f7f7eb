"""Which files make up which recording: none is read twice, and two that share a name are not merged."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, pairwise
from pathlib import Path

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.formats.catalog import ELAN, TEXTGRID
from talkbits.formats.collecting import Collection, Strand
from talkbits.formats.rows import clean_name, stem
from talkbits.formats.shelf import Shelf
from talkbits.formats.sources import Source
from talkbits.lexicon import is_noise, is_silence, normalize

# Two people may read one short item with the same times by chance.
_FEWEST_WORDS_OF_A_COPY = 10


@dataclass
class _Transcript:
    """What one file says of one recording."""

    source: Source
    strands: list[Strand]

    @property
    def is_named_by_stem(self) -> bool:
        return self.strands[0].recording is None

    @property
    def folders(self) -> tuple[str, ...]:
        return Path(self.source.name).absolute().parent.parts

    def spans(self) -> dict[str | None, tuple[float, float]]:
        """When each speaker's words begin. Untimed ones could be anywhere."""
        spans: dict[str | None, tuple[float, float]] = {}
        for strand in self.strands:
            first, last = spans.get(strand.speaker, (float("inf"), float("-inf")))
            if strand.first is None or strand.last is None:
                spans[strand.speaker] = float("-inf"), float("inf")
            else:
                spans[strand.speaker] = min(first, strand.first), max(last, strand.last)
        return spans


def settle_recordings(collection: Collection) -> None:
    """Give every strand its recording's name, and drop those that repeat others."""
    by_source = defaultdict(list)
    for strand in collection.strands:
        by_source[strand.source].append(strand)
    for source in _earlier_output(by_source):
        del by_source[source]
        collection.passed_over[source] = f"{source.name}: is earlier output of talkbits. Name it to read it."
    namesakes: dict[str, dict[Source, _Transcript]] = defaultdict(dict)
    for source, strands in by_source.items():
        for strand, name in zip(strands, _names(strands), strict=True):
            namesakes[name].setdefault(source, _Transcript(source, [])).strands.append(strand)
    kept = []
    for name, by_file in namesakes.items():
        transcripts = list(by_file.values())
        if len(transcripts) > 1 and (any(t.is_named_by_stem for t in transcripts) or _clash(transcripts)):
            transcripts = _without_copies(transcripts, name, collection)
        for transcript, unique in zip(transcripts, _distinct_names(transcripts, name), strict=True):
            for strand in transcript.strands:
                strand.recording = clean_name(unique)
            kept += transcript.strands
    collection.strands = sorted(kept, key=lambda strand: (strand.frame, strand.offset))


def _names(strands: list[Strand]) -> list[str]:
    own = stem(strands[0].source)
    return [strand.recording or own for strand in strands]


def _earlier_output(by_source: dict[Source, list[Strand]]) -> list[Source]:
    """Files that talkbits wrote, found in a folder, where what they were made from is at hand too."""

    def is_annotated(source: Source) -> bool:
        return by_source[source][0].format in (TEXTGRID, ELAN) and by_source[source][0].scope == "corpus"

    def is_result(source: Source) -> bool:
        return source.filename == "words.parquet" and source.beside("results.json") is not None

    def streams(source: Source) -> set[tuple[str, str | None]]:
        strands = by_source[source]
        return {
            (name.rpartition("/")[2], s.speaker) for s, name in zip(strands, _names(strands), strict=True)
        }

    ours = {s for s, strands in by_source.items() if not s.named and (strands[0].numbered or is_annotated(s))}
    if not ours:
        return []
    originals = {name for source in by_source if source not in ours for name, _ in streams(source)}
    taken: set[tuple[str, str | None]] = set()
    output = []
    for source in sorted(
        ours, key=lambda s: (is_annotated(s), -sum(one.rows for one in by_source[s]), s.name)
    ):
        own = streams(source)
        if own & taken or any(name in originals for name, _ in own) or (originals and is_result(source)):
            output.append(source)
        elif not is_annotated(source):
            taken |= own
    return output


def _clash(transcripts: list[_Transcript]) -> tuple[_Transcript, _Transcript] | None:
    """Two files that give the same speaker's words for the same stretch of time."""
    spans = defaultdict(list)
    for transcript in transcripts:
        for speaker, span in transcript.spans().items():
            spans[speaker].append((span, transcript))
    for own in spans.values():
        own.sort(key=lambda item: item[0])
        for (earlier, one), (later, other) in pairwise(own):
            if later[0] <= earlier[1]:
                return one, other
    return None


def _without_copies(transcripts: list[_Transcript], name: str, collection: Collection) -> list[_Transcript]:
    owners: dict[tuple[object, ...], int] = {}
    kept: list[_Transcript] = []
    marked = [(transcript, _fingerprint(transcript.strands, collection.shelf)) for transcript in transcripts]
    for transcript, marks in sorted(marked, key=lambda item: -len(item[1])):
        for index, shared in Counter(owners[mark] for mark in marks if mark in owners).most_common(1):
            first = kept[index]
            is_telling = len(marks) >= _FEWEST_WORDS_OF_A_COPY or first.folders == transcript.folders
            if shared == len(marks) and (is_telling or not transcript.is_named_by_stem):
                collection.copies.append((transcript.source, first.source, name))
                break
            if is_telling and shared > 0.8 * len(marks):
                raise _same_recording(first, transcript, name)
        else:
            owners |= dict.fromkeys(marks, len(kept))
            kept.append(transcript)
    return kept


def _fingerprint(strands: Iterable[Strand], shelf: Shelf) -> set[tuple[object, ...]]:
    """Each word with its start in milliseconds, or if there are no times, with its place."""
    parts = [strand.take(shelf).select(pl.col("^(word|start)$")) for strand in strands]
    rows = pl.concat([pl.DataFrame(schema={"start": pl.Float64}), *parts], how="diagonal")
    word = pl.col("word")
    rows = rows.filter(~is_silence(word), ~is_noise(word)).with_columns(normalize(word)).filter(word != "")
    place = (pl.col("start") * 1000).round() if rows["start"].count() else pl.int_range(pl.len())
    return set(rows.select(place, word).drop_nulls().iter_rows())


def _distinct_names(transcripts: list[_Transcript], name: str) -> list[str]:
    """Files that share only a stem are told apart by their folders, as `anna/01` and `ben/01`."""
    if len(transcripts) == 1:
        return [name]
    if clash := _clash([transcript for transcript in transcripts if not transcript.is_named_by_stem]):
        raise _same_recording(*clash, name)
    by_folder: dict[tuple[str, ...], _Transcript] = {}
    for transcript in transcripts:
        other = by_folder.setdefault(transcript.folders, transcript)
        if other is not transcript and (other.is_named_by_stem or transcript.is_named_by_stem):
            raise _same_recording(other, transcript, name)
    depth = next(d for d in count(1) if len({folders[-d:] for folders in by_folder}) == len(by_folder))
    return [
        "/".join((*t.folders[-depth:], name)).lstrip("/") if t.is_named_by_stem else name for t in transcripts
    ]


def _same_recording(one: _Transcript, other: _Transcript, name: str) -> TalkbitsError:
    return TalkbitsError(
        f"{one.source.name} and {other.source.name} both transcribe the recording {name}, and they differ. "
        "Give only one of them, or rename one if they are different recordings."
    )
