"""From counts to interpolated modified Kneser-Ney probabilities, as in Heafield et al. (2013)."""

from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from talkbits.compiled import compiled
from talkbits.execution.workers import map_locally
from talkbits.models.ngram.counting import Shape, even_ranges
from talkbits.models.ngram.trie import Trie
from talkbits.models.sequences import count_ids
from talkbits.models.vocabulary import START, Ids

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)


def kneser_ney(shape: Shape, counts: Ids) -> tuple[Trie, list[list[float]]]:
    """The model, and each order's three discounts. Overwrites `counts`."""
    starts, first_child = shape.level_starts, shape.first_child
    _adjust(shape, counts)
    discounts = [_discounts(counts[low:high]) for low, high in pairwise(starts)]
    probability, backoff = np.empty(len(counts), np.float32), np.empty(starts[-2], np.float32)

    size = starts[1]
    discounted = counts[:size] - discounts[0][np.minimum(counts[:size], 3)]
    total = counts[:size].sum(dtype=np.float64)
    # What is discounted goes evenly to every word that can follow, which START cannot.
    probability[:size] = (discounted + (total - discounted.sum()) / (size - 1)) / total
    probability[START] = 0

    for (low, high), discount in zip(pairwise(starts[:-1]), discounts[1:], strict=True):
        fill = partial(_interpolate, first_child, shape.suffix, counts, discount, probability, backoff)
        ranges = even_ranges(first_child[low + 1 : high + 1] - first_child[low], 8)
        list(map_locally(fill, [(low + first, low + last) for first, last in ranges]))
    with np.errstate(divide="ignore"):
        np.log2(probability, out=probability)
        np.log2(backoff, out=backoff)
    trie = Trie(shape.word, probability, shape.suffix, first_child, backoff)
    return trie, [discount[1:].tolist() for discount in discounts]


def _adjust(shape: Shape, counts: Ids) -> None:
    """Below the highest order, count distinct preceding words, except for what begins a sentence."""
    contexts = shape.level_starts[-2]
    adjusted = count_ids(shape.suffix[shape.level_starts[1] :], contexts)
    low, high = START, START + 1
    for _ in shape.level_starts[2:]:
        adjusted[low:high] = counts[low:high]
        low, high = shape.first_child[low], shape.first_child[high]
    counts[:contexts] = adjusted
    counts[START] = 0


def _discounts(counts: Ids) -> NDArray[np.float64]:
    """The discount for counts of 0, 1, 2 and more."""
    once, twice, thrice, four_times = (np.count_nonzero(counts == count) for count in (1, 2, 3, 4))
    if once and twice and thrice:
        y = once / (once + 2 * twice)
        found = np.array(
            [0, 1 - 2 * y * twice / once, 2 - 3 * y * thrice / twice, 3 - 4 * y * four_times / thrice]
        )
        # A discount of 0 could leave a context no mass for unseen words.
        if (found[1:] > 0).all():
            return found
    return np.array([0, *FALLBACK_DISCOUNTS])


@compiled
def _interpolate(
    first_child: Ids,
    suffix: Ids,
    counts: Ids,
    discount: NDArray[np.float64],
    probability: NDArray[np.float32],
    backoff: NDArray[np.float32],
    contexts: tuple[int, int],
) -> None:
    for context in range(contexts[0], contexts[1]):
        total, spared = 0.0, 0.0
        for node in range(first_child[context], first_child[context + 1]):
            total += counts[node]
            spared += discount[min(counts[node], 3)]
        backoff[context] = spared / total if total else 1.0
        for node in range(first_child[context], first_child[context + 1]):
            kept = counts[node] - discount[min(counts[node], 3)]
            probability[node] = (kept + spared * probability[suffix[node]]) / total
