"""The word table: its schema, and how a reader's rows become one.

A reader gives `word`, and whichever other columns of `SCHEMA` its source has. Rows of bare punctuation are
welcome, since they end sentences. It may add these hints, which do not reach the table:

- `ORDER`: an integer, where the source's order holds even against the times;
- `FRAGMENT`: true for a broken-off word whose markup the reader has removed;
- `SEGMENT`: a label whose change ends a sentence, in addition to punctuation.
"""

from typing import Any

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.lexicon import ENGLISH, KINDS, Lexicon
from talkbits.tables import as_frame

SCHEMA = pl.Schema(
    {
        "recording": pl.String(),
        "speaker": pl.String(),
        "position": pl.Int64(),
        "channel": pl.Int64(),
        "sentence": pl.Int64(),
        "start": pl.Float64(),
        "end": pl.Float64(),
        "duration": pl.Float64(),
        "word": pl.String(),
        "token": pl.String(),
        "kind": pl.String(),
    }
)
STREAM = ["recording", "speaker"]
KEY = [*STREAM, "position"]
ORDER, FRAGMENT, SEGMENT = "__order", "__fragment", "__segment"
PUNCTUATION = "following_punctuation"
DEFAULT_PAUSE = 1.2

is_lexical = pl.col("kind").is_in(["content", "function"])
"""The rows that lexical models see: neither fillers nor fragments."""

starts_stream = (pl.col("recording").ne_missing(pl.col("recording").shift())) | (
    pl.col("speaker").ne_missing(pl.col("speaker").shift())
)
"""True on each speaker's first word in a recording."""

_SENTENCE_END = r"""[.?!…。？！؟।]["'”’»)\]\s]*$"""
_ABBREVIATION = r"(?i)^\W*(?:mr|mrs|ms|dr|prof|st|vs|(?:\p{L}\.)+\p{L})\.$"
# Below this, full stops are taken for stray abbreviations in an unpunctuated transcript.
_LEAST_SENTENCE_ENDS_PER_WORD = 0.01
_RENAME = "Rename that column, or leave it out."


def as_words(table: Any) -> pl.DataFrame:
    """A word table from any Polars or pandas frame with a `word` column. A complete one is kept."""
    frame = as_frame(table)
    complete = all(frame.schema.get(name) == dtype for name, dtype in SCHEMA.items())
    return frame if complete and _is_in_order(frame) else build_table(frame)


def build_table(
    rows: pl.DataFrame, *, lexicon: Lexicon = ENGLISH, sentence_pause: float = DEFAULT_PAUSE
) -> pl.DataFrame:
    """Complete, check and sort a reader's rows. Other columns pass through untouched."""
    if "word" not in rows.columns:
        raise TalkbitsError(f"A word table needs a column named word; this has {', '.join(rows.columns)}.")
    table = _with_times(_typed(rows))
    table = _in_spoken_order(_with_tokens(table, lexicon))
    table = _with_sentences(_without_bare_punctuation(table), sentence_pause)
    table = table.with_columns(position=_kept_or_counted_positions())
    kept = {*rows.columns, PUNCTUATION, "source_sentence"} - {*SCHEMA, ORDER, FRAGMENT, SEGMENT}
    others = [name for name in table.columns if name in kept]
    return table.select(*SCHEMA, *others)


def pause_before() -> pl.Expr:
    """Seconds since the same speaker's previous word ended. Null for their first, or if a time is unknown."""
    gap = (pl.col("start") - pl.col("end").shift()).round(6)
    return pl.when(~starts_stream).then(gap.clip(lower_bound=0))


def utterances(words: pl.DataFrame, pause: float = DEFAULT_PAUSE) -> pl.Series:
    """An integer per row, rising by one after each `pause` seconds of the speaker's silence."""
    begins = starts_stream | (pause_before() >= pause).fill_null(False)
    return words.select(utterance=begins.cum_sum().cast(pl.Int64) - 1).to_series()


def is_timed(words: pl.DataFrame) -> bool:
    """Whether any word has a start and an end."""
    return bool((words["start"].is_not_null() & words["end"].is_not_null()).any())


def _is_in_order(table: pl.DataFrame) -> bool:
    if any(table[name].has_nulls() for name in (*KEY, "sentence", "token", "kind")):
        return False
    begins_sentence = pl.col("sentence").diff().ne_missing(0)
    checks = table.select(
        rising=(starts_stream | (pl.col("position").diff() > 0)).all(),
        whole_sentences=(begins_sentence | starts_stream).sum() == pl.col("sentence").n_unique(),
    )
    streams = table.select(pl.col(STREAM).filter(starts_stream))
    return all(checks.row(0)) and streams.equals(streams.unique().sort(STREAM))


def _typed(rows: pl.DataFrame) -> pl.DataFrame:
    hints = {ORDER: pl.Int64(), FRAGMENT: pl.Boolean(), SEGMENT: pl.String()}
    columns = []
    for name, dtype in {**SCHEMA, **hints}.items():
        if name not in rows.columns:
            columns.append(pl.lit(None, dtype).alias(name))
        elif name not in ("sentence", SEGMENT):
            cast = rows[name].cast(dtype, strict=False)
            if (lost := rows[name].filter(cast.is_null()).drop_nulls()).len() and not lost.dtype.is_float():
                raise TalkbitsError(f"The column {name} holds {lost[0]!r} where a number belongs. {_RENAME}")
            columns.append(pl.lit(cast))
    return rows.with_columns(columns).with_columns(
        pl.col("recording").fill_null("recording"), pl.col("speaker").fill_null("speaker")
    )


