"""The word table: its schema, and how a reader's rows become one.

A reader gives `word`, and whichever other columns of `SCHEMA` its source has. Rows of bare punctuation are
welcome, since they end sentences. It may add these hints, which do not reach the table:

- `ORDER`: an integer, where the source's order holds even against the times;
- `FRAGMENT`: true for a broken-off word whose markup the reader has removed;
- `SPOKEN`: true where the source marks silence by other means, so that `sp` or `sil` is a word;
- `SEGMENT`: a label whose change ends a sentence, in addition to punctuation;
- `LINE`: an integer whose change ends a sentence, as nothing else then does.

Each decision is made for one recording at a time, so a corpus may be built in parts.
"""

from typing import Any

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.lexicon import ENGLISH, KINDS, Lexicon, ends_sentence, is_noise, is_silence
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
ORDER, FRAGMENT, SPOKEN, SEGMENT, LINE = "__order", "__fragment", "__spoken", "__segment", "__line"
HINTS = {
    ORDER: pl.Int64(),
    FRAGMENT: pl.Boolean(),
    SPOKEN: pl.Boolean(),
    SEGMENT: pl.String(),
    LINE: pl.Int64(),
}
PUNCTUATION = "following_punctuation"
SOURCE_SENTENCE = "source_sentence"
DEFAULT_PAUSE = 1.2
DEFAULT_TRAILING_PAUSE = 2.0

is_lexical = pl.col("kind").is_in(["content", "function"])
"""The rows that lexical models see: neither fillers nor fragments."""

starts_stream = (pl.col("recording").ne_missing(pl.col("recording").shift())) | (
    pl.col("speaker").ne_missing(pl.col("speaker").shift())
)
"""True on each speaker's first word in a recording."""

# Below this, full stops are taken for stray abbreviations in an unpunctuated transcript.
_LEAST_SENTENCE_ENDS_PER_WORD = 0.01
_RENAME = "Rename that column, or leave it out."
_STREAM, _RECORDING, _ENDS = "__stream", "__recording", "__ends"


def as_words(table: Any) -> pl.DataFrame:
    """A word table from any Polars or pandas frame with a `word` column. A complete one is kept."""
    frame = as_frame(table)
    return frame if is_complete(frame) else build_table(frame)


def is_complete(table: pl.DataFrame) -> bool:
    """Whether a frame is a word table already: every column there, and the rows in order."""
    return all(table.schema.get(name) == dtype for name, dtype in SCHEMA.items()) and _is_in_order(table)


def build_table(
    rows: pl.DataFrame,
    *,
    lexicon: Lexicon = ENGLISH,
    sentence_pause: float = DEFAULT_PAUSE,
    trailing_pause: float = DEFAULT_TRAILING_PAUSE,
    first_sentence: int = 0,
) -> pl.DataFrame:
    """Complete, check and sort a reader's rows. Other columns pass through untouched.

    A silence of `sentence_pause` seconds ends a sentence in a recording without punctuation, and one of
    `trailing_pause` in a recording with it. No sentence number is below `first_sentence`.
    """
    table = checked_rows(rows)
    table = table.with_columns(pl.col("recording").fill_null("recording")).with_columns(
        pl.col("speaker").fill_null(pl.col("recording"))
    )
    table = _in_spoken_order(_with_tokens(table, lexicon))
    table = _without_bare_punctuation(table)
    table = _with_sentences(table, _sentence_starts(table, sentence_pause, trailing_pause), first_sentence)
    others = [name for name in rows.columns if name not in SCHEMA and name not in HINTS]
    added = [name for name in (PUNCTUATION, SOURCE_SENTENCE) if name in table and name not in others]
    return table.with_columns(position=_kept_or_counted_positions()).select(
        *SCHEMA, pl.selectors.by_name(others + added)
    )


