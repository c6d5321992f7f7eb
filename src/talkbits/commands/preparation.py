"""The steps that `analyze` and `replicate sayeed` begin with."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.files import PathLike, as_paths
from talkbits.formats.options import ReadOptions
from talkbits.lexicon import looks_foreign
from talkbits.models.base import Model, ScoreOptions
from talkbits.models.options import NgramSettings, SampleSettings, SemanticSettings
from talkbits.models.scoring import score_batches
from talkbits.models.semantic.model import SemanticModel
from talkbits.studies.language_models import background_log_frequency, background_model
from talkbits.studies.methods import BACKGROUND
from talkbits.tables import add_columns, refuse_taken


def require_function_words(words: pl.DataFrame, reading: ReadOptions) -> None:
    """Without the language's function words, every word would be studied as a content word."""
    if looks_foreign(words):
        known = (
            f"those in {reading.function_words}" if reading.function_words else "the English function words"
        )
        raise TalkbitsError(
            f"Almost no word of the corpus is among {known}, so its content words cannot be told from the "
            "rest. Give this language's list, a word a line, with --function-words FILE."
        )


def model_files(models: Mapping[str, Model | PathLike] | None) -> list[Path]:
    named: Iterable[PathLike] = (
        source for source in (models or {}).values() if not isinstance(source, Model)
    )
    return [path for path in as_paths(named) if path.is_file()]


def with_own_ngrams(named: Mapping[str, Model]) -> dict[str, Model]:
    """Add each semantic model's n-gram as NAME_ngram. Against any other, more text would pass for meaning."""
    own = {f"{name}_ngram": model.ngram for name, model in named.items() if isinstance(model, SemanticModel)}
    refuse_taken([f"surprisal_{name}" for name in named], [f"surprisal_{name}" for name in own])
    return {**own, **named}


@dataclass(frozen=True)
class OutsideScores:
    """What is kept of the models that were not trained on the corpus. They are large, and are let go."""

    words: pl.DataFrame
    described: dict[str, Any]
    kinds: dict[str, str]
    """The kind of model behind each column that the user's models add."""
    background_files: list[Path]


def score_with_outside_models(
    words: pl.DataFrame,
    named: Mapping[str, Model],
    options: ScoreOptions,
    background: list[Path],
    reading: ReadOptions,
    ngram: NgramSettings,
    semantic: SemanticSettings,
    sample: SampleSettings,
) -> OutsideScores:
    """Score with the user's models and the background's. A model gives nulls for a recording that it saw."""
    files: list[Path] = []
    models, described = with_own_ngrams(named), {}
    if background:
        trained, files = background_model(background, reading, ngram, semantic, sample)
        seen = trained.recordings_seen(words, thorough=True)
        if len(seen) >= words["recording"].n_unique() / 2:
            raise TalkbitsError(
                f"The background holds recordings of the corpus itself, such as {seen[0]}, and a model must "
                "not score what it was trained on. Take them out of --background."
            )
        models = {"background_ngram": trained.ngram, "background_semantic": trained} | models
        words = add_columns(words, background_log_frequency(words, trained.ngram).to_frame())
        described[BACKGROUND] = trained.describe()
    for name, model in named.items():
        context = {"context": options.context} if model.kind == "neural" else {}
        described[name] = {"kind": model.kind} | model.describe() | context
    scored = score_batches([words], models, replace(options, unseen_only=True), rows=words.height)
    kinds = {column.format(name): model.kind for name, model in named.items() for column in model.columns}
    return OutsideScores(pl.concat(scored, rechunk=True) if models else words, described, kinds, files)