def _with_times(table: pl.DataFrame) -> pl.DataFrame:
    start, end, duration = pl.col("start"), pl.col("end"), pl.col("duration")
    table = table.with_columns(pl.when(time.is_finite()).then(time) for time in (start, end, duration))
    # Twice the error of times rounded to hundredths.
    if (clash := table.filter((end - start - duration).abs() > 0.021)).height:
        row = clash.row(0, named=True)
        raise TalkbitsError(
            f"{row['recording']}: {row['word']!r} runs from {row['start']} to {row['end']} s, but the "
            f"column duration says {row['duration']}. {_RENAME}"
        )
    span = pl.coalesce((end - start).round(9), duration)
    return table.with_columns(
        end=pl.coalesce(end, (start + duration).round(9)), duration=pl.when(span > 0).then(span)
    )


def _with_tokens(table: pl.DataFrame, lexicon: Lexicon) -> pl.DataFrame:
    if foreign := sorted(set(table["kind"].drop_nulls().unique()) - set(KINDS)):
        raise TalkbitsError(f"The column kind holds {foreign[0]!r}, not one of {', '.join(KINDS)}. {_RENAME}")
    written = table["word"].fill_null("")
    forms = written.unique()
    described = lexicon.describe(forms).with_columns(
        ends=forms.str.contains(_SENTENCE_END) & ~forms.str.contains(_ABBREVIATION)
    )
    derived = described[written.cast(pl.Enum(forms)).to_physical()]
    given = table["token"].is_not_null()
    if (table["token"] != derived["token"]).sum() > given.sum() / 2:
        raise TalkbitsError(f"The column token is not the normalised form of the column word. {_RENAME}")
    return table.with_columns(
        word=derived["word"],
        token=pl.coalesce("token", derived["token"]),
        kind=pl.when(pl.col(FRAGMENT))
        .then(pl.lit("fragment"))
        .otherwise(pl.coalesce("kind", derived["kind"])),
        __ends=derived["ends"],
    )


def _in_spoken_order(table: pl.DataFrame) -> pl.DataFrame:
    stream = table.select(STREAM).unique().sort(STREAM).with_row_index("__stream")
    table = table.join(stream, on=STREAM, how="left", maintain_order="left")
    # An untimed word, or punctuation, stays behind the word that it followed in the source.
    anchored = pl.col("start").is_not_null() & (pl.col("token") != "")
    times = [pl.when(anchored).then(name).forward_fill().over("__stream") for name in ("start", "end")]
    stated = pl.coalesce("position", ORDER)
    if table.select(stated.has_nulls()).item():
        table = table.sort("__stream", stated, *times, maintain_order=True)
    else:
        table = table.sort("__stream", stated, maintain_order=True)
    if (twice := table.filter((pl.col("position").diff() == 0) & ~starts_stream)).height:
        recording, speaker, position = twice.select(KEY).row(0)
        raise TalkbitsError(
            f"{recording}: speaker {speaker} has position {position} twice. The column position counts a "
            f"speaker's words through a recording. {_RENAME}"
        )
    return table


def _without_bare_punctuation(table: pl.DataFrame) -> pl.DataFrame:
    """Move punctuation that stands alone into a column of the word before it."""
    is_word = pl.col("token") != ""
    table = table.with_columns(__host=(is_word | starts_stream).cum_sum())
    marks = (
        table.filter(~is_word & (pl.col("word") != ""))
        .group_by("__host")
        .agg(__marks=pl.col("word").str.join(" "), __marks_end=pl.col("__ends").any())
    )
    table = table.filter(is_word)
    if marks.height:
        earlier = [PUNCTUATION] if PUNCTUATION in table.columns else []
        table = table.join(marks, on="__host", how="left", maintain_order="left").with_columns(
            pl.coalesce(*earlier, "__marks").alias(PUNCTUATION),
            __ends=pl.col("__ends") | pl.col("__marks_end").fill_null(False),
        )
    return table


def _with_sentences(table: pl.DataFrame, pause: float) -> pl.DataFrame:
    label, ends = pl.col("sentence"), pl.col("__ends")
    if (
        "sentence" in table.columns
        and not table.schema["sentence"].is_numeric()
        and table["sentence"].count()
    ):
        table = table.with_columns(source_sentence=label)
    begins = starts_stream | (
        pl.when(label.is_not_null().any().over("__stream"))
        .then(label.forward_fill().ne_missing(label.forward_fill().shift()))
        .otherwise(
            pl.col(SEGMENT).ne_missing(pl.col(SEGMENT).shift())
            | pl.when(ends.mean().over("recording") >= _LEAST_SENTENCE_ENDS_PER_WORD)
            .then(ends.shift())
            .otherwise(pause_before() >= pause)
        )
    ).fill_null(False)
    counted = table.select(begins.cum_sum().cast(pl.Int64) - 1).to_series()
    given = table["sentence"]
    usable = given.dtype.is_integer() and not given.has_nulls() and given.n_unique() == counted.n_unique()
    return table.with_columns(sentence=given.cast(pl.Int64) if usable else counted)


def _kept_or_counted_positions() -> pl.Expr:
    # Positions are given once, so that a filtered table still joins to the one it came from.
    return (
        pl.when(pl.col("position").has_nulls().over("__stream"))
        .then(pl.int_range(pl.len()).over("__stream"))
        .otherwise("position")
    )
