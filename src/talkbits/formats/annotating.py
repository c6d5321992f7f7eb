"""A word table as tiers, for Praat and ELAN: each speaker's words, their kinds, measures and anomalies."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.files import PathLike, atomic_output, refuse_overwriting
from talkbits.formats.elan import elan_text
from talkbits.formats.tables import MEASURES
from talkbits.formats.textgrid import textgrid_text
from talkbits.formats.tiers import KIND_TIER, Tier
from talkbits.progress import note, track
from talkbits.words import STREAM, starts_stream

ANOMALY_SHARE = 0.002
_ANOMALIES = "anomalies"


@dataclass(frozen=True)
class AnnotationFormat:
    name: str
    suffix: str
    text: Callable[[list[Tier]], str]
    whole_milliseconds: bool


ANNOTATION_FORMATS = {
    "textgrid": AnnotationFormat("a TextGrid", ".TextGrid", textgrid_text, whole_milliseconds=False),
    "elan": AnnotationFormat("ELAN", ".eaf", elan_text, whole_milliseconds=True),
}


def write_annotations(
    batches: Iterable[pl.DataFrame], path: Path, to: str, inputs: Iterable[PathLike]
) -> None:
    """A file for each recording in the folder `path`, or the one file that `path` names."""
    format = ANNOTATION_FORMATS[to]
    # Anomalies are ranked over the whole corpus.
    words = _with_anomalies(pl.concat(batches))
    recordings = words["recording"].unique(maintain_order=True).to_list()
    targets = dict(zip(recordings, _file_names(recordings, path, format), strict=True))
    refuse_overwriting(targets.values(), inputs)
    _refuse_replacing_others(target for target in targets.values() if target != path)
    held, losses = _holdable(words, format)
    if held.is_empty():
        raise TalkbitsError(
            f"{path}: {format.name} needs word times, and no word has any. Write .csv or .parquet."
        )
    # No file is replaced until all are written.
    with ExitStack() as finished:
        for part in track(held.partition_by("recording"), "Writing"):
            partial = finished.enter_context(atomic_output(targets[part["recording"][0]]))
            partial.write_text(format.text(_tiers(part)), encoding="utf-8", newline="\n")
    for loss, count in losses.items():
        if count:
            note(f"{count:,} of {words.height:,} words {loss}, as {format.name} cannot hold them otherwise.")


def _refuse_replacing_others(targets: Iterable[Path]) -> None:
    """The files take their recordings' names, which the transcripts that they came from have too."""
    for target in targets:
        if target.is_file() and f' - {KIND_TIER}"'.encode() not in target.read_bytes():
            raise TalkbitsError(
                f"{target}: was not written by talkbits, and would be replaced. Choose another path for -o."
            )


def _with_anomalies(words: pl.DataFrame) -> pl.DataFrame:
    """Rows flagged in a column `anomaly` or `anomaly_*`, or else those with the lowest ratios."""
    flags = [
        c for c in words if c.dtype == pl.Boolean and (c.name == "anomaly" or c.name.startswith("anomaly_"))
    ]
    ratios = [column for column in words if column.name.startswith("ratio_") and column.dtype.is_numeric()]
    flags = flags or [ratio.rank("ordinal") <= math.ceil(ANOMALY_SHARE * ratio.count()) for ratio in ratios]
    if not flags:
        return words
    return words.with_columns(pl.when(pl.any_horizontal(flags)).then("word").alias(f"__{_ANOMALIES}"))


def _holdable(words: pl.DataFrame, format: AnnotationFormat) -> tuple[pl.DataFrame, dict[str, int]]:
    """The words as intervals that have a length and do not overlap, and what that cost."""
    start, end = pl.col("start"), pl.col("end")
    timed = words.drop_nulls(["start", "end"])
    losses = {"have no times and were left out": words.height - timed.height}
    if format.whole_milliseconds:
        rounded = [(time * 1000).round() / 1000 for time in (start, end)]
        moved = ((rounded[0] - start).abs() > 1e-9) | ((rounded[1] - end).abs() > 1e-9)
        losses["had their times rounded to milliseconds"] = timed.select(moved.sum()).item()
        losses["begin before 0 and were left out"] = timed.select((rounded[0] < 0).sum()).item()
        timed = timed.with_columns(rounded).filter(start >= 0)
    lasting = timed.filter(end > start).sort(*STREAM, "start", maintain_order=True)
    losses["have zero or negative length and were left out"] = timed.height - lasting.height
    held = lasting.filter(starts_stream | (start > start.shift()))
    losses["begin with another word of their speaker and were left out"] = lasting.height - held.height
    following = pl.when(~starts_stream).then(start).shift(-1)
    losses["overlap their speaker's next word and were shortened"] = held.select(
        (end - following > 1e-9).sum()
    ).item()
    return held.with_columns(end=pl.min_horizontal(end, following)), losses


def _tiers(recording: pl.DataFrame) -> list[Tier]:
    measures = [
        name
        for name, dtype in recording.schema.items()
        if dtype.is_numeric() and (name.startswith(MEASURES) or name == "expected_duration")
    ]
    tiers = []
    for words in recording.partition_by("speaker"):
        speaker, starts, ends = words["speaker"][0], words["start"].to_list(), words["end"].to_list()
        labels = {"words": words["word"], KIND_TIER: words["kind"]}
        labels |= {
            name: words[name].cast(pl.Float64).fill_nan(None).round_sig_figs(5).cast(pl.String)
            for name in measures
        }
        if f"__{_ANOMALIES}" in words.columns:
            labels[_ANOMALIES] = words[f"__{_ANOMALIES}"]
        tiers += [
            Tier(f"{speaker} - {name}", column.fill_null("").to_list(), starts, ends, speaker)
            for name, column in labels.items()
        ]
    return tiers


def _file_names(recordings: list[str], path: Path, format: AnnotationFormat) -> list[Path]:
    if path.suffix.lower() == format.suffix.lower() and not path.is_dir():
        if len(recordings) > 1:
            raise TalkbitsError(
                f"{path}: {format.name} holds one recording, not {len(recordings)}. Name a folder, with --to."
            )
        return [path] * len(recordings)
    names = []
    uses: Counter[str] = Counter()
    for recording in recordings:
        # A recording's name is the user's text: it must stay inside the folder, and be legal everywhere.
        name = "/".join(
            re.sub(r'^\.|^$|[\x00-\x1f<>:"\\|?*]', "_", part)[:150] for part in recording.split("/")
        )
        uses[name.casefold()] += 1
        names.append(name if uses[name.casefold()] == 1 else f"{name}~{uses[name.casefold()]}")
    if changed := [pair for pair in zip(recordings, names, strict=True) if pair[0] != pair[1]]:
        note(
            f"{len(changed)} recordings' names cannot be file names: {changed[0][0]} was written as {changed[0][1]}."
        )
    return [path / (name + format.suffix) for name in names]
