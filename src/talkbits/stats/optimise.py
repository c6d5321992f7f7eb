"""Maximum likelihood over positive semi-definite covariances: Fisher scoring from afar, then Newton's method.

Each step minimises a quadratic model over all valid covariances. So it can land exactly on a singular one, and
leaves it again whenever that lowers the deviance.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from talkbits.stats.equations import CrossProducts
from talkbits.stats.likelihood import Chart, Derivatives, Point, symmetric_basis
from talkbits.stats.variables import Floats

MOST_ITERATIONS = 200
_GAIN_LOST_IN_ROUNDING = 1e-4
_MOST_HALVINGS = 12
_SINGULAR = 1e-4
"""lme4's bound on a standard deviation over the residual one, here taken on standardised columns."""
_NEAR = 0.5
"""Newton's method takes over when scoring changes no variance of a level's mean by more than this share."""


@dataclass(frozen=True)
class Optimum:
    point: Point
    derivatives: Derivatives
    converged: bool
    iterations: int


def maximise_likelihood(
    products: CrossProducts, start: list[Floats], to_original: Floats, *, tolerance: float
) -> Optimum:
    """Iterate until a step promises to lower the deviance by less than `tolerance`."""
    point = Point(products, start)
    derivatives = point.derivatives(to_original)
    for iteration in range(MOST_ITERATIONS):
        target, gain = _proposal(derivatives)
        if gain < tolerance:
            return Optimum(point, derivatives, True, iteration)
        better = _line_search(point, target, gain, to_original)
        if better is None:
            return Optimum(point, derivatives, gain < _GAIN_LOST_IN_ROUNDING, iteration)
        point, derivatives = better
    return Optimum(point, derivatives, False, MOST_ITERATIONS)


def confirm_singular(optimum: Optimum, to_original: Floats, *, tolerance: float) -> Optimum:
    """With few levels the boundary can hold a lesser optimum, so approach it again from far inside."""
    covariances = optimum.point.covariances
    if optimum.converged and not any(map(is_singular, covariances)):
        return optimum
    start = [10 * np.eye(len(covariance)) for covariance in covariances]
    other = maximise_likelihood(optimum.point.products, start, to_original, tolerance=tolerance)
    margin = -_GAIN_LOST_IN_ROUNDING if optimum.converged else _GAIN_LOST_IN_ROUNDING
    return other if other.point.deviance < optimum.point.deviance + margin else optimum


def is_singular(covariance: Floats) -> bool:
    return bool(np.linalg.eigvalsh(covariance)[0] < _SINGULAR**2)


def satterthwaite_df(derivatives: Derivatives, n: int) -> Floats:
    """Each fixed effect's degrees of freedom, from the observed curvature (Kuznetsova et al. 2017).

    As in lmerTest, a singular covariance varies only among covariances of its own rank.
    """
    jacobians, bends = [], []
    for chart in derivatives.charts:
        basis = symmetric_basis(len(chart.position))
        variances, axes = (part[..., ::-1] for part in np.linalg.eigh(chart.position))
        rows, columns = np.tril_indices(len(variances))
        free = variances[columns] > 1e-10
        rows, columns = rows[free], columns[free]
        # X = R R' with R = axes @ (a lower triangle); these are the derivatives by that triangle's entries.
        rotated = axes.T @ basis @ axes
        jacobians.append(2 * rotated[:, rows, columns] * np.sqrt(variances[columns]))
        slope = np.tensordot(derivatives.gradient[chart.span], rotated, 1)
        bends.append(2 * slope[np.ix_(rows, rows)] * (columns[:, None] == columns))
    jacobian = block_diag(*jacobians)
    curvatures, axes = np.linalg.eigh(jacobian.T @ derivatives.observed @ jacobian + block_diag(*bends))
    kept = curvatures > 1e-8
    slopes = axes[:, kept].T @ jacobian.T @ derivatives.log_variance_slopes
    return np.asarray(1 / (1 / n + (slopes**2 / curvatures[kept, None]).sum(axis=0)))


