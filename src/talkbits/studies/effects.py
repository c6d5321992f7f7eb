"""A surprisal's effect on the response, under each specification."""

import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import stdtr

from talkbits.errors import TooFewDataError
from talkbits.stats.model import Term
from talkbits.studies.duration_data import BACKWARD_CONTROLS, StudyData
from talkbits.studies.measures import IN_DOMAIN, Measure
from talkbits.studies.regression import FEWEST_ROWS, Regression, regress, scaled, terms_for
from talkbits.wording import SIGNIFICANCE

FEW_SPEAKERS = 8


@dataclass(frozen=True)
class Specification:
    name: str
    thin: bool = False
    """Only the paper's controls."""
    word_intercepts: bool = True
    word_slopes: bool = True
    over_ngram: bool = False
    backward: bool = False
    clear_of_boundary: bool = False
    raw: bool = False


DEFAULT = Specification("all controls")
OVER_NGRAM = Specification("over the n-gram", over_ngram=True)
ROBUSTNESS = (
    Specification("paper's model", thin=True, word_intercepts=False),
    Specification("paper's + word intercepts", thin=True, word_slopes=False),
    Specification("paper's + word slopes", thin=True),
    DEFAULT,
    Specification("with backward predictability", backward=True),
    Specification("no pause or sentence end follows", clear_of_boundary=True),
    Specification("raw durations", raw=True),
)


@dataclass(frozen=True)
class Estimate:
    """For one more bit: in milliseconds for a word of median duration, or else in the response's own unit."""

    per_bit: float
    low: float
    high: float
    t: float
    df: float
    p: float
    coverage: float
    regression: Regression

    @property
    def is_significant(self) -> bool:
        return self.regression.model.converged and self.p < SIGNIFICANCE


@dataclass(frozen=True)
class Effect:
    measure: Measure
    specification: Specification
    group: str | None
    estimate: Estimate | None
    reason: str = ""
    """Why there is no estimate."""


def response_term(data: StudyData, *, raw: bool = False) -> str:
    return scaled("log(duration)" if data.is_duration and not raw else data.response)


def default_controls(data: StudyData, measure: Measure) -> list[str]:
    return [*data.controls, *data.neighbours(measure.column)]


def estimate_effect(
    data: StudyData, among: pl.Expr, measure: Measure, specification: Specification, group: str | None
) -> Effect:
    """Test `measure` on the rows of `among` that it scores."""
    effect = Effect(measure, specification, group, None)
    name = ", ".join([f"{measure.column}: {specification.name}", *([] if group is None else [group])])
    try:
        return replace(effect, estimate=_estimate(data, among, measure, specification, name))
    except TooFewDataError as error:
        return replace(effect, reason=str(error))


def _estimate(
    data: StudyData, among: pl.Expr, measure: Measure, specification: Specification, name: str
) -> Estimate:
    surprisal = data.names[measure.column]
    controls, needed = default_controls(data, measure), [surprisal]
    if specification.over_ngram and measure.ngram:
        needed.append(data.names[measure.ngram])
        controls += [*data.neighbours(measure.ngram), needed[-1]]
    if specification.backward:
        controls += BACKWARD_CONTROLS
    used = pl.all_horizontal(among, pl.col(needed).is_not_null())
    rows = data.table.select(
        used & (pl.col("clear_of_boundary") | (not specification.clear_of_boundary))
    ).to_series()
    table, candidates = (
        data.table.filter(rows),
        data.table.select((among & pl.col("token").is_not_null()).sum()).item(),
    )
    if table.height < min(FEWEST_ROWS, candidates / 2) and not specification.clear_of_boundary:
        mend = " The corpus is too small to train on: give --background." * (measure.column in IN_DOMAIN)
        raise TooFewDataError(f"Only {table.height:,} of {candidates:,} content words have a score.{mend}")
    if table.height > 1 and min(table[column].n_unique() for column in (surprisal, data.response)) < 2:
        raise TooFewDataError(f"{measure.column} or {data.response} is the same for every word.")

    term = scaled(surprisal)
    # A surprisal can be so like its n-gram that a slope on it would leave the tested difference without one.
    varying = terms_for(table, [data.beyond_ngram(measure.column)]) if specification.over_ngram else [term]
    fixed, speaker_slopes = terms_for(table, controls), varying
    if specification.thin:
        length = (terms_for(table, ["log_expected_duration"]) or terms_for(table, ["log_word_length"]))[:1]
        frequency = terms_for(table, ["log_frequency"])
        fixed = [*length, *frequency, *terms_for(table, ["log_background_frequency"])]
        fixed += [f"{length[0]}:{frequency[0]}"] if length and frequency else []
        speaker_slopes = [*length, term]
    slopes = {"speaker": speaker_slopes}
    if specification.word_intercepts:
        slopes["token"] = varying if specification.word_slopes else []
    regression = regress(
        name, table, rows, response_term(data, raw=specification.raw), [*fixed, term], slopes
    )
    if term not in regression.model.terms:
        raise TooFewDataError(f"{measure.column} cannot be told apart from the other predictors.")

    fitted = _judged_over_speakers(regression.model.terms[term], table["speaker"].n_unique())
    is_logged = data.is_duration and not specification.raw
    response = pl.col(data.response)
    spread, median = table.select(
        (response.log() if is_logged else response).std() / pl.col(surprisal).std(), median=response.median()
    ).row(0)
    unit = 1000 if data.is_duration else 1
    per_bit, low, high = (
        unit * (median * math.expm1(min(slope * spread, 700)) if is_logged else slope * spread)
        for slope in (fitted.estimate, *fitted.interval())
    )
    coverage = table.height / candidates
    if specification != DEFAULT:
        # Only the default model's are plotted, and dozens of them would fill much memory.
        regression = replace(
            regression, model=replace(regression.model, fitted=np.empty(0), residuals=np.empty(0))
        )
    return Estimate(per_bit, low, high, fitted.t, fitted.df, fitted.p, coverage, regression)


def _judged_over_speakers(term: Term, speakers: int) -> Term:
    """Among few speakers the slopes' variance is often estimated as 0, and Satterthwaite's df are then far too many."""
    if not 1 < speakers < FEW_SPEAKERS or term.df < speakers:
        return term
    return replace(term, df=speakers - 1, p=2 * float(stdtr(speakers - 1, -abs(term.t))))


def effects_table(effects: list[Effect], *, is_duration: bool) -> pl.DataFrame:
    rows = [
        (effect.group, effect.measure.label, effect.specification.name, *_cells(effect)) for effect in effects
    ]
    numbers = ["ms_per_bit" if is_duration else "per_bit", "low_95", "high_95", "t", "df", "p"]
    schema = pl.Schema(
        [
            *((name, pl.String()) for name in ("group", "surprisal", "test")),
            *((name, pl.Float64()) for name in numbers),
            ("n", pl.Int64()),
            ("percent_scored", pl.Float64()),
            ("fit", pl.String()),
        ]
    )
    table = pl.DataFrame(rows, schema, orient="row")
    return table if table["group"].count() else table.drop("group")


def _cells(effect: Effect) -> tuple[object, ...]:
    if (found := effect.estimate) is None:
        return (*[None] * 8, f"Not fitted. {effect.reason}")
    numbers = found.per_bit, found.low, found.high, found.t, found.df, found.p
    return (*numbers, found.regression.model.n, 100 * found.coverage, found.regression.status)