def checked_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """A reader's rows with every column of the schema and every hint, typed, and with consistent times."""
    if "word" not in rows.columns:
        raise TalkbitsError(f"A word table needs a column named word; this has {', '.join(rows.columns)}.")
    table = rows.with_columns(
        pl.lit(cast_column(rows[name], dtype)) if name in rows.columns else pl.lit(None, dtype).alias(name)
        for name, dtype in {**SCHEMA, **HINTS}.items()
    )
    if foreign := sorted(set(table["kind"].drop_nulls().unique()) - set(KINDS)):
        raise TalkbitsError(f"The column kind holds {foreign[0]!r}, not one of {', '.join(KINDS)}. {_RENAME}")
    return _with_times(table)


def stream_numbers(table: pl.DataFrame, keys: list[str] = STREAM) -> tuple[pl.DataFrame, pl.Series]:
    """The distinct values of `keys`, sorted, and each row's place among them. Quickest on grouped rows."""
    changes = pl.any_horizontal(pl.col(key).ne_missing(pl.col(key).shift()) for key in keys)
    begins = table.select(changes | (pl.int_range(pl.len()) == 0)).to_series()
    heads = table.select(keys).filter(begins)
    distinct = heads.unique().sort(keys)
    numbered = heads.join(
        distinct.with_row_index("__number"), on=keys, nulls_equal=True, maintain_order="left"
    )
    return distinct, numbered["__number"].gather(begins.cum_sum() - 1)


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


def _changes(column: pl.Expr) -> pl.Expr:
    return column.ne_missing(column.shift())


_new_stream = _changes(pl.col(_STREAM))


def _is_in_order(table: pl.DataFrame) -> bool:
    if any(table[name].has_nulls() for name in (*KEY, "sentence", "token", "kind")):
        return False
    begins = table.select(starts_stream).to_series()
    streams = table.select(STREAM).filter(begins)
    sentences = table["sentence"].filter(begins | (table["sentence"].diff() != 0))
    return (
        (begins | (table["position"].diff() > 0)).all()
        and sentences.n_unique() == sentences.len()
        and streams.equals(streams.unique().sort(STREAM))
    )


