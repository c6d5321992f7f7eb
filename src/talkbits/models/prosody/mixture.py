"""The trigram, reweighted and exactly normalised.

    p(w) is proportional to boost[class of w] * sum over parts k of gate[k] * part_k(w)

The first three parts are the terms of the interpolated trigram, from unigrams up. The others put a little
mass on repeating each of the previous words. Words of one class share a boost, so the normaliser is a sum
over classes and not over the vocabulary. A row of *weights* holds the boosts and then the gates.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from talkbits.compiled import compiled, compiled_simd
from talkbits.features.timing import HISTORY
from talkbits.models.ngram.estimation import estimate_ngram
from talkbits.models.ngram.model import NgramModel
from talkbits.models.ngram.trie import ROOT, Trie, find_child
from talkbits.models.prosody.events import Events, Rows
from talkbits.models.sequences import Sequences, delimited
from talkbits.models.vocabulary import END, START, Ids, Vocabulary

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]

ORDER = 3
PARTS = ORDER + HISTORY
TRIGRAM_GATES = np.array([1.0] * ORDER + [0.0] * HISTORY)
_REPEAT_MASS = 0.003


def utterance_trigram(vocabulary: Vocabulary, events: Events, rows: Rows) -> NgramModel:
    """The trigram of some rows. It restarts at each utterance, and where rows are left out."""
    restarts = events.begins[rows] | (np.diff(rows, prepend=-2) != 1)
    return estimate_ngram(Sequences(vocabulary, delimited(events.ids[rows], restarts)), ORDER)


class Batch(NamedTuple):
    """Words to predict, a row each."""

    ids: Ids
    earlier: Ids
    codes: NDArray[Any]
    """The context as the method encodes it, a column for each measure; -1 where that is missing."""
    contexts: Ids
    parts: Floats
    """Each part's mass on the word."""

    def take(self, rows: Rows | slice) -> "Batch":
        return Batch(
            self.ids[rows], self.earlier[rows], self.codes[rows], self.contexts[rows], self.parts[rows]
        )


@dataclass(frozen=True)
class Terms:
    """p(x | context) = own[context, x] + backoff[context] p(x | shorter[context]), x being a word or a class.

    The contexts are a trie's, and then its empty one. The end of an utterance has no mass.
    """

    own: Any
    backoff: Floats
    shorter: Ids
    length: NDArray[np.int8]
    """Words in each context, which is also the number of its part."""

    @classmethod
    def of(cls, trie: Trie) -> Self:
        size, root = int(trie.first_child[0]), len(trie.log_backoff)
        mass = np.exp2(trie.log_probability.astype(np.float64))
        backoff = np.exp2(trie.log_backoff.astype(np.float64))
        mass[size:] -= np.repeat(backoff, np.diff(trie.first_child)) * mass[trie.suffix[size:]]
        mass[(trie.word == END) | (mass < 0)] = 0
        first = np.append(trie.first_child - size, np.int32(len(mass)))
        own = csr_array((np.roll(mass, -size), np.roll(trie.word, -size), first), (root + 1, size))
        shorter = np.append(np.where(trie.suffix[:root] == ROOT, root, trie.suffix[:root]), ROOT)
        length = np.repeat(np.array([1, 2, 0], np.int8), [size, root - size, 1])
        return cls(own, np.append(backoff, 0.0), shorter.astype(np.int32), length)

    @classmethod
    def joined(cls, several: Sequence[Self]) -> tuple[Self, list[int]]:
        """Several trigrams as one, and the number to add to the contexts of each."""
        offsets = [0, *np.cumsum([len(terms.backoff) for terms in several[:-1]]).tolist()]
        shorter = [
            np.where(terms.shorter == ROOT, ROOT, terms.shorter + offset)
            for terms, offset in zip(several, offsets, strict=True)
        ]
        return cls(
            vstack([terms.own for terms in several], format="csr"),
            np.concatenate([terms.backoff for terms in several]),
            np.concatenate(shorter),
            np.concatenate([terms.length for terms in several]),
        ), offsets

    @property
    def arrays(self) -> tuple[NDArray[Any], ...]:
        return self.own.indptr, self.own.indices, self.own.data, self.backoff, self.shorter, self.length

    def by_class(self, class_of_word: Ids) -> Self:
        words = np.arange(len(class_of_word), dtype=np.int32)
        membership = csr_array((np.ones(len(words)), (words, class_of_word)))
        return type(self)(self.own @ membership, self.backoff, self.shorter, self.length)

    def parts(self, ids: Ids, contexts: Ids, earlier: Ids) -> Floats:
        """Each part's mass on each word. Shape (words, `PARTS`)."""
        parts = np.zeros((len(ids), PARTS))
        _fill_parts(self.arrays, ids, contexts, parts)
        parts[:, ORDER:] = _REPEAT_MASS * ((earlier[:, :HISTORY] == ids[:, None]) & (ids[:, None] != START))
        return parts


