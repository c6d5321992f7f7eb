"""One penalised smooth, as mgcv's default `gam(y ~ s(x))` fits it.

The basis is a thin plate regression spline (Wood 2003), and generalised cross-validation sets the penalty.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag, null_space
from scipy.optimize import minimize_scalar
from scipy.sparse.linalg import eigsh
from scipy.special import ndtri

from talkbits.errors import TalkbitsError, TooFewDataError
from talkbits.stats.least_squares import invert_triangle, triangular_factor
from talkbits.stats.variables import Floats

_MOST_KNOTS = 2000
_MOST_BASIS_SIZE = 50
_GRID_POINTS = 200


@dataclass(frozen=True, eq=False)
class Smooth:
    grid: Floats
    """Evenly spaced over the range of x. The next three arrays are on it, in the units of y."""
    fit: Floats
    lower: Floats
    upper: Floats
    edf: float
    """Effective degrees of freedom without the intercept, as mgcv prints them: 1 is a straight line."""
    n: int
    _basis: Callable[[Floats], Floats] = field(repr=False)
    _coefficients: Floats = field(repr=False)
    _spread: Floats = field(repr=False)
    """Times a standard normal quantile, a root of the coefficients' covariance."""

    def predict(self, x: ArrayLike) -> Floats:
        """The curve at `x`. Beyond the data it goes on as a straight line."""
        return self._basis(np.asarray(x, dtype=np.float64)) @ self._coefficients

    def band(self, x: ArrayLike) -> tuple[Floats, Floats]:
        """The lower and upper edge of the band at `x`."""
        half = np.linalg.norm(self._basis(np.asarray(x, dtype=np.float64)) @ self._spread, axis=-1)
        return self.predict(x) - half, self.predict(x) + half


def smooth(x: ArrayLike, y: ArrayLike, *, basis_size: int = 10, level: float = 0.95) -> Smooth:
    """Fit y as a smooth function of x, leaving out pairs that are not finite.

    `basis_size` is mgcv's k, and is lowered if x has too few values. The band is Bayesian and pointwise, and
    takes the rows as independent.
    """
    if not 3 <= basis_size <= _MOST_BASIS_SIZE or not 0 < level < 1:
        raise TalkbitsError(f"basis_size must be 3 to {_MOST_BASIS_SIZE}, and level between 0 and 1.")
    xs, ys = _finite_pairs(x, y)
    knots = _knots(xs)
    n, size = len(xs), min(basis_size, len(knots), len(xs) - 1)
    if size < 3:
        raise TooFewDataError(f"A smooth needs 4 rows and 3 values of x. There are {n} and {len(knots)}.")
    basis, energies = _thin_plate_splines(knots, size)
    factor = triangular_factor(np.column_stack([basis(xs), ys]))
    # Demmler and Reinsch's basis: orthonormal over the rows, with a diagonal penalty. The first two
    # columns, the constant and the line, are not penalised.
    rotation, lengths, _ = np.linalg.svd(factor[2:-1, 2:-1] / np.sqrt(energies))
    rotation = block_diag(np.eye(2), rotation)
    roughness = np.append([0.0, 0.0], np.maximum(lengths, 1e-14 * lengths[0]) ** -2)
    scores, left_over = factor[:-1, -1] @ rotation, float(factor[-1, -1] ** 2)
    shrinkage = _cross_validated_shrinkage(roughness, scores, left_over, n)
    variance = (left_over + np.square((1 - shrinkage) * scores).sum()) / (n - shrinkage.sum())
    transform = invert_triangle(factor[:-1, :-1]) @ rotation
    coefficients = transform @ (shrinkage * scores)
    spread = transform * np.sqrt(variance * shrinkage) * ndtri((1 + level) / 2)
    grid = np.linspace(xs.min(), xs.max(), _GRID_POINTS)
    fit, half = basis(grid) @ coefficients, np.linalg.norm(basis(grid) @ spread, axis=1)
    return Smooth(
        grid, fit, fit - half, fit + half, float(shrinkage.sum() - 1), n, basis, coefficients, spread
    )


