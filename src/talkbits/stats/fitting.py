"""Fitting lme4 formulas to a table, by maximum likelihood."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtr

from talkbits.errors import TalkbitsError, TooFewDataError
from talkbits.stats.backfitting import WORTHWHILE_WIDTH, backfitted_start
from talkbits.stats.collinearity import variance_inflation
from talkbits.stats.comparison import Comparison, likelihood_ratio
from talkbits.stats.design import Design
from talkbits.stats.equations import CrossProducts
from talkbits.stats.formula import Formula, parse_formula
from talkbits.stats.held_out import Parameters
from talkbits.stats.least_squares import (
    independent_columns,
    invert_triangle,
    refuse_extreme,
    triangular_factor,
)
from talkbits.stats.model import FittedModel, Term
from talkbits.stats.nesting import Fingerprint, Sketcher, division_digest
from talkbits.stats.optimise import confirm_singular, maximise_likelihood, satterthwaite_df
from talkbits.stats.random_terms import PreparedTerm, gather_groupings, prepare_terms
from talkbits.stats.variables import Floats, Mask, Variables, usable_rows
from talkbits.tables import as_frame

__all__ = ["Comparison", "FittedModel", "Term", "fit", "fit_model", "likelihood_ratio", "variance_inflation"]

_TOLERANCE_PER_ROW = 1e-11
_TOLERANCE_PER_LEVEL = 4e-7
"""In deviance, for models whose iterations take seconds. It fixes each variance to about 0.1%."""
_LEAST_RESIDUAL = 1e-12
"""A residual below this share of the response's length is rounding error."""
_LEAST_UNEXPLAINED = 1e-11
"""The same for squares, as a share of what the fixed effects leave."""


def fit(table: Any, formula: str, *more: str) -> Comparison:
    """Fit lme4 formulas to a Polars or pandas frame by maximum likelihood, and compare them.

    All models use the same rows: those in which every variable of every formula has a finite value. They are
    named `model1`, `model2` and so on. With one formula, the result's `.model` is the fit.
    """
    formulas = [parse_formula(text) for text in (formula, *more)]
    variables = Variables(as_frame(table))
    rows, missing = _shared_rows(variables, formulas)
    return Comparison.of(
        [
            _fit(each, variables, rows, missing, f"model{number}", None)
            for number, each in enumerate(formulas, 1)
        ]
    )


def fit_model(
    table: Any, formula: str, *, name: str | None = None, start: FittedModel | None = None
) -> FittedModel:
    """Fit one formula. A `start` with the same random terms saves iterations. Safe to call from threads."""
    parsed, variables = parse_formula(formula), Variables(as_frame(table))
    return _fit(parsed, variables, *_shared_rows(variables, [parsed]), name or formula, start)


def _shared_rows(variables: Variables, formulas: list[Formula]) -> tuple[Mask, dict[str, int]]:
    for formula in formulas:
        if not formula.response.columns():
            raise TalkbitsError(f"The formula {formula.text!r} needs a column as its response.")
        variables.numbers(formula.response)
    rows, missing = usable_rows(variables, dict.fromkeys(v for each in formulas for v in each.variables()))
    if rows.sum() < 2:
        causes = "".join(f" {name} is missing or not finite in {count:,}." for name, count in missing.items())
        raise TooFewDataError(f"{rows.sum()} of the table's {len(rows):,} rows can be used.{causes}")
    return rows, missing


@dataclass(frozen=True)
class _Solution:
    """For orthonormal fixed columns, and for their least-squares residual, of length 1, as the response."""

    deviance: float
    variance: float
    coefficients: Floats
    unscaled_covariance: Floats
    df: Floats
    random: dict[PreparedTerm, tuple[Floats, Floats]]
    """Each term's covariance over the residual variance, and its conditional modes."""
    converged: bool = True
    iterations: int = 0


