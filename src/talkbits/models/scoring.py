"""Adding models' columns to a word table, a bounded piece at a time."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from typing import Any, get_args

import numpy as np
import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.execution.cache import cached_table
from talkbits.execution.workers import map_on_workers, single_threaded_algebra
from talkbits.files import PathLike, as_paths
from talkbits.models.base import Context, Model, ScoreOptions
from talkbits.models.loading import load_model
from talkbits.progress import collecting_notes, note, track
from talkbits.tables import add_columns, is_frame, refuse_taken, table_digest
from talkbits.words import PUNCTUATION, SCHEMA, is_lexical, is_timed

# Pieces are cut by content alone, so the number of workers changes no result.
_ROWS_PER_PIECE = 125_000
_ROWS_PER_COSTLY_PIECE = 4_000


def score(
    corpus: Any,
    models: Mapping[str, Model | PathLike] | Model,
    *,
    context: Context = "sentence",
    audio: PathLike | Iterable[PathLike] | None = None,
    **reading: Any,
) -> pl.DataFrame:
    """The word table with `surprisal_NAME`, in bits, and any other columns of each model.

    `corpus` is a data frame or paths; `reading` takes the options of `read`. `models` maps each NAME to a
    model or to what `load_model` takes; a lone model is named after its kind. `context` is how far back a
    neural model sees. `audio` is where a prosody model looks, besides beside the transcripts.
    """
    from talkbits.formats.reading import read

    options = score_options(corpus, context, audio)
    loaded = load_models({models.kind: models} if isinstance(models, Model) else models)
    words = read(corpus, **reading)
    return pl.concat(score_batches([words], loaded, options, rows=words.height), rechunk=False)


def score_options(corpus: Any, context: Context, audio: PathLike | Iterable[PathLike] | None) -> ScoreOptions:
    """Audio is sought where the user says, or else beside the corpus."""
    if context not in get_args(Context):
        raise TalkbitsError(f"--context must be one of {', '.join(get_args(Context))}, not {context}.")
    return ScoreOptions(context, tuple(as_paths(audio) or ([] if is_frame(corpus) else as_paths(corpus))))


def load_models(models: Mapping[str, Model | PathLike]) -> dict[str, Model]:
    """Open each model, having checked that its name can stand in a formula."""
    if not isinstance(models, Mapping):
        raise TalkbitsError('Give the models with their names, as in {"trigram": model}.')
    for name in models:
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise TalkbitsError(f"The model name {name!r} must consist of letters, digits, _, . and -.")
    return {name: load_model(source) for name, source in models.items()}


def column_names(models: Mapping[str, Model]) -> list[str]:
    return [column.format(name) for name, model in models.items() for column in model.columns]


def score_batches(
    batches: Iterable[pl.DataFrame],
    models: Mapping[str, Model],
    options: ScoreOptions,
    *,
    rows: int | None = None,
) -> Iterator[pl.DataFrame]:
    """Score a stream of word tables, holding only a few pieces of it. `rows` sizes the progress bar."""

    def checked() -> Iterator[pl.DataFrame]:
        for batch in batches:
            refuse_taken(batch.columns, column_names(models))
            yield batch

    stream = checked()
    for name, model in models.items():
        stream = _scored(stream, name, model, options)
    return track(stream, f"Scoring with {', '.join(models)}", rows, weight=len)


def _scored(
    batches: Iterable[pl.DataFrame], name: str, model: Model, options: ScoreOptions
) -> Iterator[pl.DataFrame]:
    waiting: deque[pl.DataFrame] = deque()

    def inputs() -> Iterator[pl.DataFrame]:
        for piece in _pieces(batches, model, options):
            waiting.append(piece)
            yield piece.select(
                column for column in piece.columns if column in SCHEMA or column == PUNCTUATION
            )

    shared = model, options, model.identity if model.costly else ""
    remarks: Counter[str] = Counter()
    lexical = scored = 0
    with single_threaded_algebra() if model.kind == "prosody" else nullcontext(), collecting_notes():
        for scores, said in map_on_workers(_score_piece, shared, inputs(), threaded=model.threaded):
            piece = waiting.popleft()
            remarks.update(said)
            lexical += piece.select(is_lexical.sum()).item()
            scored += scores[model.columns[0]].count()
            yield add_columns(piece, scores.rename(lambda column: column.format(name)))
    for remark, count in (+remarks).items():
        note(f"{name}: {count:,} {remark}.")
    if scored < lexical / 2:
        note(f"{name}: only {scored:,} of {lexical:,} words have a score. Does the model suit this corpus?")


def _score_piece(
    shared: tuple[Model, ScoreOptions, str], words: pl.DataFrame
) -> tuple[pl.DataFrame, dict[str, int]]:
    model, options, identity = shared
    if not words.height:
        return pl.DataFrame(schema=dict.fromkeys(model.columns, pl.Float64)), {}
    if model.costly:
        key = identity, options.context, table_digest(words.with_columns(pl.col("sentence").rle_id()))
        scores = cached_table(model.kind, key, lambda: model.score_rows(words, options))
    else:
        scores = model.score_rows(words, options)
    remarks, seen = model.remarks(words, scores), model.recordings_seen(words, thorough=options.unseen_only)
    if options.unseen_only:
        scores = scores.select(pl.when(~words["recording"].is_in(seen)).then(pl.all()).name.keep())
    outcome = "have no scores" if options.unseen_only else "are not held out: their surprisals are too low"
    return scores, {**remarks, f"of these recordings were in its training data, and so {outcome}": len(seen)}


def _pieces(batches: Iterable[pl.DataFrame], model: Model, options: ScoreOptions) -> Iterator[pl.DataFrame]:
    """Regroup into tables of about equal size, cut only where the model does not look across."""
    rows = _ROWS_PER_PIECE
    if model.costly:
        # Small pieces keep all cores busy to the end; a model with its own threads gains from large ones.
        rows = _ROWS_PER_COSTLY_PIECE * (4 if model.threaded else 1)
    held: pl.DataFrame | None = None
    for batch in batches:
        held = batch if held is None else pl.concat([held, batch], rechunk=False)
        splits = (
            "sentence"
            if model.by_sentence or (options.context == "sentence" and not is_timed(held))
            else "recording"
        )
        ends = held[splits].rle().struct.field("len").cum_sum().to_numpy()
        first = 0
        while (place := np.searchsorted(ends, first + rows)) < len(ends) - 1:
            yield held[first : ends[place]]
            first = int(ends[place])
        held = held[first:]
    if held is not None:
        yield held