def _finite_pairs(x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    try:
        xs, ys = np.asarray(x, dtype=np.float64), np.asarray(y, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise TalkbitsError(f"x and y must hold numbers ({error}).") from error
    if xs.ndim != 1 or xs.shape != ys.shape:
        raise TalkbitsError(
            f"x and y must be columns of one length, not of shapes {xs.shape} and {ys.shape}."
        )
    finite = np.isfinite(xs) & np.isfinite(ys)
    return xs[finite], ys[finite]


def _knots(x: Floats) -> Floats:
    """The distinct values, or the sample of them that mgcv draws, on which the curve in a long tail depends."""
    centre = x.mean() if len(x) else 0.0
    values = np.unique(x - centre) + centre
    if len(values) > _MOST_KNOTS:
        values = values[sorted(_sample_as_r(len(values), _MOST_KNOTS))]
    # Values that differ only by rounding, as sums of logs do, count once if that leaves few.
    distinct = values[np.diff(values, prepend=-np.inf) > 1e-9 * np.abs(values - centre).max(initial=0)]
    return values if len(distinct) > _MOST_BASIS_SIZE else distinct


def _sample_as_r(population: int, count: int) -> list[int]:
    """What `set.seed(1); sample(population, count) - 1` gives in R 3.6 and later."""
    seeds = list(accumulate(range(675), lambda seed, _: (69069 * seed + 1) % 2**32, initial=1))
    twister = np.random.MT19937()
    twister.state = {
        "bit_generator": "MT19937",
        "state": {"key": np.array(seeds[-624:], np.uint32), "pos": 624},
    }
    moved: dict[int, int] = {}
    drawn: list[int] = []
    while len(drawn) < count:
        left = population - len(drawn)
        bits, place = (left - 1).bit_length(), 0
        for _ in range(bits // 16 + 1):
            place = place << 16 | int(twister.random_raw()) >> 16
        if (place := place % 2**bits) < left:
            drawn.append(moved.get(place, place))
            moved[place] = moved.get(left - 1, left - 1)
    return drawn


def _thin_plate_splines(knots: Floats, size: int) -> tuple[Callable[[Floats], Floats], Floats]:
    """A constant, a line and `size - 2` curves, as one function of x; and the curves' penalties."""
    centre, width = knots.mean(), knots[-1] - knots[0]
    unit = (knots - centre) / width
    kernel = np.abs(unit[:, None] - unit)
    kernel *= kernel * kernel
    if len(unit) > 10 * size:
        sizes, axes = eigsh(kernel, size, v0=np.random.default_rng(0).random(len(unit)))
    else:
        sizes, axes = np.linalg.eigh(kernel)
    largest = np.argsort(-np.abs(sizes))[:size]
    free = null_space(np.vander(unit, 2).T @ axes[:, largest])
    energies, turn = np.linalg.eigh(free.T * sizes[largest] @ free)
    weights = axes[:, largest] @ free @ turn
    # Between two knots, the sum of weight * |x - knot|³ is one cubic, whose coefficients are running sums.
    powers = (np.array([1, -3, 3, -1]) * np.vander(unit, 4, increasing=True)).T[:, :, None] * weights
    below = np.concatenate([np.zeros((4, 1, size - 2)), powers.cumsum(axis=1)], axis=1)
    cubics = 2 * below - below[:, -1:]

    def basis(x: Floats) -> Floats:
        at = ((x - centre) / width)[..., None]
        piece = np.searchsorted(unit, at[..., 0])
        curves = cubics[0].take(piece, axis=0)
        for coefficient in cubics[1:]:
            curves *= at
            curves += coefficient.take(piece, axis=0)
        return np.concatenate([np.ones_like(at), at, curves], axis=-1)

    return basis, np.maximum(energies, 1e-16 * energies[-1])


def _cross_validated_shrinkage(roughness: Floats, scores: Floats, left_over: float, n: int) -> Floats:
    """What share of each score to keep, at the penalty with the lowest generalised cross-validation score."""

    def criterion(log_penalty: ArrayLike) -> Floats:
        shrinkage = 1 / (1 + np.multiply.outer(np.exp(log_penalty), roughness))
        squares = left_over + np.square((1 - shrinkage) * scores).sum(axis=-1)
        return np.asarray(squares / (n - shrinkage.sum(axis=-1)) ** 2)

    rough = np.log(roughness[roughness > 0])
    trials = np.arange(-rough.max() - 12, -rough.min() + 12, 0.25)
    best = trials[criterion(trials).argmin()]
    best = minimize_scalar(criterion, bounds=(best - 0.25, best + 0.25), method="bounded").x
    return np.asarray(1 / (1 + np.exp(best) * roughness))
