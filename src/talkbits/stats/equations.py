"""The mixed-model equations (Bates et al. 2015), from cross-products that are computed once.

With Z the random effects' columns and Λ Λ' their covariance over the residual variance, all else follows from
H = I + Λ' Z' Z Λ. The largest grouping's part of H is block-diagonal and is eliminated level by level. What
remains, the Schur complement S, is dense.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import sparse

from talkbits.errors import TalkbitsError
from talkbits.stats import lapack
from talkbits.stats.coupling import Coupling, Pattern
from talkbits.stats.variables import Floats, Indices

MOST_DENSE_EFFECTS = 12_000
MOST_EFFECTS_PER_LEVEL = 20
MOST_WORK_WHEN_SMALL = 2e8
"""Up to this many multiplications, a model is held in dense arrays and its curvature is exact."""


@dataclass(frozen=True)
class Grouping:
    """The random effects that share one grouping factor."""

    codes: Indices
    levels: int
    columns: Floats
    """Shape (rows, effects)."""
    blocks: tuple[slice, ...]
    """The effects of each random term. Effects of different terms are uncorrelated."""

    @property
    def effects(self) -> int:
        return int(self.columns.shape[1])

    @property
    def size(self) -> int:
        return self.levels * self.effects


@dataclass(frozen=True)
class _Cells:
    """Z'Z between two groupings: a small matrix for each pair of levels that share a row."""

    first: Indices
    second: Indices
    sums: Floats
    """Shape (first's effects times second's effects, cells)."""


def refuse_too_large(sizes: dict[str, tuple[int, int]]) -> None:
    """Raise if groupings of these (levels, effects) would need too much memory."""
    for name, (_, effects) in sizes.items():
        if effects > MOST_EFFECTS_PER_LEVEL:
            raise TalkbitsError(
                f"Each {name} has {effects:,} random effects, and the limit is {MOST_EFFECTS_PER_LEVEL}. "
                f"For a factor with many levels, write (1 | {name}:factor)."
            )
    totals = {name: levels * effects for name, (levels, effects) in sizes.items()}
    rest = sorted(totals, key=totals.__getitem__)[:-1]
    if (dense := sum(totals[name] for name in rest)) > MOST_DENSE_EFFECTS:
        raise TalkbitsError(
            f"The model is too large: beside its largest grouping it has {dense:,} random effects (by "
            f"{', '.join(rest)}), and the limit is {MOST_DENSE_EFFECTS:,}. Drop a slope or a grouping."
        )


class CrossProducts:
    """All that the likelihood needs from the rows.

    `groupings` has the largest first. `data` is (rows, fixed effects + 1) with orthonormal columns, the last
    being the response.
    """

    def __init__(self, groupings: list[Grouping], data: Floats) -> None:
        self.groupings = groupings
        self.n = len(data)
        self.own = [_sums(g.codes, g.levels, g, g).T.reshape(-1, g.effects, g.effects) for g in groupings]
        self.with_data = [_level_sums(grouping, data) for grouping in groupings]
        largest, *rest = groupings
        self.offsets = np.cumsum([0, *(grouping.size for grouping in rest)])
        self.width = int(self.offsets[-1])
        self.is_small = (largest.size + self.width) * self.width**2 <= MOST_WORK_WHEN_SMALL
        self.cells = {
            (a, b): _cells(groupings[a], groupings[b]) for a, b in combinations(range(len(groupings)), 2)
        }
        level, column = [np.zeros(0, np.intp)], [np.zeros(0, np.intp)]
        for index, grouping in enumerate(rest, 1):
            level.append(np.tile(self.cells[0, index].first, grouping.effects))
            column.append(self.places(index, self.cells[0, index].second).ravel())
        self.entry_order = np.argsort(
            np.concatenate(level) * self.width + np.concatenate(column), kind="stable"
        )
        self.pattern = Pattern(
            np.concatenate(level)[self.entry_order],
            np.concatenate(column)[self.entry_order],
            largest.levels,
            self.width,
            all_dense=self.is_small,
        )

    def places(self, index: int, levels: Indices | None = None) -> Indices:
        """The rows of S, as (effects, levels), for a grouping other than the largest."""
        grouping = self.groupings[index]
        levels = np.arange(grouping.levels) if levels is None else levels
        return np.asarray(
            self.offsets[index - 1] + levels * grouping.effects + np.arange(grouping.effects)[:, None]
        )

    def split(self, stacked: Floats) -> list[Floats]:
        """(width, r) as one (levels, effects, r) for each grouping but the largest."""
        spans = zip(self.groupings[1:], self.offsets, self.offsets[1:], strict=False)
        return [stacked[start:end].reshape(g.levels, g.effects, -1) for g, start, end in spans]


