"""The word vectors of equation 1, kept as sparse co-occurrence counts.

With C the counts, n a row's sum, p the column margin and a the smoothing, a word's vector is
v_i = (C_i + a p_i) / (n + a) / p_i. It is never stored densely.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from talkbits.compiled import compiled
from talkbits.execution.workers import map_locally
from talkbits.models.ngram.counting import first_word_ranges, places_of
from talkbits.models.sequences import Sequences
from talkbits.models.vocabulary import END, START, SYMBOLS, Ids

_FIRST_WORD = len(SYMBOLS)
# A row with more than one cell in this many filled keeps its zeros too, so that loops over it vectorise.
_FULL_FROM = 3


class Space(NamedTuple):
    """Word `w` has the counts `cooccurrences[row_start[w]:row_start[w + 1]]`, in those places of `column`."""

    row_start: NDArray[np.int64]
    column: NDArray[np.uint16]
    cooccurrences: NDArray[np.float32]
    inverse_total: NDArray[np.float64]
    """1 / (n + a), by word."""
    margin: NDArray[np.float64]
    """p, by context word."""


def count_space(text: Sequences, *, dimensions: int, window: int, smoothing: float) -> Space:
    """Count the `dimensions` most frequent words within `window` words of each word, in its sentence.

    The ids of `text` are in order of falling frequency.
    """
    counts = text.counts()
    dimensions = min(dimensions, len(counts) - _FIRST_WORD)
    count_rows = partial(_count_rows, text.ids, counts, dimensions, window)
    parts = list(map_locally(count_rows, first_word_ranges(counts)))
    lengths, totals, column, count = (np.concatenate([part[n] for part in parts]) for n in range(4))
    # A context word that only ever stands alone has no column sum to divide by.
    margin = np.maximum(np.sum([part[4] for part in parts], axis=0), 1e-9)
    row_start = np.concatenate([[0], np.cumsum(lengths)])
    return Space(row_start, column, count, 1 / (totals + smoothing), margin / margin.sum())


def _count_rows(
    ids: Ids, counts: NDArray[np.int64], dimensions: int, window: int, words: tuple[int, int]
) -> tuple[NDArray[Any], ...]:
    low, high = words
    places = places_of(ids, low, high, int(counts[low:high].sum()))
    by_word = np.empty(len(places), np.int64)
    room = int(np.minimum(counts[low:high] * 2 * window * _FULL_FROM, dimensions).sum()) + 1
    column, count = np.empty(room, np.uint16), np.empty(room, np.float32)
    lengths, totals, margin = np.zeros(high - low, np.int64), np.zeros(high - low), np.zeros(dimensions)
    starts = np.cumsum(counts[low:high]) - counts[low:high]
    _fill_rows(ids, places, low, window, starts, by_word, column, count, lengths, totals, margin)
    used = int(lengths.sum())
    return lengths, totals, column[:used].copy(), count[:used].copy(), margin


@compiled
def _fill_rows(
    ids: Ids,
    places: NDArray[np.int64],
    low: int,
    window: int,
    cursor: NDArray[np.int64],
    by_word: NDArray[np.int64],
    column: NDArray[np.uint16],
    count: NDArray[np.float32],
    lengths: NDArray[np.int64],
    totals: NDArray[np.float64],
    margin: NDArray[np.float64],
) -> None:
    for place in places:
        by_word[cursor[ids[place] - low]] = place
        cursor[ids[place] - low] += 1
    dimensions = len(margin)
    # The last cell takes every word that is no context word, which spares a branch.
    row = np.zeros(_FIRST_WORD + dimensions + 1, np.uint32)
    first, used = 0, 0
    for word in range(len(lengths)):
        if word + low != START and word + low != END:
            for place in by_word[first : cursor[word]]:
                for at in range(place - 1, place - window - 1, -1):
                    if ids[at] == START:
                        break
                    row[min(ids[at], len(row) - 1)] += 1
                for at in range(place + 1, place + window + 1):
                    if ids[at] == END:
                        break
                    row[min(ids[at], len(row) - 1)] += 1
        first, row_start, total = cursor[word], used, 0
        is_full = np.count_nonzero(row[_FIRST_WORD:-1]) * _FULL_FROM > dimensions
        for dimension in range(dimensions):
            together = row[_FIRST_WORD + dimension]
            column[used], count[used] = dimension, together
            used += is_full | (together > 0)
            total += together
            margin[dimension] += together
            row[_FIRST_WORD + dimension] = 0
        lengths[word], totals[word] = used - row_start, total
