"""Training steps: Adam for embeddings and biases, and Muon (orthogonalised momentum) for the matrices."""

from dataclasses import replace

import numpy as np

from talkbits.compiled import compiled_simd
from talkbits.models.prosody.mixture import Batch, Mixture, Singles
from talkbits.models.prosody.network import Network

_ADAM_RATE, _ADAM_MOMENTUM, _SQUARE_MEMORY = 0.012, 0.9, 0.99
# Far above the usual value, so that a rare word's embedding moves no more than its evidence warrants.
_ADAM_EPSILON = 1e-4
_MUON_RATE, _MUON_MOMENTUM = 0.02, 0.95
_DECAY = 0.035
# A Muon step has a fixed length, so a short run takes longer ones to get as far.
_SHORT_RUN, _LONGEST_STRIDE = 1000, 1.5
_AVERAGED_SHARE = 0.05


class Optimiser:
    """Trains `network` in place for so many `steps`. `average` follows its recent parameters."""

    def __init__(self, network: Network, steps: int) -> None:
        self.network, self.steps, self.done = network, steps, 0
        self.average = replace(network, parameters=network.parameters.copy())
        self._slopes, self._means, self._squares = (
            replace(network, parameters=np.zeros_like(network.parameters)) for _ in range(3)
        )

    def step(self, batch: Batch, mixture: Mixture, kept: Singles) -> None:
        layers, slopes = self.network.layers, self._slopes.layers
        self.network.add_gradient(batch, mixture, kept, slopes)
        # Steady for the first half, and then falling to nearly nothing.
        pace = min(1, 2 * (1 - self.done / self.steps) + 0.02)
        stride = pace * _MUON_RATE * min(max(_SHORT_RUN / self.steps, 1), _LONGEST_STRIDE)
        self.done += 1
        for weights, slope, mean in zip(layers[-3:], slopes[-3:], self._means.layers[-3:], strict=True):
            mean *= _MUON_MOMENTUM
            mean += slope
            weights *= 1 - stride * _DECAY
            weights -= stride * _orthogonalised(slope + _MUON_MOMENTUM * mean)
        rate = pace * _ADAM_RATE
        unbiased = rate * (1 - _SQUARE_MEMORY**self.done) ** 0.5 / (1 - _ADAM_MOMENTUM**self.done)
        size = sum(layer.size for layer in layers[:-3])
        flat = (each.parameters[:size] for each in (self.network, self._slopes, self._means, self._squares))
        _adam(tuple(flat), np.float32(unbiased), np.float32(1 - rate * _DECAY))
        average = self.average.parameters
        average += min(1, 1 / (_AVERAGED_SHARE * self.steps)) * (self.network.parameters - average)


def _orthogonalised(matrix: Singles) -> Singles:
    """With every singular value brought near 1, by Newton-Schulz steps (Jordan et al. 2024)."""
    if matrix.shape[0] < matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix /= np.linalg.norm(matrix) + 1e-12
    for _ in range(4):
        gram = matrix.T @ matrix
        matrix = 3.4445 * matrix + matrix @ (2.0315 * (gram @ gram) - 4.775 * gram)
    return matrix


@compiled_simd
def _adam(arrays: tuple[Singles, ...], rate: np.float32, kept: np.float32) -> None:
    """Also clears the slopes."""
    weights, slopes, means, squares = arrays
    # Without it a rare word's moments would decay into the slow subnormal numbers.
    floor = np.float32(1e-20)
    for at in range(len(weights)):
        slope, slopes[at] = slopes[at], 0
        means[at] += np.float32(1 - _ADAM_MOMENTUM) * (slope - means[at]) + floor
        squares[at] += np.float32(1 - _SQUARE_MEMORY) * (slope * slope - squares[at]) + floor
        weights[at] = weights[at] * kept - rate * means[at] / (
            np.sqrt(squares[at]) + np.float32(_ADAM_EPSILON)
        )