class Equations:
    """H, factorised, for one Λ of shape (effects, effects) per grouping."""

    def __init__(self, products: CrossProducts, roots: list[Floats]) -> None:
        self.products = products
        own = [np.eye(len(r)) + _congruent(sums, r) for sums, r in zip(products.own, roots, strict=True)]
        factors = np.linalg.cholesky(own[0])
        self.whitener = _invert_lower(factors)
        self.coupling = Coupling(products.pattern, self._coupling_values(roots))
        self.schur = np.zeros((products.width, products.width))
        for index in range(1, len(roots)):
            places = products.places(index).T
            self.schur[places[:, :, None], places[:, None, :]] = own[index]
        for (first, second), cells in products.cells.items():
            if first:
                rows, columns = products.places(second, cells.second), products.places(first, cells.first)
                values = _kronecker(roots[first], roots[second]).T @ cells.sums
                self.schur[rows[None], columns[:, None]] = values.reshape(len(columns), len(rows), -1)
        self.coupling.subtract_gram(self.schur)
        lapack.factorise(self.schur)
        self.log_determinant = 2 * float(
            np.log(factors.diagonal(axis1=1, axis2=2)).sum() + np.log(self.schur.diagonal()).sum()
        )

    def solve(self, right: list[Floats]) -> list[Floats]:
        """H⁻¹ right, each being one (levels, effects, r) per grouping."""
        count = right[0].shape[2]
        largest = self.whitener @ right[0]
        stacked = np.concatenate([np.zeros((0, count)), *(part.reshape(-1, count) for part in right[1:])])
        rest = lapack.solve_factorised(self.schur, stacked - self.coupling.transposed_times(largest))
        return [self.whitener.mT @ (largest - self.coupling.times(rest)), *self.products.split(rest)]

    def invert(self) -> list[Floats]:
        """The diagonal blocks of H⁻¹. This turns `schur` into S⁻¹, so `solve` must come first."""
        lapack.invert_factorised(self.schur)
        forms = self.coupling.quadratic_forms(self.schur)
        blocks = [self.whitener.mT @ (np.eye(forms.shape[1]) + forms) @ self.whitener]
        for index in range(1, len(self.products.groupings)):
            places = self.products.places(index).T
            rows, columns = places[:, :, None], places[:, None, :]
            blocks.append(self.schur[np.maximum(rows, columns), np.minimum(rows, columns)])
        return blocks

    def _coupling_values(self, roots: list[Floats]) -> Floats:
        products, effects = self.products, len(roots[0])
        parts = [
            (_kronecker(roots[0], roots[index]).T @ products.cells[0, index].sums).reshape(effects, -1)
            for index in range(1, len(roots))
        ]
        values = np.concatenate([np.zeros((effects, 0)), *parts], axis=1).take(products.entry_order, axis=1)
        for row in reversed(range(effects)):
            values[row] = sum(
                self.whitener[:, row, column][products.pattern.level] * values[column]
                for column in range(row + 1)
            )
        return values


def _kronecker(first: Floats, second: Floats) -> Floats:
    size = len(first) * len(second)
    return (first[:, None, :, None] * second[None, :, None, :]).reshape(size, size)


def _congruent(blocks: Floats, root: Floats) -> Floats:
    """root.T @ block @ root for each block, as one matrix product."""
    return (blocks.reshape(len(blocks), -1) @ _kronecker(root, root)).reshape(blocks.shape)


def _invert_lower(factors: Floats) -> Floats:
    """Forward substitution on all levels at once, which for tiny blocks is far quicker than LAPACK on each."""
    inverse = np.zeros_like(factors)
    for row in range(factors.shape[1]):
        inverse[:, row] = -np.einsum("lk,lkc->lc", factors[:, row, :row], inverse[:, :row])
        inverse[:, row, row] = 1
        inverse[:, row] /= factors[:, row, row, None]
    return inverse


def _sums(codes: Indices, count: int, first: Grouping, second: Grouping) -> Floats:
    return np.array([np.bincount(codes, a * b, count) for a in first.columns.T for b in second.columns.T])


def _cells(first: Grouping, second: Grouping) -> _Cells:
    pairs, codes = np.unique(first.codes * second.levels + second.codes, return_inverse=True)
    return _Cells(pairs // second.levels, pairs % second.levels, _sums(codes, len(pairs), first, second))


def _level_sums(grouping: Grouping, data: Floats) -> Floats:
    starts, shape = np.arange(len(data) + 1), (grouping.levels, len(data))
    sums = [sparse.csc_array((column, grouping.codes, starts), shape) @ data for column in grouping.columns.T]
    return np.stack(sums, axis=1)