def _proposal(derivatives: Derivatives) -> tuple[list[Floats], float]:
    """The next covariances, and the fall in deviance that they promise."""
    charts, gradient = derivatives.charts, derivatives.gradient
    here = np.concatenate([_coordinates(chart.position) for chart in charts])
    # Scaling a whole term keeps the constraint as it is.
    scales = np.empty(len(here))
    for chart in charts:
        scales[chart.span] = np.sqrt(max(derivatives.expected.diagonal()[chart.span].mean(), 1e-12))
    outer = np.outer(scales, scales)
    sizes, axes = np.linalg.eigh(derivatives.expected / outer)
    root = axes * np.sqrt(np.maximum(sizes, 1e-8))
    curvature = root @ root.T
    free_step = np.linalg.solve(curvature, -gradient / scales)
    there = _project(here * scales + free_step, charts) / scales
    if np.abs(there - here).max() < _NEAR:
        # Against a boundary the deviance may curve downwards, so the model is kept convex.
        whitener = np.linalg.inv(root)
        ratios, axes = np.linalg.eigh(whitener @ (derivatives.observed / outer) @ whitener.T)
        curvature = (root @ axes) * np.maximum(np.abs(ratios), 0.05) @ (root @ axes).T
    there = _minimise_quadratic(here * scales, gradient / scales, curvature, charts) / scales
    step = there - here
    gain = -float(gradient @ step + (step * scales) @ curvature @ (step * scales) / 2)
    return [chart.frame @ _matrix(there, chart) @ chart.frame.T for chart in charts], abs(gain)


def _minimise_quadratic(here: Floats, gradient: Floats, curvature: Floats, charts: list[Chart]) -> Floats:
    """Over positive semi-definite matrices, by the alternating direction method of multipliers."""
    free = here - np.linalg.solve(curvature, gradient)
    valid = _project(free, charts)
    if np.array_equal(valid, free):
        return valid
    sizes = np.linalg.eigvalsh(curvature)
    penalty = np.sqrt(max(sizes[0], 1e-3 * sizes[-1]) * sizes[-1])
    inverse = np.linalg.inv(curvature + penalty * np.eye(len(here)))
    pull = curvature @ here - gradient
    # Starting from the present point and slope makes the last steps, which hardly move, cheap.
    shifted = here - gradient / penalty
    for _ in range(2000):
        valid = _project(shifted, charts)
        gap = inverse @ (pull + penalty * (2 * valid - shifted)) - valid
        if np.abs(gap).max() < 1e-10 + 1e-4 * np.abs(valid - here).max():
            break
        shifted += 1.6 * gap
    return valid


def _project(coordinates: Floats, charts: list[Chart]) -> Floats:
    """The nearest positive semi-definite matrices."""
    nearest = coordinates.copy()
    for chart in charts:
        variances, axes = np.linalg.eigh(_matrix(coordinates, chart))
        if variances[0] < 0:
            nearest[chart.span] = _coordinates(axes * np.maximum(variances, 0) @ axes.T)
    return nearest


def _coordinates(matrix: Floats) -> Floats:
    return symmetric_basis(len(matrix)).reshape(-1, matrix.size) @ matrix.ravel()


def _matrix(coordinates: Floats, chart: Chart) -> Floats:
    basis = symmetric_basis(len(chart.position))
    return (coordinates[chart.span] @ basis.reshape(len(basis), -1)).reshape(chart.position.shape)


def _line_search(
    point: Point, target: list[Floats], gain: float, to_original: Floats
) -> tuple[Point, Derivatives] | None:
    for halvings in range(_MOST_HALVINGS if gain > _GAIN_LOST_IN_ROUNDING else 3):
        share = 0.5**halvings
        pairs = zip(point.covariances, target, strict=True)
        try:
            trial = Point(point.products, [(1 - share) * old + share * new for old, new in pairs])
            if trial.deviance < point.deviance - 1e-4 * share * gain:
                return trial, trial.derivatives(to_original)
        except np.linalg.LinAlgError:
            continue
    return None
