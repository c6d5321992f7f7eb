"""The deviance, with fixed effects and residual variance profiled out, and its first two derivatives.

The parameters are each random term's covariance G over the residual variance. The rows' covariance V is linear
in G, so the slope does not vanish at a singular G, as it does in lme4's Cholesky parameters. With
M = Λ' Z' V⁻¹ Z Λ = I - H⁻¹, spherical modes u and penalised sum of squares r, a change Λ E Λ' in G has slope
tr(M E) - n u'E u / r. The curvature is that of Harville (1977), split as by Gilmour et al. (1995).
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement, pairwise

import numpy as np

from talkbits.stats import lapack
from talkbits.stats.equations import CrossProducts, Equations
from talkbits.stats.variables import Floats

# Λ must be invertible to give the slope at the boundary, so a zero variance is computed as this share of the
# sampling variance of one level's mean. It moves the deviance by about as much for each level.
_LEAST_VARIANCE = 1e-9
_LEAST_UNEXPLAINED = 1e-13


@dataclass(frozen=True)
class Chart:
    """Coordinates for one random term, in which its curvature is about even: G = frame @ X @ frame.T."""

    frame: Floats
    position: Floats
    """X at this point."""
    span: slice
    """Where X's coordinates, in `symmetric_basis`, stand among all the parameters."""


@dataclass(frozen=True)
class Derivatives:
    charts: list[Chart]
    gradient: Floats
    expected: Floats
    observed: Floats
    log_variance_slopes: Floats
    """Of each fixed effect's log sampling variance: (parameters, fixed effects)."""


@cache
def symmetric_basis(size: int) -> Floats:
    """An orthonormal basis of the symmetric matrices: (size (size + 1) / 2, size, size)."""
    rows, columns = np.tril_indices(size)
    basis = np.zeros((len(rows), size, size))
    weights = np.where(rows == columns, 1, np.sqrt(0.5))
    basis[np.arange(len(rows)), rows, columns] = basis[np.arange(len(rows)), columns, rows] = weights
    return basis


class Point:
    """The model at given covariances, one for each random term. Raises LinAlgError where they are too extreme."""

    def __init__(self, products: CrossProducts, covariances: list[Floats]) -> None:
        self.products, self.covariances = products, covariances
        self.roots = [np.zeros((grouping.effects,) * 2) for grouping in products.groupings]
        self._terms = [(index, block) for index, g in enumerate(products.groupings) for block in g.blocks]
        self._shares = []
        for (index, block), covariance in zip(self._terms, covariances, strict=True):
            variances, axes = np.linalg.eigh(covariance)
            raised = np.maximum(variances, _LEAST_VARIANCE * products.groupings[index].levels / products.n)
            self.roots[index][block, block] = axes * np.sqrt(raised)
            self._shares.append(np.maximum(variances, 0) / raised)
        self._equations = Equations(products, self.roots)
        right = [root.T @ sums for root, sums in zip(self.roots, products.with_data, strict=True)]
        solved = self._equations.solve(right)
        gram = np.eye(right[0].shape[2]) - _inner(right, solved)
        factor = np.linalg.cholesky(gram)
        self.unexplained = float(factor[-1, -1] ** 2)
        if not self.unexplained > _LEAST_UNEXPLAINED:
            raise np.linalg.LinAlgError("No residual variance is left")
        self.unscaled_covariance = np.linalg.inv(gram[:-1, :-1])
        self.coefficients = self.unscaled_covariance @ gram[:-1, -1]
        self._solved_fixed = [part[:, :, :-1] for part in solved]
        self.spherical_modes = [part @ np.append(-self.coefficients, 1) for part in solved]
        self.deviance = self._equations.log_determinant + products.n * float(np.log(self.unexplained))
        """Up to a constant."""

    def derivatives(self, to_original: Floats) -> Derivatives:
        """`to_original` turns coefficients of the orthonormal columns into the user's. Call this only once."""
        n, modes, equations = self.products.n, self.spherical_modes, self._equations
        del self._equations
        # Everything is first found for each entry of each grouping's E, then taken to the charts.
        edges = np.cumsum([0, *(len(root) ** 2 for root in self.roots)])
        spans = [slice(start, end) for start, end in pairwise(edges)]
        moved = [_moved(mode, span, edges[-1]) for mode, span in zip(modes, spans, strict=True)]
        quadratic = _inner(moved, moved) - _inner(moved, equations.solve(moved))
        information = [np.eye(block.shape[1]) - block for block in equations.invert()]
        traces = np.zeros_like(quadratic)
        own_quadratic = np.zeros_like(quadratic)
        for span, block, mode in zip(spans, information, modes, strict=True):
            traces[span, span] = _paired(block, block)
            own_quadratic[span, span] = _paired(block, mode[:, :, None] * mode[:, None, :])
        precision = n / self.unexplained
        if self.products.is_small:
            traces = observed_traces = _exact_traces(equations, information[0], spans)
        else:
            # The part of tr(M E M E) that joins different levels is costly, and with so many levels the
            # matching part of the quadratic form, whose expectation it is, comes very close.
            observed_traces = traces + precision * (quadratic - own_quadratic)

        trace = np.concatenate([block.sum(axis=0).ravel() for block in information])
        squares = np.concatenate([(mode.T @ mode).ravel() for mode in modes]) / self.unexplained
        through_fixed = _inner(moved, self._solved_fixed)
        projected = quadratic - through_fixed @ self.unscaled_covariance @ through_fixed.T
        observed = 2 * precision * projected - observed_traces - n * np.outer(squares, squares)
        slopes = self._variance_slopes(to_original) - squares[:, None]
        charts, directions = self._charts(information, spans)
        return Derivatives(
            charts,
            directions @ (trace - n * squares),
            directions @ (traces - np.outer(trace, trace) / n) @ directions.T,
            directions @ observed @ directions.T,
            directions @ slopes,
        )

    def _variance_slopes(self, to_original: Floats) -> Floats:
        weights = self.unscaled_covariance @ to_original.T
        variances = np.einsum("jp,pj->j", to_original, weights)
        slopes = []
        for solved in self._solved_fixed:
            levels, effects, fixed = solved.shape
            pull = (solved.reshape(levels * effects, fixed) @ weights).reshape(solved.shape)
            slopes.append(np.einsum("laj,lbj->abj", pull, pull).reshape(effects**2, fixed))
        return np.asarray(np.concatenate(slopes) / variances)

    def _charts(self, information: list[Floats], spans: list[slice]) -> tuple[list[Chart], Floats]:
        charts: list[Chart] = []
        directions: list[Floats] = []
        for (index, block), shares in zip(self._terms, self._shares, strict=True):
            factor = np.linalg.cholesky(information[index].mean(axis=0)[block, block])
            whitener = np.linalg.inv(factor).T
            basis = symmetric_basis(len(factor))
            span = slice(len(directions), len(directions) + len(basis))
            charts.append(Chart(self.roots[index][block, block] @ whitener, factor.T * shares @ factor, span))
            for change in whitener @ basis @ whitener.T:
                direction = np.zeros(spans[-1].stop)
                direction[spans[index]].reshape(self.roots[index].shape)[block, block] = change
                directions.append(direction)
        return charts, np.array(directions)


