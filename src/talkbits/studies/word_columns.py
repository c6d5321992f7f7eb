"""Everything that the studies of duration add to a word table before they select rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.features.controls import CONTEXT_COLUMNS, context_controls, held_out_log_frequency
from talkbits.features.density import informativity
from talkbits.features.expected_duration import expected_durations
from talkbits.features.flite import flite_durations
from talkbits.folds import Folds
from talkbits.models.base import Model, ScoreOptions
from talkbits.models.scoring import column_names, score_batches
from talkbits.models.seen import seen_recordings
from talkbits.models.semantic.model import SemanticModel
from talkbits.progress import step
from talkbits.studies.duration_settings import DurationSettings
from talkbits.studies.language_models import HELD_OUT_COLUMNS, background_log_frequency
from talkbits.tables import add_columns

BACKGROUND_COLUMNS = (
    "surprisal_background_ngram",
    "surprisal_background_semantic",
    "log_background_frequency",
)
CONTROL_COLUMNS = (
    "expected_duration",
    "log_frequency",
    *CONTEXT_COLUMNS,
    "informativity",
    "backward_informativity",
)


@dataclass(frozen=True)
class OutsideModels:
    """The models that were not trained on the corpus."""

    named: Mapping[str, Model]
    options: ScoreOptions
    background: SemanticModel | None
    background_files: list[Path]

    def describe(self) -> dict[str, Any]:
        described = {
            name: model.describe() | ({"context": self.options.context} if model.kind == "neural" else {})
            for name, model in self.named.items()
        }
        return ({"background": self.background.describe()} if self.background else {}) | described

    def add_scores(self, words: pl.DataFrame) -> pl.DataFrame:
        """A recording that a model was trained on gets nulls from it."""
        models = dict(self.named)
        if self.background:
            if seen := seen_recordings(words, self.background.seen):
                raise TalkbitsError(
                    f"The background holds recordings of the corpus itself, such as {seen[0]}, and a model must "
                    "not score what it was trained on. Take them out of --background."
                )
            models = {
                "background_ngram": self.background.ngram,
                "background_semantic": self.background,
            } | models
            words = add_columns(words, background_log_frequency(words, self.background.ngram).to_frame())
        options = replace(self.options, unseen_only=True)
        return pl.concat(score_batches([words], models, options, rows=words.height), rechunk=True)


def planned_columns(
    models: Mapping[str, Model], *, has_background: bool, expected_duration: str
) -> list[str]:
    """The columns to come, so that a clash of names is found before any work is done."""
    columns = [
        *HELD_OUT_COLUMNS,
        *CONTROL_COLUMNS,
        *BACKGROUND_COLUMNS * has_background,
        *column_names(models),
    ]
    return [column for column in columns if column != expected_duration]


def expected_duration_column(words: pl.DataFrame, folds: Folds, source: str, longest: float) -> pl.Series:
    """In seconds, from the `regression`, from `flite`, or from the user's column of that name."""
    if source == "flite":
        return flite_durations(words)
    if source == "regression":
        with step("Fitting expected durations"):
            return expected_durations(words, folds, longest=longest)
    given = pl.col(source).cast(pl.Float64)
    seconds = words.select(expected_duration=pl.when(given.is_finite() & (given > 0)).then(given))
    if (seconds.median().item() or 0) > 10:
        raise TalkbitsError(
            f"--expected-duration {source}: these are too large to be seconds. Divide them by 1000."
        )
    return seconds.to_series()


def add_controls(words: pl.DataFrame, folds: Folds, settings: DurationSettings) -> pl.DataFrame:
    """`words` has `HELD_OUT_COLUMNS` already."""
    longest = settings.longest_duration
    expected = expected_duration_column(words, folds, settings.expected_duration, longest)
    with step("Computing controls"):
        controls = [
            *([] if settings.expected_duration == expected.name else [expected]),
            held_out_log_frequency(words, folds),
            *context_controls(words, expected, rate_window=settings.rate_window, longest=longest),
            informativity(words["token"], words["surprisal_ngram"]).alias("informativity"),
            informativity(words["token"], words["backward_surprisal"]).alias("backward_informativity"),
        ]
    return add_columns(words, pl.DataFrame(controls))
