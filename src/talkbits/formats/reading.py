"""Files, folders and archives in any format, to one word table.

Every file is parsed and put aside first, since the names of recordings and speakers, and the columns, depend
on the whole corpus. The table is then built from any run of recordings, so parts equal the whole.
"""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.files import as_paths
from talkbits.formats.catalog import PLAIN, TABLE, is_wanted
from talkbits.formats.collecting import Collection
from talkbits.formats.options import ReadOptions
from talkbits.formats.recordings import settle_recordings
from talkbits.formats.rows import SOURCE, repeated_indices
from talkbits.formats.shelf import Shelf
from talkbits.formats.sources import Source, find_sources
from talkbits.formats.speakers import speaker_table
from talkbits.formats.tables import with_known_types, word_rows
from talkbits.lexicon import function_word_counts, too_few_function_words
from talkbits.progress import note
from talkbits.settings import split_options
from talkbits.tables import as_frame, refuse_taken
from talkbits.words import PUNCTUATION, SCHEMA, SOURCE_SENTENCE, STREAM, build_table, is_complete

BATCH_ROWS = 250_000


@dataclass(frozen=True)
class Corpus:
    words: pl.DataFrame
    files: list[Path]
    """The user's files that were read: transcripts or their archives, metadata and word lists."""
    skipped: list[tuple[str, str]]
    """The name of each file that `skip_bad` left out, and why."""


@dataclass(frozen=True)
class BatchedCorpus:
    batches: Iterator[pl.DataFrame]
    files: list[Path]
    skipped: list[tuple[str, str]]


def read(corpus: Any, **options: Any) -> pl.DataFrame:
    """The word table of one or several files, folders or archives, or of a Polars or pandas frame.

    `options` are the fields of `ReadOptions`, such as `tier="words"` or `columns={"word": "Wort"}`.
    """
    return read_corpus(corpus, *split_options(options, ReadOptions)).words


def read_corpus(corpus: Any, options: ReadOptions | None = None) -> Corpus:
    """`read`, with the files that were read and those that were skipped."""
    options = options or ReadOptions()
    if _is_frame(corpus) and options == ReadOptions() and is_complete(corpus := as_frame(corpus)):
        _point_out_removed_words(_removed_words(corpus))
        return Corpus(corpus, [], [])
    collection, files = _collect(corpus, options, Shelf(None))
    # Built in parts, since building takes several times the memory of what it makes.
    parts = list(_built(collection, BATCH_ROWS))
    schema = _common_schema([part.schema for part in parts], collection)
    return Corpus(pl.concat(_conformed(part, schema) for part in parts), files, collection.skipped)


def read_batches(
    corpus: Any, options: ReadOptions | None = None, *, rows: int = BATCH_ROWS
) -> Iterator[pl.DataFrame]:
    """The table of `read` in parts of about `rows` rows, in memory that does not grow with the corpus.

    A part holds whole recordings. Only a long plain-text file is cut, between two sentences.
    """
    with open_batches(corpus, options, rows=rows) as opened:
        yield from opened.batches


@contextmanager
def open_batches(
    corpus: Any, options: ReadOptions | None = None, *, rows: int = BATCH_ROWS
) -> Iterator[BatchedCorpus]:
    """`read_batches`, with the files. Bad input is found before the first part is given."""
    with (
        tempfile.TemporaryDirectory(prefix="talkbits-") as parsed,
        tempfile.TemporaryDirectory(prefix="talkbits-") as built,
    ):
        collection, files = _collect(corpus, options or ReadOptions(), Shelf(Path(parsed)))
        shelf = Shelf(Path(built))
        for words in _built(collection, rows):
            shelf.add(words)
        schema = _common_schema(shelf.schemas, collection)
        batches = (_conformed(words, schema) for words in shelf)
        yield BatchedCorpus(batches, files, collection.skipped)


def _common_schema(schemas: list[pl.Schema], collection: Collection) -> dict[str, pl.DataType]:
    """The columns that building adds come last, and may be in some parts only."""
    schema = {name: dtype for own in schemas for name, dtype in own.items()}
    for name in (PUNCTUATION, SOURCE_SENTENCE):
        if name in schema and name not in _columns(collection):
            schema[name] = schema.pop(name)
    return schema


def _is_frame(corpus: Any) -> bool:
    return isinstance(corpus, pl.DataFrame | pl.LazyFrame) or hasattr(corpus, "columns")


def _collect(corpus: Any, options: ReadOptions, shelf: Shelf) -> tuple[Collection, list[Path]]:
    collection = Collection(options, shelf)
    files = options.side_files()
    if _is_frame(corpus):
        rows = word_rows(as_frame(corpus), "The data frame", options).with_columns(pl.lit(0).alias(SOURCE))
        collection.add_rows(rows, [Source("recording", Path(), Path(), Path())], TABLE)
        settle_recordings(collection)
        place = "The data frame"
    else:
        paths, lists = as_paths(corpus), {path.resolve() for path in files}
        with find_sources(paths, is_wanted, on_error=collection.skip) as sources:
            collection.add_files(
                [s for s in sources if s.named or not lists or s.origin.resolve() not in lists]
            )
            settle_recordings(collection)
            for source, format in collection.formats.items():
                if source not in collection.passed_over:
                    companions = format.companions(source) if source.path == source.origin else []
                    files += [file.origin for file in (source, *companions)]
        place = ", ".join(map(str, paths[:3])) or "The corpus"
    _report(collection, place)
    return collection, list(dict.fromkeys(files))


