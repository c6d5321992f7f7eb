"""NIST's CTM: a recording, a channel, a start, a duration and a word a line, and perhaps a confidence."""

from collections.abc import Iterator, Sequence

import polars as pl

from talkbits.formats.options import ReadOptions
from talkbits.formats.rows import SCOPE, SOURCE, in_seconds, numbered_lines, refuse_lines
from talkbits.formats.sources import Source
from talkbits.progress import note

_FIELDS = ["recording", "speaker", "start", "duration", "word", "confidence", "type", "talker"]
_ALTERNATION = ["<ALT_BEGIN>", "<ALT>", "<ALT_END>"]
_EXPECTED = "a recording, a channel, a start, a duration, one word and perhaps a confidence"
# NIST's types for what is not speech.
_NOT_WORDS = ["non-lex", "misc", "noscore"]


def read_ctm(sources: Sequence[Source], options: ReadOptions) -> Iterator[pl.DataFrame]:
    word = pl.col("word")
    counts_from_zero = None
    latest_mark = (0, "<ALT_END>")
    for lines in numbered_lines(sources):
        rows = _fields(lines, sources)
        # Of several alternatives, the first is kept.
        carried = pl.when(pl.col(SOURCE) == latest_mark[0]).then(pl.lit(latest_mark[1]))
        mark = pl.when(word.is_in(_ALTERNATION)).then(word).forward_fill().over(SOURCE).fill_null(carried)
        rows = rows.with_columns(mark=mark)
        if rows.is_empty():
            continue
        latest_mark = rows.select(SOURCE, "mark").row(-1)
        for index in rows.filter(word == "<ALT>")[SOURCE].unique().sort():
            note(f"{sources[index].name}: where the file gives alternatives, the first was read.")
        rows = rows.filter(
            ~word.is_in(_ALTERNATION),
            pl.col("mark").ne_missing("<ALT>"),
            word != "@",
            ~pl.col("type").is_in(_NOT_WORDS).fill_null(False),
        )
        if counts_from_zero is None:
            counts_from_zero = rows.filter(pl.col("speaker") == "0")[SOURCE].unique().implode()
        rows = in_seconds(rows, [source.name for source in sources], options)
        yield rows.select(
            SOURCE,
            "recording",
            "start",
            pl.lit("recording").alias(SCOPE),
            *["confidence"] * bool(rows["confidence"].count()),
            speaker=pl.coalesce(
                pl.when(~pl.col("talker").is_in(["NA", "<NA>", "null", "unknown"])).then("talker"), "speaker"
            ),
            channel=_channel(pl.col(SOURCE).is_in(counts_from_zero)),
            end=(pl.col("start") + pl.col("duration")).round(9),
            # sclite's tags follow a semicolon, and Kaldi and Sphinx number a word's pronunciations.
            word=word.str.replace(r"([^\\]);.+$", "${1}")
            .str.replace_all(r"\;", ";", literal=True)
            .str.replace(r"(.)\([0-9]\)$", "${1}"),
        )


def _fields(lines: pl.DataFrame, sources: Sequence[Source]) -> pl.DataFrame:
    lines = lines.filter(~pl.col("text").str.contains(r"^\s*(;;|#|$)"))
    fields = pl.col("text").str.extract_all(r"[^ \t]+")
    rows = lines.with_columns(fields=fields).with_columns(
        pl.col("fields").list.get(index, null_on_oob=True).alias(name) for index, name in enumerate(_FIELDS)
    )
    numbers = {
        name: pl.col(name).cast(pl.Float64, strict=False) for name in ("start", "duration", "confidence")
    }
    sound = (
        pl.col("fields").list.len().is_between(5, len(_FIELDS))
        & pl.all_horizontal(
            numbers[name].is_finite() | (pl.col(name) == "*") for name in ("start", "duration")
        )
        & (
            numbers["confidence"].is_not_null()
            | pl.col("confidence").is_in(["NA", "<NA>", "-", "*"]).fill_null(True)
        )
    )
    refuse_lines(rows.filter(~sound.fill_null(False)), sources, _EXPECTED)
    return rows.with_columns(**numbers)


def _channel(counts_from_zero: pl.Expr) -> pl.Expr:
    label = pl.col("speaker").str.to_uppercase()
    number = label.cast(pl.UInt8, strict=False).cast(pl.Int64) - (~counts_from_zero).cast(pl.Int64)
    return pl.coalesce(
        label.replace_strict({"A": 0, "B": 1}, default=None, return_dtype=pl.Int64), number.clip(0)
    )
