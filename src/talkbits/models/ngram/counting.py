"""Counting n-grams by sorting packed integer keys."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from talkbits.compiled import compiled
from talkbits.errors import TalkbitsError
from talkbits.execution.workers import map_locally
from talkbits.models.ngram.trie import ROOT, link_suffixes
from talkbits.models.sequences import Sequences
from talkbits.models.vocabulary import END, START, Ids

_KEY_BITS = 63
_WORDS_PER_PART = 4_000_000
_MOST_PARTS = 48
# No word is followed by START, so it can fill the places past a sentence's end.
_PAD = START


@dataclass(frozen=True)
class Level:
    """The n-grams of one order, sorted."""

    word: Ids
    children: Ids
    """How many n-grams of the next order extend each; empty at the highest order."""


@dataclass(frozen=True)
class Shape:
    """The arrays of a `Trie` that hold no probabilities, and the first node of each order."""

    word: Ids
    suffix: Ids
    first_child: Ids
    level_starts: list[int]


def count_ngrams(text: Sequences, order: int) -> tuple[Shape, Ids]:
    """Every n-gram up to `order`, and each one's count."""
    unigram_counts = text.counts()
    size = len(unigram_counts)
    count_part = partial(_count_part, text.ids, unigram_counts, order)
    parts = list(map_locally(count_part, first_word_ranges(unigram_counts))) if order > 1 else []
    levels = [Level(np.arange(size, dtype=np.int32), np.empty(0, np.int32))] if order == 1 else []
    levels += [level for by_part in zip(*(levels for levels, _ in parts), strict=True) for level in by_part]
    sizes = [size] + [sum(len(levels[n].word) for levels, _ in parts) for n in range(1, order)]
    counts = [unigram_counts.astype(np.int32)] + [part[n] for n in range(order - 1) for _, part in parts]
    del parts
    joined = np.concatenate(counts)
    del counts
    return shape_of(levels, sizes), joined


def shape_of(levels: list[Level], sizes: list[int]) -> Shape:
    """Join levels, or their pieces in order, given the number of n-grams of each order."""
    starts = [0, *np.cumsum(sizes).tolist()]
    if starts[-1] >= 2**31:
        raise TalkbitsError("The model would pass the limit of 2 billion n-grams. Lower the order.")
    word = np.concatenate([level.word for level in levels])
    first_child = np.cumsum(
        np.concatenate([[sizes[0]], *(level.children for level in levels)]), dtype=np.int32
    )
    suffix = np.empty(len(word), np.int32)
    suffix[: sizes[0]] = ROOT
    for low, high in pairwise(starts[:-1]):
        ranges = even_ranges(first_child[low + 1 : high + 1] - first_child[low], 8)
        parents = [(low + first, low + last) for first, last in ranges]
        list(map_locally(lambda span: link_suffixes(word, first_child, suffix, *span), parents))
    return Shape(word, suffix, first_child, starts)


def first_word_ranges(counts: NDArray[np.int64]) -> list[tuple[int, int]]:
    """Ranges of word ids to count apart, which bounds memory and occupies all cores."""
    return even_ranges(np.cumsum(counts), min(int(counts.sum()) // _WORDS_PER_PART + 1, _MOST_PARTS))


def even_ranges(cumulative: NDArray[np.integer], parts: int) -> list[tuple[int, int]]:
    """Split items, given their running total of work, into at most `parts` ranges of about equal work."""
    total = int(cumulative[-1]) if len(cumulative) else 0
    cuts = np.searchsorted(cumulative, (np.arange(1, parts) * total // parts).astype(cumulative.dtype))
    return list(pairwise(sorted({0, *cuts.tolist(), len(cumulative)})))


def _count_part(
    ids: Ids, unigram_counts: NDArray[np.int64], order: int, first_words: tuple[int, int]
) -> tuple[list[Level], list[Ids]]:
    """The levels below a range of first words, and the counts of those above unigrams."""
    low, high = first_words
    word_bits = len(unigram_counts).bit_length()
    windows = _windows(ids, places_of(ids, low, high, int(unigram_counts[low:high].sum())), order)
    keys, key_bits = windows[0].astype(np.int64) - low, (high - low).bit_length()
    # When another word would overflow the key, the words so far are replaced by their rank.
    ranked: dict[int, NDArray[np.int64]] = {}
    for place in range(1, order):
        if key_bits + word_bits > _KEY_BITS:
            ranked[place], keys = np.unique(keys, return_inverse=True)
            key_bits = len(ranked[place]).bit_length()
        keys <<= word_bits
        keys |= windows[place]
        key_bits += word_bits
    del windows
    keys.sort()
    weights, is_real = np.ones(len(keys), np.int32), np.zeros(len(keys), np.bool_)
    levels, counts = [], []
    for place in range(order - 1, 0, -1):
        keys, weights, children = _merge_runs(keys, weights, is_real)
        word = (keys & ((1 << word_bits) - 1)).astype(np.int32)
        is_real = word != _PAD
        levels.append(Level(word[is_real], children[is_real] if place < order - 1 else children[:0].copy()))
        counts.append(weights[is_real])
        keys >>= word_bits
        keys = ranked[place][keys] if place in ranked else keys
    children = np.bincount(keys[is_real], minlength=high - low).astype(np.int32)
    levels.append(Level(np.arange(low, high, dtype=np.int32), children))
    return levels[::-1], counts[::-1]


@compiled
def places_of(ids: Ids, low: int, high: int, count: int) -> NDArray[np.int64]:
    """The `count` places whose word is in `low:high`."""
    places = np.empty(count + 1, np.int64)
    found = 0
    for at in range(len(ids)):
        places[found] = at
        found += (ids[at] >= low) & (ids[at] < high)
    return places[:count]


@compiled
def _windows(ids: Ids, places: NDArray[np.int64], order: int) -> Ids:
    """The `order` words from each place, as columns."""
    windows = np.empty((order, len(places)), np.int32)
    for column in range(len(places)):
        ended = False
        for place in range(order):
            windows[place, column] = _PAD if ended else ids[places[column] + place]
            ended |= windows[place, column] == END
    return windows


@compiled
def _merge_runs(
    keys: NDArray[np.int64], weights: Ids, flags: NDArray[np.bool_]
) -> tuple[NDArray[np.int64], Ids, Ids]:
    """Each distinct sorted key, with its sums of `weights` and `flags`. Overwrites `keys`."""
    weight_sums, flag_sums = np.zeros(len(keys), np.int32), np.zeros(len(keys), np.int32)
    run, previous = -1, -1
    for at in range(len(keys)):
        run += keys[at] != previous
        previous = keys[at]
        keys[run] = previous
        weight_sums[run] += weights[at]
        flag_sums[run] += flags[at]
    return keys[: run + 1], weight_sums[: run + 1], flag_sums[: run + 1]
