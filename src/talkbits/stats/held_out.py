"""How well a fitted model predicts the rows of groups that it never saw."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from talkbits.errors import TalkbitsError, TooFewDataError
from talkbits.stats.design import Column, Design, group_keys, number_groups
from talkbits.stats.formula import Interaction
from talkbits.stats.syntax import Node
from talkbits.stats.variables import Floats, Indices, Variables, positions_in, usable_rows


@dataclass(frozen=True)
class RandomParameters:
    """One random term, in the units of the table."""

    group: Interaction
    columns: list[Column]
    covariance: Floats
    keys: pl.DataFrame
    modes: Floats
    """Shape (levels, effects), in the order of `keys`."""


@dataclass(frozen=True)
class Parameters:
    columns: list[Column]
    coefficients: Floats
    random: list[RandomParameters]
    residual_variance: float


def held_out_log_likelihood(design: Design, fit: Parameters, table: pl.DataFrame, by: str) -> pl.DataFrame:
    if by in ("n", "log_likelihood"):
        raise TalkbitsError(f"The result has its own column {by}. Rename yours.")
    variables, unit = Variables(table, design.scalings), Node("name", by)
    rows, _ = usable_rows(variables, [*design.formula.variables(), unit])
    if not rows.any():
        raise TooFewDataError(f"No held-out row has every variable of {design.formula.text!r}.")
    groups, codes = number_groups(group_keys((unit,), variables, rows))
    errors = variables.numbers(design.formula.response)[rows]
    errors -= design.matrix(fit.columns, variables, rows) @ fit.coefficients
    variances = np.full(len(errors), fit.residual_variance)
    own = [np.zeros((len(errors), 0))]
    for term in fit.random:
        columns = design.matrix(term.columns, variables, rows)
        levels = positions_in(term.keys, group_keys(term.group, variables, rows))
        seen = levels >= 0
        sizes, axes = np.linalg.eigh(term.covariance)
        spherical = columns @ (axes * np.sqrt(np.maximum(sizes, 0)))
        if term.group != (unit,):
            errors -= seen * np.einsum("nk,nk->n", columns, term.modes[levels])
            variances += ~seen * np.square(spherical).sum(axis=1)
        elif seen.any():
            name = groups.item(int(codes[seen.argmax()]), 0)
            raise TalkbitsError(f"{by} {name!r} is not held out: the model was fitted on rows of it.")
        else:
            own.append(spherical)
    likelihood = _integrated(errors, variances, np.hstack(own), codes)
    return pl.DataFrame({by: groups.to_series(), "n": np.bincount(codes), "log_likelihood": likelihood})


def _integrated(errors: Floats, variances: Floats, columns: Floats, codes: Indices) -> Floats:
    """Each group's normal log density with covariance diag(variances) + columns columns', by Woodbury."""
    scaled = np.column_stack([columns, errors]).T / np.sqrt(variances)
    sums = np.array([[np.bincount(codes, a * b) for a in scaled] for b in scaled]).T
    precision = np.eye(columns.shape[1]) + sums[:, :-1, :-1]
    explained = (sums[:, -1:, :-1] @ np.linalg.solve(precision, sums[:, :-1, -1:])).ravel()
    log_determinant = np.bincount(codes, np.log(2 * np.pi * variances)) + np.linalg.slogdet(precision)[1]
    return np.asarray(-(log_determinant + sums[:, -1, -1] - explained) / 2)