def _fit(
    formula: Formula,
    variables: Variables,
    rows: Mask,
    missing: dict[str, int],
    name: str,
    start: FittedModel | None,
) -> FittedModel:
    design = Design.learn(formula, variables, rows)
    columns = design.columns(formula.fixed)
    terms = prepare_terms(design, variables, rows)
    data = design.matrix([*columns, ((formula.response, None),)], variables, rows)
    n, response = len(data), data[:, -1].copy()
    kept, factor = _factorise(data, formula)
    inverse = invert_triangle(factor)
    to_original, unit = inverse[:-1, :-1], float(factor[-1, -1])
    transform = np.zeros((data.shape[1], len(inverse)))
    transform[[*kept, -1]] = inverse
    solution = _mixed(terms, data @ transform, to_original, start) if terms else _ordinary(n, len(kept))

    coefficients = to_original @ (factor[:-1, -1] + unit * solution.coefficients)
    variance = solution.variance * unit**2
    errors = np.sqrt(variance * ((to_original @ solution.unscaled_covariance) * to_original).sum(axis=1))
    t = coefficients / errors
    table = np.column_stack([coefficients, errors, t, 2 * stdtr(solution.df, -np.abs(t)), solution.df])
    names = [design.name(columns[index]) for index in kept]
    if len(set(names)) < len(names):
        twice = next(each for each in names if names.count(each) > 1)
        raise TalkbitsError(f"Two terms of {formula.text!r} would both be named {twice}. Rename a column.")
    weights = np.zeros(data.shape[1])
    weights[kept] = coefficients
    fitted, results = data @ weights, []
    for term in terms:
        relative, modes = solution.random[term]
        fitted += np.einsum("nk,nk->n", term.whitened, unit * modes[term.codes])
        results.append(term.results(relative, unit * modes, variance))
    sketcher = Sketcher(n)
    sketch = sketcher(data)
    return FittedModel(
        name=name,
        formula=formula.text,
        n=n,
        deviance=float(solution.deviance + n * (1 + np.log(2 * np.pi * unit**2 / n))),
        parameters=len(kept) + 1 + sum(len(term.columns) * (len(term.columns) + 1) // 2 for term in terms),
        converged=solution.converged,
        iterations=solution.iterations,
        terms={each: Term(*row) for each, row in zip(names, table.tolist(), strict=True)},
        random=tuple(summary for summary, _ in results),
        sigma=float(np.sqrt(variance)),
        dropped=tuple(design.name(column) for index, column in enumerate(columns) if index not in kept),
        rows=rows,
        missing=missing,
        fitted=fitted,
        residuals=response - fitted,
        design=design,
        estimates=Parameters(
            [columns[index] for index in kept],
            coefficients,
            [parameters for _, parameters in results],
            variance if terms else unit**2 / n,
        ),
        fingerprint=Fingerprint(
            sketch[:, -1], sketch[:, kept], [(division_digest(t.codes), sketcher(t.whitened)) for t in terms]
        ),
    )


def _factorise(data: Floats, formula: Formula) -> tuple[list[int], Floats]:
    """The independent fixed columns, and the R of their QR decomposition with the response as last column."""
    factor = triangular_factor(data)
    refuse_extreme(factor, formula.text)
    kept = independent_columns(factor[:, :-1])
    if len(kept) >= len(data):
        raise TooFewDataError(f"{len(data):,} rows are too few for {data.shape[1] - 1:,} fixed effects.")
    factor = triangular_factor(factor[:, [*kept, -1]])
    if abs(factor[-1, -1]) <= _LEAST_RESIDUAL * np.linalg.norm(factor[:, -1]):
        raise TooFewDataError(f"{formula.response} is constant, or the predictors determine it exactly.")
    return kept, factor


def _ordinary(n: int, fixed: int) -> _Solution:
    """Least squares, with the exact t tests of R's `lm`."""
    return _Solution(
        0.0, 1 / (n - fixed), np.zeros(fixed), np.eye(fixed), np.full(fixed, float(n - fixed)), {}
    )


def _mixed(
    terms: list[PreparedTerm], data: Floats, to_original: Floats, start: FittedModel | None
) -> _Solution:
    gathered = gather_groupings(terms)
    products = CrossProducts([grouping for grouping, _ in gathered], data)
    ordered = [term for _, own in gathered for term in own]
    earlier = (
        (start.estimates.random, start.estimates.residual_variance)
        if start and start.converged
        else ([], 1.0)
    )
    covariances, tolerance = [term.start(*earlier) for term in ordered], _TOLERANCE_PER_ROW * products.n
    if products.width >= WORTHWHILE_WIDTH:
        covariances = backfitted_start(products, data, covariances)
        tolerance = _TOLERANCE_PER_LEVEL * min(grouping.levels for grouping in products.groupings)
    optimum = maximise_likelihood(products, covariances, to_original, tolerance=tolerance)
    if products.is_small:
        optimum = confirm_singular(optimum, to_original, tolerance=tolerance)
    point = optimum.point
    if point.unexplained < _LEAST_UNEXPLAINED:
        groups = ", ".join(dict.fromkeys(term.group_name for term in terms))
        raise TooFewDataError(f"The response does not vary within {groups}: the groups determine it exactly.")
    modes = [
        (spherical @ root.T)[:, block]
        for grouping, spherical, root in zip(
            products.groupings, point.spherical_modes, point.roots, strict=True
        )
        for block in grouping.blocks
    ]
    return _Solution(
        point.deviance,
        point.unexplained / products.n,
        point.coefficients,
        point.unscaled_covariance,
        satterthwaite_df(optimum.derivatives, products.n),
        dict(zip(ordered, zip(point.covariances, modes, strict=True), strict=True)),
        optimum.converged,
        optimum.iterations,
    )
