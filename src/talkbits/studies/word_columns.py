"""Everything that the studies of duration add to a word table before they select rows."""

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.features.controls import CONTEXT_COLUMNS, context_controls, held_out_log_frequency
from talkbits.features.density import informativity
from talkbits.features.expected_duration import expected_durations, typical_durations
from talkbits.features.flite import flite_durations
from talkbits.folds import Folds
from talkbits.progress import step
from talkbits.studies.duration_settings import DurationSettings
from talkbits.studies.language_models import HELD_OUT_COLUMNS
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


def own_columns(expected_duration: str) -> list[str]:
    """The columns that the duration study adds. The user may have given `expected_duration` under that name."""
    return [column for column in (*HELD_OUT_COLUMNS, *CONTROL_COLUMNS) if column != expected_duration]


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
        typical = typical_durations(words, folds, expected, longest=longest)
        controls = [
            *([] if settings.expected_duration == expected.name else [expected]),
            held_out_log_frequency(words, folds),
            *context_controls(words, typical, rate_window=settings.rate_window, longest=longest),
            informativity(words["token"], words["surprisal_ngram"]).alias("informativity"),
            informativity(words["token"], words["backward_surprisal"]).alias("backward_informativity"),
        ]
    return add_columns(words, pl.DataFrame(controls))
