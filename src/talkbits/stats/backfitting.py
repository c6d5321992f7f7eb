"""Starting values for a model whose every exact iteration is costly.

One grouping at a time is fitted to what the others leave, which needs no dense matrix. With crossed groupings
this lands so near the optimum that one or two exact steps finish the job.
"""

import numpy as np

from talkbits.stats.equations import CrossProducts
from talkbits.stats.optimise import maximise_likelihood
from talkbits.stats.variables import Floats

WORTHWHILE_WIDTH = 1000
_SWEEPS = 3


def backfitted_start(products: CrossProducts, data: Floats, start: list[Floats]) -> list[Floats]:
    """Better covariances than `start`, one for each random term."""
    groupings, remaining = products.groupings, iter(start)
    covariances = [[next(remaining) for _ in grouping.blocks] for grouping in groupings]
    explained = np.zeros((len(groupings), products.n))
    variances = np.ones(len(groupings))
    columns = data.copy()
    for _ in range(_SWEEPS):
        for index, grouping in enumerate(groupings):
            partial = data[:, -1] - explained.sum(axis=0) + explained[index]
            partial -= data @ np.append((partial @ data)[:-1], 0)
            length = np.linalg.norm(partial)
            columns[:, -1] = partial / length
            alone = CrossProducts([grouping], columns)
            point = maximise_likelihood(
                alone, covariances[index], np.eye(data.shape[1] - 1), tolerance=0.01
            ).point
            modes = length * point.spherical_modes[0] @ point.roots[0].T
            explained[index] = np.einsum("nk,nk->n", grouping.columns, modes[grouping.codes])
            covariances[index], variances[index] = point.covariances, point.unexplained * length**2
    # Each fit took the other groupings' modes as known, and so found too small a residual variance.
    residual = (columns @ np.append(-point.coefficients, 1) * length - explained[-1]) @ data[:, -1]
    return [
        each * variance / residual
        for own, variance in zip(covariances, variances, strict=True)
        for each in own
    ]
