"""The rows and variables that the duration study's regressions see."""

import re
import unicodedata
from dataclasses import dataclass, replace

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.features.controls import of_neighbour
from talkbits.studies.duration_settings import DurationSettings
from talkbits.studies.measures import Measure, has_score

SHORTEST_PAUSE = 0.05
"""Seconds. Shorter gaps are taken for an aligner's rounding."""
GROUP = "study_group"
BACKWARD_CONTROLS = ("backward_surprisal", "informativity", "backward_informativity")

_LONGEST_PAUSE = 10.0


def _log_pause(column: str) -> pl.Expr:
    # Nearly a step from no pause to a short one, and slow growth after that.
    return (pl.col(column).clip(0, _LONGEST_PAUSE) + 0.01).log()


_CONTROLS = {
    "log_expected_duration": pl.col("expected_duration").log(),
    "log_frequency": pl.col("log_frequency"),
    "log_background_frequency": pl.col("log_background_frequency"),
    "log_word_length": pl.col("word_length").log(),
    "log_place_in_sentence": pl.col("place_in_sentence").log1p(),
    "sentence_initial": pl.col("place_in_sentence") == 0,
    "sentence_final": pl.col("sentence_final"),
    "log_pause_before": _log_pause("pause_before"),
    "log_pause_after": _log_pause("pause_after"),
    "disfluency_before": pl.col("disfluency_before"),
    "disfluency_after": pl.col("disfluency_after"),
    "log_earlier_mentions": pl.col("earlier_mentions").log1p(),
    "log_local_rate": pl.col("local_rate").log(),
}


@dataclass(frozen=True)
class StudyData:
    """A row per word studied. Columns have names that R and formulas take, and controls have no nulls."""

    table: pl.DataFrame
    response: str
    controls: list[str]
    names: dict[str, str]
    """The name here of each surprisal column of the word table."""

    @property
    def is_duration(self) -> bool:
        return self.response == "duration"

    def neighbours(self, column: str) -> list[str]:
        """The controls that hold the previous and the next word's value of a surprisal column."""
        return [side + self.names[column].removeprefix("surprisal") for side in ("previous", "next")]

    def beyond_ngram(self, column: str) -> str:
        """The variable that holds what is left of a surprisal column after regressing it on its n-gram."""
        return "beyond_ngram_" + self.names[column].removeprefix("surprisal_")


def select_rows(
    words: pl.DataFrame, settings: DurationSettings, further: dict[str, pl.Expr] | None = None
) -> tuple[pl.Series, pl.DataFrame]:
    """Which rows are studied, and how many are left out for each reason, counted under the first that holds."""
    kind, response = pl.col("kind"), settings.response
    reasons = {
        "Fillers": kind == "filler",
        "Fragments": kind == "fragment",
        "Function words": kind == "function",
    }
    if response == "duration":
        reasons["No times, or a duration of zero or less"] = ~has_score("duration") | (
            pl.col("duration") <= 0
        )
        reasons[f"Longer than {settings.longest_duration:g} s"] = (
            pl.col("duration") > settings.longest_duration
        )
    else:
        reasons[f"No value of {response}"] = ~has_score(response)
    reasons |= further or {}
    reason = words.select(
        pl.coalesce(pl.when(holds).then(pl.lit(text)) for text, holds in reasons.items())
    ).to_series()
    counts = [(text, int((reason == text).sum())) for text in reasons] + [("Studied", reason.null_count())]
    table = pl.DataFrame(counts, ["words", "n"], orient="row")
    return reason.is_null(), table.with_columns(percent=100 * pl.col("n") / words.height)


def study_data(
    words: pl.DataFrame, studied: pl.Series, measures: list[Measure], settings: DurationSettings
) -> StudyData:
    """`words` has all its columns by now. A control's missing values get its mean, and an indicator."""
    controls = {
        name: value for name, value in _CONTROLS.items() if set(value.meta.root_names()) <= set(words.columns)
    }
    # A response cannot be its own control.
    controls = {
        name: value for name, value in controls.items() if settings.response not in value.meta.root_names()
    }
    taken = {"speaker", "token", "clear_of_boundary", GROUP, *_CONTROLS, *BACKWARD_CONTROLS}
    names = {measure.column: _plain_name(measure.column, taken) for measure in measures}
    response = _plain_name(settings.response, taken)
    controls |= {_plain_name(column, taken): pl.col(column) for column in settings.control or []}
    data = StudyData(words, response, list(controls), names)
    filled = controls | {name: pl.col(name) for name in BACKWARD_CONTROLS}
    filled |= {
        name: pl.lit(of_neighbour(words, column, following=following))
        for column in names
        for name, following in zip(data.neighbours(column), (False, True), strict=True)
    }

    table = words.select(
        "speaker",
        "token",
        pl.col(settings.response).cast(pl.Float64).alias(response),
        *(_finite(value).alias(name) for name, value in filled.items()),
        *(_finite(pl.col(column)).alias(name) for column, name in names.items()),
        *([pl.col(settings.by).cast(pl.String).alias(GROUP)] if settings.by else []),
        clear_of_boundary=~pl.col("sentence_final") & (pl.col("pause_after").fill_null(0) < SHORTEST_PAUSE),
    ).filter(studied)
    for name in (name for name in filled if table[name].has_nulls()):
        value = pl.col(name)
        table = table.with_columns(
            value.fill_null(value.mean()).fill_null(0), value.is_null().cast(pl.Int8).alias(f"{name}_missing")
        )
    beyond = {
        data.beyond_ngram(measure.column): _residual(names[measure.column], names[measure.ngram])
        for measure in measures
        if measure.ngram
    }
    return replace(data, table=table.with_columns(**beyond))


def check_columns(words: pl.DataFrame, settings: DurationSettings, to_come: list[str]) -> None:
    """Raise if a setting names a column that neither the table has nor the analysis will add."""
    numeric = [
        ("--response", settings.response),
        *(("--control", column) for column in settings.control or []),
    ]
    if settings.expected_duration not in ("regression", "flite"):
        numeric.append(("--expected-duration", settings.expected_duration))
    for option, column in numeric + ([("--by", settings.by)] if settings.by else []):
        if column in to_come:
            continue
        if column not in words.columns:
            raise TalkbitsError(
                f"{option} {column}: there is no such column. The table has {', '.join(words.columns)}."
            )
        if option != "--by" and not (words[column].dtype.is_numeric() or words[column].dtype == pl.Boolean):
            raise TalkbitsError(f"{option} {column}: that column must hold numbers only.")
    if settings.response in (settings.control or []) or settings.response == settings.expected_duration:
        raise TalkbitsError(f"{settings.response} cannot be both the response and a control.")


def _residual(response: str, predictor: str) -> pl.Expr:
    both = pl.col(response).is_not_null() & pl.col(predictor).is_not_null()
    y, x = (pl.when(both).then(name) - pl.col(name).filter(both).mean() for name in (response, predictor))
    return y - x * ((x * y).sum() / (x * x).sum()).fill_nan(0)


def _finite(value: pl.Expr) -> pl.Expr:
    number = value.cast(pl.Float64)
    return pl.when(number.is_finite()).then(number)


def _plain_name(column: str, taken: set[str]) -> str:
    name = re.sub(r"[^A-Za-z0-9_]", "_", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", column)))
    name = name if name[:1].isalpha() else f"x{name}"
    while name in taken:
        name += "_"
    taken.add(name)
    return name
