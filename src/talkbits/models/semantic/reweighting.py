"""Equations 6, 7, 8 and 12, with an exact normaliser that needs no sum over the vocabulary.

After a context, p(x) = own(x) + backoff * p(x | shorter context), where own(x) is 0 for words unseen there.
So a sum of p(x) D(x, h) over content words is a sum over each context's seen successors. D is linear in
h, so for contexts with many successors that sum is one dot product with a vector that training stores.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from talkbits.compiled import compiled_inline, compiled_simd
from talkbits.execution.workers import map_locally
from talkbits.models.ngram.counting import even_ranges
from talkbits.models.ngram.trie import ROOT, Trie
from talkbits.models.semantic.space import Space
from talkbits.models.vocabulary import Ids

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

# These two trade the model's size against its speed, and change no result.
_FEWEST_SUCCESSORS = 48
_MOST_STORED_CONTEXTS = 8192
# A product of hundreds of vectors would otherwise reach numbers too small to compute with.
_FLOOR = 1e-200


class Sums(NamedTuple):
    """For the busiest contexts, sums over their content successors."""

    context: Ids
    """Sorted nodes, `ROOT` first."""
    mass: Floats
    """The sum of own(x)."""
    vector: NDArray[np.float32]
    """The sum of own(x) v(x) p(c)."""


def store_sums(trie: Trie, space: Space, is_content: Flags, smoothing: float) -> Sums:
    successors = np.diff(trie.first_child)
    busy = np.flatnonzero(successors >= _FEWEST_SUCCESSORS)
    busy = np.sort(busy[np.argsort(-successors[busy], kind="stable")[:_MOST_STORED_CONTEXTS]])
    size = len(busy) + 1
    sums = Sums(
        np.append(ROOT, busy).astype(np.int32),
        np.empty(size),
        np.empty((size, len(space.margin)), np.float32),
    )
    work = np.cumsum(np.append(len(is_content), successors[busy]))
    list(map_locally(partial(_fill_sums, trie, space, is_content, smoothing, sums), even_ranges(work, 32)))
    return sums


@compiled_inline
def _own_probability(
    log_probability: NDArray[np.float32], suffix: Ids, log_backoff: float, node: int
) -> float:
    lower = 0.0 if suffix[node] == ROOT else np.exp2(np.float64(log_probability[suffix[node]]) + log_backoff)
    return np.exp2(np.float64(log_probability[node])) - lower  # type: ignore[no-any-return]


@compiled_simd
def _add_row(space: Space, word: int, weight: float, vector: Floats) -> None:
    """Add the word's counts, times `weight`."""
    row = slice(space.row_start[word], space.row_start[word + 1])
    column, count = space.column[row], space.cooccurrences[row]
    if len(count) == len(vector):
        for at in range(len(count)):
            vector[at] += weight * count[at]
    else:
        for at in range(len(count)):
            vector[column[at]] += weight * count[at]


@compiled_simd
def _fill_sums(
    trie: Trie, space: Space, is_content: Flags, smoothing: float, sums: Sums, slots: tuple[int, int]
) -> None:
    words, log_probability, suffix, first_child, log_backoff = trie
    inverse_total, margin = space.inverse_total, space.margin
    for slot in range(slots[0], slots[1]):
        context = sums.context[slot]
        first, last, backoff = 0, len(is_content), 0.0
        if context != ROOT:
            first, last, backoff = first_child[context], first_child[context + 1], log_backoff[context]
        vector, mass, spread = np.zeros(len(margin)), 0.0, 0.0
        for node in range(first, last):
            word = words[node]
            if is_content[word]:
                own = _own_probability(log_probability, suffix, backoff, node)
                weight = own * inverse_total[word]
                mass += own
                spread += weight * smoothing
                _add_row(space, word, weight, vector)
        sums.mass[slot] = mass
        for dimension in range(len(margin)):
            sums.vector[slot, dimension] = vector[dimension] + spread * margin[dimension]


@compiled_simd
def _similarity(space: Space, smoothing: float, word: int, history: Floats) -> float:
    """D(w, h) of equation 10. The smoothing's share is simple because h is scaled to sum(h p) = 1."""
    row = slice(space.row_start[word], space.row_start[word + 1])
    column, count, total = space.column[row], space.cooccurrences[row], smoothing
    if len(count) == len(history):
        for at in range(len(count)):
            total += count[at] * history[at]
    else:
        for at in range(len(count)):
            total += count[at] * history[column[at]]
    return total * space.inverse_total[word]  # type: ignore[no-any-return]


@compiled_simd
def _compose(
    space: Space, smoothing: float, word: int, multiply: bool, is_first: bool, history: Floats, vector: Floats
) -> None:
    """Equations 6 to 8: bring `word` into `history`. `vector` is scratch space."""
    margin, weight, total = space.margin, space.inverse_total[word], 0.0
    vector[:] = 0
    _add_row(space, word, weight, vector)
    for dimension in range(len(margin)):
        vector[dimension] = vector[dimension] / margin[dimension] + smoothing * weight
        if not is_first:
            earlier = history[dimension]
            vector[dimension] = vector[dimension] * earlier if multiply else vector[dimension] + earlier
        total += vector[dimension] * margin[dimension]
    for dimension in range(len(margin)):
        history[dimension] = max(vector[dimension] / total, _FLOOR)


@compiled_simd
def _mean_similarity(
    trie: Trie, space: Space, sums: Sums, is_content: Flags, smoothing: float, context: int, history: Floats
) -> float:
    """The mean of D(x, h) over content words x, weighted by their n-gram probability."""
    words, log_probability, suffix, first_child, log_backoff = trie
    total, mass, weight = 0.0, 0.0, 1.0
    while True:
        slot = np.searchsorted(sums.context, context)
        if slot < len(sums.context) and sums.context[slot] == context:
            vector, product = sums.vector[slot], 0.0
            for dimension in range(len(history)):
                product += vector[dimension] * history[dimension]
            total += weight * product
            mass += weight * sums.mass[slot]
        else:
            for node in range(first_child[context], first_child[context + 1]):
                if is_content[words[node]]:
                    own = weight * _own_probability(log_probability, suffix, log_backoff[context], node)
                    total += own * _similarity(space, smoothing, words[node], history)
                    mass += own
        if context == ROOT:
            return total / mass
        weight *= np.exp2(np.float64(log_backoff[context]))
        context = suffix[context]


@compiled_simd
def log_boosts(
    trie: Trie,
    space: Space,
    sums: Sums,
    is_content: Flags,
    smoothing: float,
    multiply: bool,
    gap: int,
    ids: Ids,
    begins: Flags,
    contexts: Ids,
) -> Floats:
    """log2 of the factor by which equation 12 changes each word's n-gram probability.

    The history of the word at n holds its sentence's content words up to n - `gap`.
    """
    boosts = np.zeros(len(ids))
    history, scratch = np.empty(len(space.margin)), np.empty(len(space.margin))
    composed, is_empty = 0, True
    for at in range(len(ids)):
        if begins[at]:
            composed, is_empty = at, True
        if not is_content[ids[at]]:
            continue
        while composed <= at - gap:
            if is_content[ids[composed]]:
                _compose(space, smoothing, ids[composed], multiply, is_empty, history, scratch)
                is_empty = False
            composed += 1
        if not is_empty:
            mean = _mean_similarity(trie, space, sums, is_content, smoothing, contexts[at], history)
            boosts[at] = np.log2(_similarity(space, smoothing, ids[at], history) / mean)
    return boosts