@dataclass(frozen=True)
class Mixture:
    terms: Terms
    """By class."""
    class_of_word: Ids

    def masses(self, weights: Floats, batch: Batch) -> Floats:
        """Each word's probability before normalisation."""
        boosts = weights[np.arange(len(weights)), self.class_of_word[batch.ids]]
        masses: Floats = boosts * (weights[:, -PARTS:] * batch.parts).sum(axis=1)
        return masses

    def totals(self, weights: Floats, batch: Batch) -> Floats:
        """The sum of `masses` over the vocabulary, in each word's context."""
        return _totals(self.terms.arrays, self.class_of_word, weights, batch.contexts, batch.earlier)

    def log_probabilities(self, weights: Floats, batch: Batch) -> Floats:
        """Natural logarithms."""
        logs: Floats = np.log(self.masses(weights, batch) / self.totals(weights, batch))
        return logs

    def turn_into_slopes(self, weights: Singles, batch: Batch) -> None:
        """Overwrite `weights` with the gradient of the mean negative log probability in their logarithms."""
        _slopes(
            self.terms.arrays,
            self.class_of_word,
            weights,
            batch.contexts,
            batch.earlier,
            batch.ids,
            batch.parts,
        )


@compiled
def _fill_parts(terms: Any, ids: Ids, contexts: Ids, parts: Floats) -> None:
    first, words, own, backoff, shorter, length = terms
    for row in range(len(ids)):
        context, share = contexts[row], 1.0
        while context != ROOT:
            at = find_child(words, first, context, ids[row])
            if at != ROOT:
                parts[row, length[context]] = share * own[at]
            share *= backoff[context]
            context = shorter[context]


@compiled_simd
def _totals(terms: Any, class_of_word: Ids, weights: Floats, contexts: Ids, earlier: Ids) -> Floats:
    first, classes, own, backoff, shorter, length = terms
    totals, gates = np.zeros(len(contexts)), weights.shape[1] - PARTS
    for row in range(len(contexts)):
        context, share = contexts[row], 1.0
        while context != ROOT:
            part = 0.0
            for at in range(np.uint32(first[context]), np.uint32(first[context + 1])):
                part += own[at] * weights[row, np.uint32(classes[at])]
            totals[row] += share * weights[row, gates + length[context]] * part
            share *= backoff[context]
            context = shorter[context]
        for back in range(HISTORY):
            if earlier[row, back] != START:
                boost = weights[row, class_of_word[earlier[row, back]]]
                totals[row] += _REPEAT_MASS * weights[row, gates + ORDER + back] * boost
    return totals


@compiled_simd
def _slopes(
    terms: Any, class_of_word: Ids, weights: Singles, contexts: Ids, earlier: Ids, ids: Ids, parts: Floats
) -> None:
    """The slope in a log weight is its share of the total, less its share of the word that was said."""
    first, classes, own, backoff, shorter, length = terms
    gates, each = weights.shape[1] - PARTS, 1 / len(ids)
    masses = np.empty(weights.shape[1])
    for row in range(len(ids)):
        for at in range(len(masses)):
            masses[at] = 0
        context, share = contexts[row], 1.0
        while context != ROOT:
            gate, part = share * weights[row, gates + length[context]], 0.0
            for at in range(np.uint32(first[context]), np.uint32(first[context + 1])):
                mass = gate * own[at] * weights[row, np.uint32(classes[at])]
                masses[np.uint32(classes[at])] += mass
                part += mass
            masses[gates + length[context]] = part
            share *= backoff[context]
            context = shorter[context]
        for back in range(HISTORY):
            if earlier[row, back] != START:
                repeated = class_of_word[earlier[row, back]]
                mass = _REPEAT_MASS * weights[row, gates + ORDER + back] * weights[row, repeated]
                masses[repeated] += mass
                masses[gates + ORDER + back] = mass
        total = said = 0.0
        for k in range(PARTS):
            total += masses[gates + k]
            said += weights[row, gates + k] * parts[row, k]
        for k in range(PARTS):
            masses[gates + k] -= total * weights[row, gates + k] * parts[row, k] / said
        masses[class_of_word[ids[row]]] -= total
        for at in range(len(masses)):
            weights[row, at] = masses[at] * (each / total)