def _report(collection: Collection, place: str) -> None:
    reasons = [
        reason for source, reason in collection.passed_over.items() if source.filename != "results.json"
    ]
    if not collection.strands:
        cause = next(iter([*reasons, *(f"{name}: {reason}" for name, reason in collection.skipped)]), "")
        raise TalkbitsError(
            f"{place}: no words were found. {cause or 'Give transcripts in a supported format.'}"
        )
    for reason in reasons[:3]:
        note(f"Passed over {reason}")
    if rest := [
        source.filename for source, reason in collection.passed_over.items() if reason in reasons[3:8]
    ]:
        note(f"Passed over {len(reasons) - 3} more files for such reasons, among them {', '.join(rest)}.")
    if collection.copies:
        copy, original, recording = collection.copies[0]
        others = f" So were {len(collection.copies) - 1} other copies." if len(collection.copies) > 1 else ""
        note(f"{copy.name} repeats the recording {recording} of {original.name}, and was left out.{others}")


def _columns(collection: Collection) -> dict[str, pl.DataType]:
    """Every file's columns, each in a type that holds all of its values."""
    schemas = {
        tuple(collection.shelf.schemas[frame].items()): None
        for frame in sorted({s.frame for s in collection.strands})
    }
    try:
        empty = pl.concat([pl.DataFrame(schema=dict(schema)) for schema in schemas], how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise TalkbitsError(
            f"The files give one column types that do not mix ({error}). Rename it in some."
        ) from error
    return dict(with_known_types(empty).schema)


def _conformed(frame: pl.DataFrame, schema: dict[str, pl.DataType]) -> pl.DataFrame:
    return frame.select(
        pl.lit(frame[name].cast(dtype)) if name in frame.columns else pl.lit(None, dtype).alias(name)
        for name, dtype in schema.items()
    )


def _built(collection: Collection, rows: int) -> Iterator[pl.DataFrame]:
    options, columns = collection.options, _columns(collection)
    lexicon, owners = options.lexicon(), speaker_table(collection.strands, options)
    facts = [name for name in owners.columns if name not in (*STREAM, "channel")]
    refuse_taken([*columns, *SCHEMA], facts)
    previous: pl.DataFrame | None = None
    matches = total = sentence = removed = 0
    for group in _groups(collection, rows):
        words = build_table(
            _gathered(collection, group, columns, owners),
            lexicon=lexicon,
            sentence_pause=options.sentence_pause,
            trailing_pause=options.trailing_pause,
            first_sentence=sentence,
        )
        if words.is_empty():
            continue
        if previous is not None and previous["recording"].item() == words["recording"][0]:
            goes_on = pl.col("recording") == words["recording"][0]
            words = words.with_columns(pl.col("position") + goes_on * (previous["position"].item() + 1))
        previous, sentence = words.tail(1), words.select(pl.max("sentence")).item() + 1
        counts = function_word_counts(words)
        matches, total = matches + counts[0], total + counts[1]
        removed += _removed_words(words)
        yield words
    _point_out_removed_words(removed)
    if previous is None:
        raise TalkbitsError(
            f"{collection.strands[0].source.name}: no words were found, only pauses or punctuation."
        )
    if too_few_function_words(matches, total):
        note(
            "Almost no word matches the function-word list, so nearly all count as content words. If the "
            "corpus is not English, give its function words with --function-words FILE, and --fillers FILE."
        )


def _removed_words(words: pl.DataFrame) -> int:
    """How many positions are missing inside sentences, as in a table that was filtered."""
    skipped = (pl.col("position").diff() - 1).filter(pl.col("sentence").diff() == 0)
    return int(words.select(skipped.sum()).item())


def _point_out_removed_words(count: int) -> None:
    if count:
        note(
            f"By its column position, the table lacks {count:,} of the words inside its sentences. Models take "
            "the words that are left for neighbours, so score or analyze the whole table, and filter afterwards."
        )


def _groups(collection: Collection, rows: int) -> Iterator[list[int]]:
    """The strands' indices, in lots that hold whole recordings in order."""
    strands = collection.strands
    in_order = sorted(range(len(strands)), key=lambda index: strands[index].recording or "")
    group: list[int] = []
    held = 0
    for _, run in groupby(in_order, lambda index: strands[index].recording):
        own = list(run)
        is_text = all(strands[index].format is PLAIN for index in own)
        for part in [[index] for index in own] if is_text else [own]:
            size = sum(strands[index].rows for index in part)
            if group and held + size > rows:
                yield group
                group, held = [], 0
            group += part
            held += size
    yield group


def _gathered(
    collection: Collection, group: Iterable[int], columns: dict[str, pl.DataType], owners: pl.DataFrame
) -> pl.DataFrame:
    """The rows of these strands, with their recordings, speakers and facts."""
    strands = collection.strands
    parts: dict[int, pl.DataFrame] = {}
    for frame, run in groupby(sorted(group), lambda index: strands[index].frame):
        indices = list(run)
        first, last = strands[indices[0]], strands[indices[-1]]
        rows = _conformed(collection.shelf[frame][first.offset : last.offset + last.rows], columns)
        taken = {
            index: rows.slice(strands[index].offset - first.offset, strands[index].rows) for index in indices
        }
        # A slice would keep the whole of a frame in memory, and a shuffled table has every recording in each.
        parts |= {index: _copied(part) for index, part in taken.items()} if collection.shelf.folder else taken
    order = owners[list(parts)].select(*STREAM, index=pl.Series(list(parts))).sort(*STREAM, "index")["index"]
    rows = pl.concat([parts[index] for index in order]).rechunk()
    own = owners[order.gather(repeated_indices([strands[index].rows for index in order]))]
    if "channel" in own.columns and "channel" in rows.columns:
        own = own.with_columns(pl.coalesce("channel", rows["channel"]))
    return rows.with_columns(own.get_columns())


def _copied(frame: pl.DataFrame) -> pl.DataFrame:
    return frame[pl.int_range(frame.height, eager=True)]
