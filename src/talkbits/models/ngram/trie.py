"""A back-off model as flat arrays, and the compiled loops that walk them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from talkbits.compiled import compiled, compiled_inline
from talkbits.models.vocabulary import START, Ids

ROOT = -1


class Trie(NamedTuple):
    """A node for each n-gram, shorter ones first. A unigram's node is its word id; `ROOT` is the empty context.

    Only nodes below the highest order are contexts, and have `first_child` and `log_backoff`.
    """

    word: Ids
    """The n-gram's last word."""
    log_probability: NDArray[np.float32]
    """log2 p(last word | the others), lower orders included."""
    suffix: Ids
    """The node of the longest n-gram that is left when first words are dropped."""
    first_child: Ids
    """A context's seen successors are the nodes `first_child[node]:first_child[node + 1]`, sorted by word."""
    log_backoff: NDArray[np.float32]
    """For any other word, log2 p(word | context) = log_backoff[context] + log2 p(word | suffix[context])."""


@compiled_inline
def find_child(words: Ids, first_child: Ids, context: int, word: int) -> int:
    """The node of `word` after `context`, or `ROOT` if it was never seen there."""
    low: Any = np.int64(first_child[context])
    # Successors are distinct and sorted, and frequent words have low ids, so this bound is often tight.
    size = min(first_child[context + 1] - low, word + 1)
    if size == 0:
        return ROOT
    while size > 1:
        half = size >> 1
        low += half * (words[low + half] <= word)
        size -= half
    return low if words[low] == word else ROOT


@compiled
def walk(trie: Trie, ids: Ids, begins: NDArray[np.bool_]) -> tuple[NDArray[np.float64], Ids]:
    """Each word's log2 probability, and the context node that predicted it."""
    words, log_probability, suffix, first_child, log_backoff = trie
    scores = np.empty(len(ids), np.float64)
    contexts = np.empty(len(ids), np.int32)
    node = START
    for at in range(len(ids)):
        context = START if begins[at] else node
        if context >= len(log_backoff):
            context = suffix[context]
        contexts[at] = context
        score, node = 0.0, ids[at]
        while context != ROOT:
            child = find_child(words, first_child, context, ids[at])
            if child != ROOT:
                node = child
                break
            score += log_backoff[context]
            context = suffix[context]
        scores[at] = score + log_probability[node]
    return scores, contexts


@compiled
def link_suffixes(words: Ids, first_child: Ids, suffix: Ids, first_parent: int, last_parent: int) -> None:
    """Fill `suffix` for the children of a range of parents, whose own suffixes are known."""
    for parent in range(first_parent, last_parent):
        for node in range(first_child[parent], first_child[parent + 1]):
            context, found = suffix[parent], words[node]
            while context != ROOT:
                child = find_child(words, first_child, context, words[node])
                if child != ROOT:
                    found = child
                    break
                context = suffix[context]
            suffix[node] = found


def next_word_probabilities(trie: Trie, context: int, size: int) -> NDArray[np.float64]:
    """p(word | context node) for each of `size` word ids."""
    if context == ROOT:
        return np.exp2(trie.log_probability[:size].astype(np.float64))
    probabilities = next_word_probabilities(trie, trie.suffix[context], size)
    probabilities *= 2.0 ** float(trie.log_backoff[context])
    seen = slice(trie.first_child[context], trie.first_child[context + 1])
    probabilities[trie.word[seen]] = np.exp2(trie.log_probability[seen].astype(np.float64))
    return probabilities