def cast_column(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    """A column of the schema in its own type, losing nothing. A `sentence` may stay a label."""
    if column.dtype == dtype:
        return column
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        raise TalkbitsError(f"The column {column.name} holds {column.dtype}, not single values. {_RENAME}")
    if column.dtype in (pl.Duration, pl.Time) and dtype == pl.Float64:
        return column.cast(pl.Duration("ns")).to_physical() / 1e9
    if column.dtype.is_float():
        # Pandas turns whole numbers with gaps into floats.
        column = column.fill_nan(None)
        if dtype != pl.Float64 and (column == column.round()).all():
            column = column.cast(pl.Int64, strict=False)
    elif not column.dtype.is_integer():
        column = column.cast(pl.String)
    if column.name == "sentence":
        return column.cast(pl.Int64 if column.dtype.is_integer() or not column.count() else pl.String)
    if dtype == pl.Int64 and column.dtype.is_float():
        column = column.cast(pl.String)
    cast = column.cast(dtype, strict=False)
    if (lost := column.filter(cast.is_null()).drop_nulls()).len():
        wanted = "a whole number" if dtype == pl.Int64 else "a number"
        raise TalkbitsError(f"The column {column.name} holds {lost[0]!r} where {wanted} belongs. {_RENAME}")
    return cast


def _with_times(table: pl.DataFrame) -> pl.DataFrame:
    start, end, duration = pl.col("start"), pl.col("end"), pl.col("duration")
    table = table.with_columns(
        pl.when(time != 0, time.is_finite()).then(time).when(time == 0).then(0.0)
        for time in (start, end, duration)
    )
    # Twice the error of times rounded to hundredths.
    if (clash := table.filter((end - start - duration).abs() > 0.021)).height:
        row = clash.row(0, named=True)
        raise TalkbitsError(
            f"The word {row['word']!r} runs from {row['start']} to {row['end']} s, but the "
            f"column duration says {row['duration']}. {_RENAME}"
        )
    span = pl.coalesce((end - start).round(9), duration)
    return table.with_columns(
        end=pl.coalesce(end, (start + duration).round(9)), duration=pl.when(span > 0).then(span)
    )


def _with_tokens(table: pl.DataFrame, lexicon: Lexicon) -> pl.DataFrame:
    """Describe each distinct form once, and drop the rows that stand for silence or noise."""
    written = table["word"].fill_null("")
    forms = written.unique()
    form = pl.lit(forms)
    described = lexicon.describe(forms).with_columns(
        ends=ends_sentence(form), silence=is_silence(form), noise=is_noise(form)
    )
    derived = described[written.cast(pl.Enum(forms)).to_physical()]
    if (given := table["token"].count()) and (table["token"] != derived["token"]).sum() > given / 2:
        raise TalkbitsError(f"The column token is not the normalised form of the column word. {_RENAME}")
    kind = pl.col("kind")
    may_be_pause = kind.is_null() & (pl.col("start").is_not_null() | pl.col("end").is_not_null())
    pauses = may_be_pause & (
        pl.lit(derived["noise"]) | (derived["silence"] & ~table[SPOKEN].fill_null(False))
    )
    # The user's own word lists overrule the classes that a table was saved with.
    stated = kind if lexicon == ENGLISH else pl.when(kind == "fragment").then(kind)
    return table.with_columns(
        word=derived["word"],
        token=pl.coalesce("token", derived["token"]),
        kind=pl.when(FRAGMENT).then(pl.lit("fragment")).otherwise(pl.coalesce(stated, derived["kind"])),
        __ends=derived["ends"],
        __pause=pauses,
    ).filter(~pl.col("__pause"))


def _in_spoken_order(table: pl.DataFrame) -> pl.DataFrame:
    streams, numbers = stream_numbers(table)
    recordings = streams["recording"].rle_id().gather(numbers)
    table = table.with_columns(numbers.alias(_STREAM), recordings.alias(_RECORDING))
    if not numbers.is_sorted():
        table = table[table.select(pl.arg_sort_by(_STREAM, maintain_order=True)).to_series()]
    stated = pl.coalesce("position", ORDER)
    if table.select(stated.has_nulls()).item():
        table = _in_order_of_time(table, stated.has_nulls().over(_STREAM))
        stated = pl.when(~stated.has_nulls().over(_STREAM)).then(stated)
    if table.select((~_new_stream & (stated.diff() < 0)).any()).item():
        table = table.sort(_STREAM, stated, maintain_order=True)
    if (twice := table.filter((pl.col("position").diff() == 0) & ~_new_stream)).height:
        recording, speaker, position = twice.select(KEY).row(0)
        raise TalkbitsError(
            f"{recording}: speaker {speaker} has position {position} twice. The column position counts a "
            f"speaker's words through a recording. {_RENAME}"
        )
    return table


def _in_order_of_time(table: pl.DataFrame, unnumbered: pl.Expr) -> pl.DataFrame:
    """Sort the streams whose words are out of order. An untimed row stays behind the one that it followed."""
    start, end = pl.col("start"), pl.col("end")
    onset = pl.when(start.is_not_null()).then(pl.min_horizontal(start, end))
    words = table.select(_STREAM, onset=onset, token="token", unnumbered=unnumbered)
    words = words.filter("unnumbered", pl.col("token") != "", pl.col("onset").is_not_null())
    disordered = words.filter(~_new_stream & (pl.col("onset").diff() < 0))[_STREAM].unique()
    if disordered.is_empty():
        return table
    offset = pl.when(start.is_not_null()).then(pl.max_horizontal(start, end))
    moves = pl.col(_STREAM).is_in(disordered.implode())
    times = [pl.when(moves).then(time).forward_fill().over(_STREAM) for time in (onset, offset)]
    return table.sort(_STREAM, *times, maintain_order=True)


def _without_bare_punctuation(table: pl.DataFrame) -> pl.DataFrame:
    """Move punctuation that stands alone into a column of the word before it."""
    is_word = pl.col("token") != ""
    if table.select(is_word.all()).item():
        return table
    # A mark that opens a stream or a line follows no word.
    opens = _new_stream | _changes(pl.col(LINE))
    follows_word = pl.when(is_word | opens).then(is_word).forward_fill()
    marks = table.select("word", _ENDS, host=pl.when(~is_word & follows_word).then(is_word.cum_sum()))
    marks = marks.filter(pl.col("host").is_not_null(), pl.col("word") != "")
    table = table.filter(is_word)
    if marks.is_empty():
        return table
    several = pl.col("host").is_duplicated()
    joined = marks.filter(several).group_by("host").agg(pl.col("word").str.join(" "), pl.col(_ENDS).any())
    marks = pl.concat([marks.remove(several), joined.select(marks.columns)])
    places = pl.repeat(None, table.height, dtype=pl.Int64, eager=True)
    marks = marks[places.scatter(marks["host"] - 1, pl.int_range(marks.height, eager=True))]
    earlier = [pl.col(PUNCTUATION).cast(pl.String)] if PUNCTUATION in table.columns else []
    return table.with_columns(
        pl.coalesce(*earlier, marks["word"]).alias(PUNCTUATION), pl.col(_ENDS) | marks[_ENDS].fill_null(False)
    )


def _sentence_starts(table: pl.DataFrame, pause: float, trailing_pause: float) -> pl.Series:
    ends, label, line = pl.col(_ENDS), pl.col("sentence"), pl.col(LINE)
    gap = (pl.col("start") - pl.col("end").shift()).round(6)
    begins = _changes(pl.col(SEGMENT)) | (
        pl.when(ends.mean().over(_RECORDING) >= _LEAST_SENTENCE_ENDS_PER_WORD)
        .then(ends.shift() | (gap >= trailing_pause))
        .otherwise(gap >= pause)
    )
    if table[LINE].count():
        begins = pl.when(line.is_not_null()).then(_changes(line)).otherwise(begins)
    if table["sentence"].count():
        labelled = label.is_not_null().any().over(_STREAM)
        begins = (
            pl.when(labelled).then(label.is_not_null() & _changes(label.forward_fill())).otherwise(begins)
        )
    return table.select((_new_stream | begins).fill_null(False)).to_series()


def _with_sentences(table: pl.DataFrame, begins: pl.Series, first: int) -> pl.DataFrame:
    """Keep a recording's own sentence numbers where they are unique, and otherwise count on."""
    counted, given = begins.cum_sum().cast(pl.Int64) - 1, table["sentence"]
    if not given.count():
        return table.with_columns(sentence=counted + first)
    numbers = given.cast(pl.Int64, strict=False)
    own, count = pl.col("own"), pl.col("count")
    recordings = (
        pl.DataFrame({_RECORDING: table[_RECORDING], "own": numbers, "count": counted})
        .group_by(_RECORDING, maintain_order=True)
        .agg(
            unique=~own.has_nulls() & (own.n_unique() == count.n_unique()),
            lowest=own.min(),
            highest=own.max(),
            first=count.first(),
            last=count.last(),
        )
    )
    shifts: list[int | None] = []
    for _, unique, lowest, highest, counted_from, counted_to in recordings.iter_rows():
        shift = None if unique and lowest >= first else first - counted_from
        first = 1 + (highest if shift is None else counted_to + shift)
        shifts.append(shift)
    renumbered = counted + pl.Series(shifts, dtype=pl.Int64).gather(table[_RECORDING].rle_id())
    replaced = table.select(pl.when(renumbered.is_not_null()).then("sentence")).to_series()
    if replaced.count() and SOURCE_SENTENCE not in table.columns:
        table = table.with_columns(replaced.alias(SOURCE_SENTENCE))
    return table.with_columns(sentence=renumbered.fill_null(numbers))


def _kept_or_counted_positions() -> pl.Expr:
    # Positions are given once, so that a filtered table still joins to the one it came from.
    row = pl.int_range(pl.len())
    counted = row - pl.when(_new_stream).then(row).forward_fill()
    return pl.when(pl.col("position").has_nulls().over(_STREAM)).then(counted).otherwise("position")