def _inner(first: list[Floats], second: list[Floats]) -> Floats:
    pairs = zip(first, second, strict=True)
    return np.asarray(sum(_stacked(a).T @ _stacked(b) for a, b in pairs))


def _stacked(blocks: Floats) -> Floats:
    return blocks.reshape(blocks.shape[0] * blocks.shape[1], blocks.shape[2])


def _moved(modes: Floats, span: slice, count: int) -> Floats:
    """E u for each E that has a single 1: (levels, effects, count)."""
    levels, effects = modes.shape
    moved = np.zeros((levels, effects, count))
    for row in range(effects):
        moved[:, row, span.start + row * effects : span.start + (row + 1) * effects] = modes
    return moved


def _paired(first: Floats, second: Floats) -> Floats:
    """The sum over blocks of first[a, c] second[b, d], with rows (a, b) and columns (c, d)."""
    _, rows, columns = first.shape
    sums = first.reshape(len(first), -1).T @ second.reshape(len(first), -1)
    return sums.reshape(rows, columns, rows, columns).transpose(0, 2, 1, 3).reshape(rows**2, columns**2)


def _exact_traces(equations: Equations, information: Floats, spans: list[slice]) -> Floats:
    """tr(M E M E), without forming the largest grouping's part of M, which is diagonal blocks less F S⁻¹ F'."""
    products, inverse = equations.products, equations.schur
    levels, effects, width = equations.coupling.dense.shape
    reach = equations.whitener.mT @ equations.coupling.dense
    between = lapack.times_symmetric(_stacked(reach), inverse).reshape(reach.shape)
    own = reach @ between.mT
    loops = reach.reshape(levels, effects * width).T @ between.reshape(levels, effects * width)
    loops = (
        loops.reshape(effects, width, effects, width).transpose(0, 2, 1, 3).reshape(effects**2, width, width)
    )
    traces = np.zeros((spans[-1].stop,) * 2)
    traces[spans[0], spans[0]] = (
        _paired(information, information) - _paired(own, own) + np.einsum("imn,jnm->ij", loops, loops)
    )
    rest = np.eye(width) - np.tril(inverse) - np.tril(inverse, -1).T
    strips = [between, *products.split(rest)]
    for first, second in combinations_with_replacement(range(len(strips)), 2):
        if second:
            other = products.groupings[second]
            part = strips[first][:, :, products.offsets[second - 1] : products.offsets[second]]
            blocks = part.reshape(*part.shape[:2], other.levels, other.effects).transpose(0, 2, 1, 3)
            blocks = blocks.reshape(-1, part.shape[1], other.effects)
            traces[spans[first], spans[second]] = _paired(blocks, blocks)
            traces[spans[second], spans[first]] = traces[spans[first], spans[second]].T
    return traces
