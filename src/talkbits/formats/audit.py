"""What in a word table may mislead a study."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from talkbits.wording import counted
from talkbits.words import as_words, is_lexical, starts_stream

_EXAMPLES = 3
# Times that differ by less are the same boundary, rounded differently.
_ROUNDING = 0.011
_LONG_WORD = 2.0
_EVEN_RUN = 5
_PASSAGE, _FEWEST_PASSAGES = 8, 3


@dataclass(frozen=True)
class Finding:
    name: str
    """One of `untimed`, `zero_length`, `reversed`, `self_overlapping`, `hidden_pauses`, `interpolated`,
    `unknown_words`, `no_audio` and `repeated_recording`."""
    count: int
    """Of words, or for the last two, of recordings."""
    sentence: str
    examples: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.sentence + (f" For example: {'; '.join(self.examples)}." if self.examples else "")


def audit(words: Any, *, with_audio: Collection[str] | None = None) -> list[Finding]:
    """Everything suspect in a word table. `with_audio` names the recordings whose audio was found."""
    table = as_words(words)
    findings = [*_faulty_times(table), *_unknown_words(table), *_repeated_recordings(table)]
    if with_audio is not None:
        recordings = table["recording"].unique(maintain_order=True)
        silent = [recording for recording in recordings if recording not in with_audio]
        sentence = f"No audio was found for {len(silent):,} of {counted(len(recordings), 'recording')}."
        findings.append(Finding("no_audio", len(silent), sentence, tuple(silent[:_EXAMPLES])))
    return [finding for finding in findings if finding.count]


def pauses_are_hidden(words: pl.DataFrame) -> bool:
    """Whether the silences within sentences were counted into the words before them, as in AMI.

    Where pauses are marked, a few in a hundred of a sentence's words are followed by one of 30 to 500 ms.
    Longer ones prove nothing, since a transcriber's segments end there.
    """
    gap = pl.col("start") - pl.col("end").shift()
    pairs = (
        words.select(gap.filter(~starts_stream & (pl.col("sentence").diff() == 0))).to_series().drop_nulls()
    )
    return pairs.len() >= 300 and pairs.is_between(0.03, 0.5).sum() < 0.002 * pairs.len()


def _faulty_times(words: pl.DataFrame) -> Iterator[Finding]:
    start, end, duration = pl.col("start"), pl.col("end"), pl.col("duration")
    faults = {
        "untimed": (start.is_null() | end.is_null(), "without a start or an end, kept as context"),
        "zero_length": (end == start, "of zero length, kept with no duration"),
        "reversed": (end < start, "ending before the start, kept with no duration"),
        "self_overlapping": (
            ~starts_stream & (end.shift() - start > _ROUNDING),
            "starting before the same speaker's previous word has ended",
        ),
        "interpolated": (
            _in_even_run(duration) | _in_even_run(duration / pl.col("word").str.len_chars(), relative=True),
            f"in runs of {_EVEN_RUN} or more with equal time for each word or letter, so probably not measured",
        ),
    }
    shown = words.select("recording", "speaker", "start", "end", "duration", "word")
    for name, (is_faulty, description) in faults.items():
        found = shown.filter(is_faulty)
        yield Finding(name, found.height, f"{counted(found.height, 'word')} {description}.", _examples(found))
    if pauses_are_hidden(words):
        long = shown.filter(duration > _LONG_WORD)
        sentence = (
            "Pauses inside sentences are not marked, so a word's duration includes any pause after it "
            f"({counted(long.height, 'word')} over {_LONG_WORD:g} s)."
        )
        yield Finding("hidden_pauses", words["duration"].count(), sentence, _examples(long))


def _in_even_run(length: pl.Expr, *, relative: bool = False) -> pl.Expr:
    """Words in a gapless run of equal lengths, to within a millisecond or half a percent."""
    tolerance = 0.005 * length if relative else 0.0011
    gapless = (pl.col("start") - pl.col("end").shift()).abs() < _ROUNDING
    goes_on = (~starts_stream & gapless & (length.diff().abs() <= tolerance)).fill_null(False)
    closes_run = goes_on.cast(pl.Int32).rolling_sum(_EVEN_RUN - 1).eq_missing(_EVEN_RUN - 1)
    return pl.any_horizontal(closes_run.shift(-back, fill_value=False) for back in range(_EVEN_RUN))


def _unknown_words(words: pl.DataFrame) -> Iterator[Finding]:
    lexical = words.select(is_lexical).to_series()
    for column in words:
        if column.name.startswith("surprisal_"):
            tokens = words["token"].filter(lexical & column.is_null())
            commonest = tokens.value_counts().sort(["count", "token"], descending=[True, False])["token"]
            share = tokens.len() / max(1, lexical.sum())
            sentence = (
                f"{counted(tokens.len(), 'word')} ({share:.1%} of content and function words) unknown to the "
                f"model of {column.name}, and so without a score."
            )
            yield Finding("unknown_words", tokens.len(), sentence, tuple(commonest.head(_EXAMPLES)))


def _repeated_recordings(words: pl.DataFrame) -> Iterator[Finding]:
    """Recordings that share most passages, in words and in rhythm, so that a text read twice is no copy."""
    mark = pl.col("token").hash() ^ (pl.col("duration") * 100).round().hash()
    rows = words.select("recording", mark=mark, stream=starts_stream.cum_sum())
    passage = pl.struct(pl.col("mark").shift(back).alias(str(back)) for back in range(_PASSAGE)).hash()
    whole = pl.col("stream") == pl.col("stream").shift(_PASSAGE - 1)
    passages = rows.with_columns(passage=passage).filter(whole).select("recording", "passage").unique()
    sizes = passages.group_by("recording").len()
    shared = passages.filter(pl.col("passage").is_duplicated()).with_columns(
        first=pl.min("recording").over("passage")
    )
    pairs = (
        shared.filter(pl.col("recording") != pl.col("first"))
        .group_by("first", "recording")
        .len("shared")
        .join(sizes, on="recording")
        .join(sizes, left_on="first", right_on="recording")
        .filter(
            pl.col("shared") >= _FEWEST_PASSAGES, pl.col("shared") > pl.min_horizontal("len", "len_right") / 2
        )
        .sort("recording", "first")
    )
    count = pairs["recording"].n_unique()
    sentence = (
        f"{counted(count, 'recording')} repeating another under a new name. Remove the copies, or a model may "
        "be tested on words that it was trained on."
    )
    examples = (
        f"{copy} repeats {first}" for first, copy in pairs.select("first", "recording").head(_EXAMPLES).rows()
    )
    yield Finding("repeated_recording", count, sentence, tuple(examples))


def _examples(words: pl.DataFrame) -> tuple[str, ...]:
    return tuple(
        f"“{word}” in {recording}" + ("" if start is None else f" at {start:.2f} s")
        for recording, start, word in words.select("recording", "start", "word").head(_EXAMPLES).rows()
    )
