"""What a reviewer asks of a regression: its shape, collinearity and residuals, and whether it carries over."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import special

from talkbits.errors import TooFewDataError
from talkbits.folds import balanced_folds
from talkbits.stats.collinearity import variance_inflation
from talkbits.stats.fitting import fit_model
from talkbits.stats.smooth import Smooth, smooth
from talkbits.studies.duration_data import StudyData
from talkbits.studies.effects import Estimate, default_controls, response_term
from talkbits.studies.measures import Measure
from talkbits.studies.regression import FEWEST_ROWS, formula, scaled, terms_for, usable_groupings

SPEAKER_FOLDS = 5
_BINS = 15

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Shape:
    """The response against one surprisal."""

    measure: Measure
    observed: pl.DataFrame
    """Mean `bits` and mean `response` in bins of equal size, with nothing controlled."""
    controlled: Smooth | None
    """Of the default model's partial residuals: 100 times log duration, or in the response's own unit."""
    span: tuple[float, float]
    """The central 98% of the surprisals."""


@dataclass(frozen=True)
class Residuals:
    measure: Measure
    counts: Floats
    fitted_edges: Floats
    residual_edges: Floats
    normal_quantiles: Floats
    quantiles: Floats


@dataclass(frozen=True)
class Gain:
    """Log-likelihood that a surprisal adds on speakers whom the regression never saw, in nats per 1,000 words."""

    measure: Measure
    gain: float
    low: float
    high: float
    speakers: int


def shape_of_effect(data: StudyData, measure: Measure, estimate: Estimate) -> Shape:
    table, model = data.table.filter(estimate.regression.rows), estimate.regression.model
    column = data.names[measure.column]
    bits, response = table[column].to_numpy(), table[data.response].to_numpy()
    spread = 100 * np.log(response).std(ddof=1) if data.is_duration else response.std(ddof=1)
    own_share = model.terms[scaled(column)].estimate * (bits - bits.mean()) / bits.std(ddof=1)
    try:
        controlled = smooth(bits, (model.residuals + own_share) * spread)
    except TooFewDataError:
        controlled = None
    observed = (
        pl.DataFrame({"bits": bits, "response": response * (1000 if data.is_duration else 1)})
        .group_by(bin=((pl.col("bits").rank() - 1) * _BINS / pl.len()).floor())
        .mean()
        .sort("bits")
    )
    low, high = np.quantile(bits, [0.01, 0.99])
    return Shape(measure, observed, controlled, (float(low), float(high)))


def residuals_of(measure: Measure, estimate: Estimate) -> Residuals:
    model = estimate.regression.model
    standardised = model.residuals / model.residuals.std()
    counts, fitted_edges, residual_edges = np.histogram2d(model.fitted, standardised, bins=60)
    normal = np.linspace(-1, 1, 101) * special.ndtri(1 - 1 / model.n)
    return Residuals(
        measure, counts, fitted_edges, residual_edges, normal, np.quantile(standardised, special.ndtr(normal))
    )


def collinearity(
    data: StudyData, measure: Measure
) -> tuple[str, float | None, float | None, float | None] | None:
    """The surprisal's variance inflation among the controls and with its n-gram, and their correlation."""
    column, ngram = data.names[measure.column], data.names.get(measure.ngram or "")
    table = data.table.drop_nulls([column, ngram or column])
    if table.height < FEWEST_ROWS or table[column].n_unique() < 2:
        return None
    controls = [name for name in default_controls(data, measure) if table[name].n_unique() > 1]
    alone = variance_inflation(table, [*controls, column])[column]
    if ngram is None:
        return measure.label, alone, None, None
    together = variance_inflation(table, [*controls, ngram, column])[column]
    return measure.label, alone, together, table.select(pl.corr(column, ngram)).item()


def held_out_gain(data: StudyData, measure: Measure) -> Gain | None:
    """Compare the controls with and without the surprisal, both with speaker and word intercepts."""
    column = data.names[measure.column]
    table = data.table.drop_nulls(column)
    speakers, speaker, sizes = np.unique(
        table["speaker"].rank("dense"), return_inverse=True, return_counts=True
    )
    if len(speakers) < SPEAKER_FOLDS or table.height < 2 * FEWEST_ROWS:
        return None
    fold_of_row = balanced_folds(sizes, SPEAKER_FOLDS)[speaker]
    gains = []
    for fold in range(SPEAKER_FOLDS):
        training, held_out = table.filter(fold_of_row != fold), table.filter(fold_of_row == fold)
        controls = terms_for(training, default_controls(data, measure))
        groups = usable_groupings(training, {"speaker": [], "token": []})
        try:
            without = fit_model(training, formula(response_term(data), controls, groups))
            larger = fit_model(
                training, formula(response_term(data), [*controls, scaled(column)], groups), start=without
            )
        except TooFewDataError:
            return None
        before, after = (model.held_out_log_likelihood(held_out, by="speaker") for model in (without, larger))
        gains.append(np.stack([after["log_likelihood"] - before["log_likelihood"], after["n"]]))
    gain, words = np.hstack(gains)
    # A ratio of two sums over speakers, with its usual standard error.
    rate = gain.sum() / words.sum()
    error = np.std(gain - rate * words, ddof=1) * np.sqrt(len(gain)) / words.sum()
    margin = special.stdtrit(len(gain) - 1, 0.975) * error
    return Gain(measure, 1000 * rate, 1000 * (rate - margin), 1000 * (rate + margin), len(gain))
