"""Orthonormal columns, so that cross-products lose no precision whatever the units of the predictors."""

import numpy as np
from scipy.linalg import solve_triangular

from talkbits.errors import TalkbitsError
from talkbits.stats.variables import Floats

_TOLERANCE = 1e-7
"""A column counts as a combination of earlier ones if less than this share of its length is left, as in R."""


def triangular_factor(matrix: Floats) -> Floats:
    """R of the QR decomposition, from blocks of rows that fit the processor's cache."""
    step = max(2048, 4 * matrix.shape[1])
    if len(matrix) <= step:
        return np.asarray(np.linalg.qr(matrix, mode="r"))
    parts = [np.linalg.qr(matrix[start : start + step], mode="r") for start in range(0, len(matrix), step)]
    return triangular_factor(np.concatenate(parts))


def refuse_extreme(factor: Floats, formula: str) -> None:
    """Raise if a column's squares would overflow or vanish."""
    sizes = np.abs(factor).max(axis=0)
    if not ((sizes == 0) | ((sizes > 1e-60) & (sizes < 1e60))).all():
        raise TalkbitsError(f"A variable of {formula!r} is too large or small to compute with. Rescale it.")


def independent_columns(factor: Floats) -> list[int]:
    """From left to right, the columns that are no combination of earlier ones."""
    basis = np.zeros((min(factor.shape), len(factor)))
    kept: list[int] = []
    for index, column in enumerate(factor.T):
        earlier = basis[: len(kept)]
        rest = column - earlier @ column @ earlier
        rest -= earlier @ rest @ earlier
        if np.linalg.norm(rest) > _TOLERANCE * np.linalg.norm(column):
            basis[len(kept)] = rest / np.linalg.norm(rest)
            kept.append(index)
    return kept


def invert_triangle(upper: Floats) -> Floats:
    return np.asarray(solve_triangular(upper, np.eye(len(upper)), check_finite=False))
