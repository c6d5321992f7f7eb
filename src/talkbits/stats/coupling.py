"""The sparse block that ties the largest grouping to all other random effects.

Word frequencies are so skewed that a few levels meet most speakers and most levels meet few. The first kind
go through BLAS as dense rows, and the second through two compiled loops.
"""

import numpy as np
from scipy import sparse

from talkbits.compiled import compiled_simd
from talkbits.stats import lapack
from talkbits.stats.variables import Floats, Indices

DENSE_SHARE = 0.15
"""A level that meets this share of the other effects is quicker as a dense row."""


class Pattern:
    """Which entries are not zero. Entries come sorted by level, then by column."""

    def __init__(self, level: Indices, column: Indices, levels: int, width: int, *, all_dense: bool) -> None:
        self.level, self.levels, self.width = level, levels, width
        counts = np.bincount(level, minlength=levels)
        is_dense = all_dense | (counts >= DENSE_SHARE * width)
        self.dense_levels = np.flatnonzero(is_dense)
        self.dense_entries = np.flatnonzero(is_dense[level])
        self.dense_places = (np.cumsum(is_dense) - 1)[level[self.dense_entries]], column[self.dense_entries]
        self.sparse_entries = np.flatnonzero(~is_dense[level])
        self.sparse_level = level[self.sparse_entries]
        self.sparse_column = column[self.sparse_entries].astype(np.int32)
        self.starts = np.concatenate([[0], np.cumsum(counts * ~is_dense)]).astype(np.int32)
        # Visiting entries by column keeps one row of the big matrix in the processor's cache.
        self.by_column = np.argsort(self.sparse_column, kind="stable")


class Coupling:
    """A matrix U of shape (levels, effects, width), from `values` of shape (effects, entries)."""

    def __init__(self, pattern: Pattern, values: Floats) -> None:
        self.pattern = pattern
        self.effects = len(values)
        self.dense = np.zeros((len(pattern.dense_levels), self.effects, pattern.width))
        for effect, row in enumerate(values):
            self.dense[:, effect][pattern.dense_places] = row[pattern.dense_entries]
        self._rows = self.dense.reshape(len(self.dense) * self.effects, pattern.width)
        self._values = values.take(pattern.sparse_entries, axis=1)
        self._sparse = [
            sparse.csr_array((row, pattern.sparse_column, pattern.starts), (pattern.levels, pattern.width))
            for row in self._values
            if len(row)
        ]
        self._walk = (
            pattern.by_column,
            pattern.sparse_level,
            pattern.sparse_column.view(np.uint32),
            pattern.starts,
            self._values,
        )

    def times(self, right: Floats) -> Floats:
        """U @ right: (width, r) to (levels, effects, r)."""
        product = np.zeros((self.pattern.levels, self.effects, right.shape[1]))
        for effect, matrix in enumerate(self._sparse):
            product[:, effect] = matrix @ right
        product[self.pattern.dense_levels] = (self._rows @ right).reshape(-1, *product.shape[1:])
        return product

    def transposed_times(self, right: Floats) -> Floats:
        """U.T @ right: (levels, effects, r) to (width, r)."""
        product = self._rows.T @ right[self.pattern.dense_levels].reshape(-1, right.shape[2])
        for effect, matrix in enumerate(self._sparse):
            product += matrix.T @ right[:, effect]
        return product

    def subtract_gram(self, lower: Floats) -> None:
        """Subtract U.T @ U from a lower triangle."""
        lapack.subtract_gram(lower, self._rows)
        if self._sparse:
            _subtract_gram(lower, *self._walk)

    def quadratic_forms(self, lower: Floats) -> Floats:
        """U[level] @ A @ U[level].T for each level, where A is symmetric and given by its lower triangle."""
        forms = np.zeros((self.pattern.levels, self.effects, self.effects))
        if self._sparse:
            _add_half_forms(forms, lower, *self._walk)
            forms = forms + forms.mT
        product = lapack.times_symmetric(self._rows, lower).reshape(self.dense.shape)
        forms[self.pattern.dense_levels] = np.einsum("lam,lbm->lab", product, self.dense)
        return forms


@compiled_simd
def _subtract_gram(
    lower: Floats, order: Indices, level: Indices, column: Indices, starts: Indices, values: Floats
) -> None:
    for entry in order:
        row = lower[column[entry]]
        first = starts[level[entry]]
        columns = column[first : entry + 1]
        for effect in range(len(values)):
            own = values[effect, entry]
            others = values[effect, first : entry + 1]
            for index in range(len(columns)):
                row[columns[index]] -= own * others[index]


@compiled_simd
def _add_half_forms(
    forms: Floats,
    lower: Floats,
    order: Indices,
    level: Indices,
    column: Indices,
    starts: Indices,
    values: Floats,
) -> None:
    for entry in order:
        row = lower[column[entry]]
        first = starts[level[entry]]
        columns = column[first:entry]
        for effect in range(len(values)):
            others = values[effect, first:entry]
            total = 0.5 * row[column[entry]] * values[effect, entry]
            for index in range(len(columns)):
                total += row[columns[index]] * others[index]
            for other in range(len(values)):
                forms[level[entry], other, effect] += values[other, entry] * total
