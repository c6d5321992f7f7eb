"""A small network from a word's context to the log weights of a `Mixture`, and its gradient."""

from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from talkbits.compiled import compiled_simd
from talkbits.features.timing import HISTORY
from talkbits.models.prosody.inputs import MANNER_OF, MANNERS, RAMPS, WORDING, manners
from talkbits.models.prosody.mixture import PARTS, Batch, Floats, Mixture, Singles
from talkbits.models.vocabulary import Ids

_EMBEDDING, _FIRST_LAYER, _SECOND_LAYER = 16, 128, 64
# The own earlier words, the other's last word, and then a word's class together with each of its manners.
_DROPOUT = [0.03] * HISTORY + [0.3, 0.35, 0.5, 0.6]
_SLOTS = len(_DROPOUT)
_WORD_INPUTS = _SLOTS * _EMBEDDING
_LARGEST_LOG_WEIGHT = 30


class Layers(NamedTuple):
    """Views of one flat array, in which the matrices come last."""

    embedding: Singles
    first_bias: Singles
    second_bias: Singles
    output_bias: Singles
    output: Singles
    second: Singles
    first: Singles


@dataclass(frozen=True)
class Network:
    """Two rectified layers over word embeddings, and over as many leading measures as it has `scales`."""

    parameters: Singles
    class_of_word: Ids
    scales: Singles

    @classmethod
    def untrained(cls, class_of_word: Ids, scales: Singles, seed: int) -> Self:
        """It boosts nothing. With one seed, networks differ only in their weights on further measures."""
        size = sum(map(prod, _shapes(class_of_word, len(scales))))
        network = cls(np.zeros(size, np.float32), class_of_word, scales)
        random, layers = np.random.default_rng(seed), network.layers
        for layer, spread in ((layers.embedding, 0.03), (layers.second, 0.12), (layers.first, 0.1)):
            layer[:] = random.normal(0, spread, layer.shape)
        layers.first[_WORD_INPUTS + len(WORDING) * RAMPS :] *= 0.3
        return network

    @property
    def layers(self) -> Layers:
        views, used = [], 0
        for shape in _shapes(self.class_of_word, len(self.scales)):
            views.append(self.parameters[used : (used := used + prod(shape))].reshape(shape))
        return Layers(*views)

    def log_weights(self, batch: Batch) -> Floats:
        """In double precision, so that a row does not depend on the rest of its batch."""
        layers = self.layers
        return _forward(layers, self._inputs(layers, batch)[1].astype(np.float64))[-1]

    def add_gradient(self, batch: Batch, mixture: Mixture, kept: Singles, slopes: Layers) -> None:
        """Of the words' mean negative log probability. The embedding's slopes must start at zero.

        `kept` holds a row of `dropout_masks` for each word.
        """
        layers = self.layers
        words, inputs = self._inputs(layers, batch)
        inputs[:, :_WORD_INPUTS] *= kept
        first, second, error = _forward(layers, inputs)
        mixture.turn_into_slopes(np.exp(error, out=error), batch)
        ones = np.ones(len(words), np.float32)
        for below, weights, slope, bias_slope in (
            (second, layers.output, slopes.output, slopes.output_bias),
            (first, layers.second, slopes.second, slopes.second_bias),
        ):
            np.matmul(below.T, error, out=slope)
            np.matmul(ones, error, out=bias_slope)
            error = error @ weights.T
            error *= below > 0
        np.matmul(inputs.T, error, out=slopes.first)
        np.matmul(ones, error, out=slopes.first_bias)
        _add_by_word(slopes.embedding, words, error @ layers.first[:_WORD_INPUTS].T * kept)

    def _inputs(self, layers: Layers, batch: Batch) -> tuple[Ids, Singles]:
        classes = self.class_of_word[batch.earlier[:, MANNER_OF]]
        tables = classes * len(MANNER_OF) + np.arange(len(MANNER_OF), dtype=np.int32)
        said = len(self.class_of_word) + tables * MANNERS + manners(batch.codes[:, : len(self.scales)])
        words = np.ascontiguousarray(np.hstack([batch.earlier, said]))
        inputs = np.empty((len(words), len(layers.first)), np.float32)
        _fill_inputs(layers.embedding, words, batch.codes, self.scales, inputs)
        return words, inputs


def dropout_masks(rows: int, random: np.random.Generator) -> Singles:
    """Factors for the embeddings in training. Those with the most rows to memorise with are dropped most."""
    rates = np.repeat(_DROPOUT, _EMBEDDING)
    masks: Singles = ((random.random((rows, _WORD_INPUTS)) > rates) / (1 - rates)).astype(np.float32)
    return masks


def _shapes(class_of_word: Ids, measures: int) -> list[tuple[int, ...]]:
    classes = int(class_of_word.max()) + 1
    return [
        (len(class_of_word) + classes * len(MANNER_OF) * MANNERS, _EMBEDDING),
        (_FIRST_LAYER,),
        (_SECOND_LAYER,),
        (classes + PARTS,),
        (_SECOND_LAYER, classes + PARTS),
        (_FIRST_LAYER, _SECOND_LAYER),
        (_WORD_INPUTS + measures * RAMPS, _FIRST_LAYER),
    ]


def _forward(layers: Layers, inputs: NDArray[Any]) -> list[NDArray[Any]]:
    """The outputs of each layer, in the precision of the inputs."""
    outputs = []
    for weights, bias in ((layers.first, layers.first_bias), (layers.second, layers.second_bias)):
        inputs = inputs @ weights
        inputs += bias
        outputs.append(np.maximum(inputs, 0, out=inputs))
    logs = inputs @ layers.output
    logs += layers.output_bias
    return [*outputs, np.clip(logs, -_LARGEST_LOG_WEIGHT, _LARGEST_LOG_WEIGHT, out=logs)]


@compiled_simd
def _fill_inputs(embedding: Singles, words: Ids, levels: Singles, scales: Singles, inputs: Singles) -> None:
    """Ramps are centred, so that a missing measure, which is all zeros, stands for an average one."""
    zero, one = np.float32(0), np.float32(1)
    for row in range(len(words)):
        for slot in range(_SLOTS):
            for at in range(_EMBEDDING):
                inputs[row, slot * _EMBEDDING + at] = embedding[np.uint32(words[row, slot]), at]
        for measure in range(len(scales)):
            level = levels[row, measure]
            height = scales[measure, RAMPS] if level >= 0 else zero
            for step in range(RAMPS):
                ramp = min(max(level - np.float32(step), zero), one) - scales[measure, step]
                inputs[row, np.uint32(_WORD_INPUTS + measure * RAMPS + step)] = ramp * height


@compiled_simd
def _add_by_word(slopes: Singles, words: Ids, errors: Singles) -> None:
    for row in range(len(words)):
        for slot in range(_SLOTS):
            for at in range(_EMBEDDING):
                slopes[np.uint32(words[row, slot]), at] += errors[row, slot * _EMBEDDING + at]
