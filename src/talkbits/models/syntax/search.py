"""The beam search: a word at a time, best first, with that same word as the look-ahead.

The beam holds analyses that end at the latest word. Nothing after that word is consulted, so no word's
probability depends on a later one or on the length of the sentence.
"""

from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from talkbits.compiled import compiled
from talkbits.models.syntax.backoff import Keys, Weights, random_multipliers
from talkbits.models.syntax.grammar import Grammar, step_probabilities, word_probability
from talkbits.models.syntax.states import (
    CLOSE,
    EMPTY,
    LABEL,
    LAST,
    PARENT_STATE,
    ROOT_SYMBOL,
    THIRD_LAST,
    WIDTH,
    WRAP,
    WRAPPED,
    Integers,
    States,
    start,
    take_step,
)

MOST_STEPS = 10_000
"""For one word."""
MOST_STATES = 1_000_000
"""For one sentence. Past them, the parser starts afresh as if the beam had emptied."""
BREAK = -1
"""Ends a derivation."""

_RESUME = -1
_CACHE_BITS = 12
# Kinds of digest: the fields that steps depend on, those that outlast an open child, and all.
_STEP_CONTEXT, _LASTING, _WHOLE = 0, 1, 2


class Search(NamedTuple):
    """What `search` finds."""

    total: NDArray[np.float64]
    """p(terminal | those before it in its sentence). NaN where the beam emptied."""
    structural: NDArray[np.float64]
    """The same, up to the tag."""
    steps: NDArray[np.int64]
    """The best derivations, each backwards and ended by BREAK. One a sentence, plus one for each recovery."""


class _Chart(NamedTuple):
    """A sentence's states, a row each. Only the rows that are used take up memory."""

    states: States
    before: Integers
    """The state that each came from,"""
    symbols: Integers
    """and the step."""
    mass: NDArray[np.float64]
    """The summed probability of the derivations that reach it, over that of the last beam."""
    best: NDArray[np.float64]
    """In proportion to the probability of the best of them."""
    enclosing: Keys
    """A digest of the open phrases around its innermost one."""


class _Scratch(NamedTuple):
    beam: NDArray[np.int64]
    beam_digests: Keys
    multipliers: Keys
    cached_contexts: Keys
    cached_steps: Weights
    ratios: Weights
    outlooks: NDArray[np.float64]


def search(grammar: Grammar, terminals: Integers, bounds: NDArray[np.int64], beam: float) -> Search:
    """Parse sentences, of which number i is `terminals[bounds[i]:bounds[i + 1]]`.

    A step is dropped when its promise is below exp(-beam) n^2 times that of the best analysis which has
    reached the word, n being how many have. (Roark's threshold has n^3.)
    """
    phrases, symbols = grammar.head_ranks.shape
    multipliers = np.zeros((3, WIDTH), np.uint64)
    for kind, fields in (
        (_STEP_CONTEXT, [LABEL, LAST, *grammar.steps.plan[:, 0]]),
        (_LASTING, list(range(LABEL, THIRD_LAST))),
        (_WHOLE, list(range(LABEL, WIDTH))),
    ):
        multipliers[kind, fields] = random_multipliers(WIDTH, "states")[fields]
    chart = _Chart(
        states=np.empty((MOST_STATES, WIDTH), np.int32),
        before=np.empty(MOST_STATES, np.int32),
        symbols=np.empty(MOST_STATES, np.int32),
        mass=np.empty(MOST_STATES),
        best=np.empty(MOST_STATES),
        enclosing=np.empty(MOST_STATES, np.uint64),
    )
    scratch = _Scratch(
        beam=np.empty(MOST_STEPS, np.int64),
        beam_digests=np.empty(MOST_STEPS, np.uint64),
        multipliers=multipliers,
        cached_contexts=np.zeros(2**_CACHE_BITS, np.uint64),
        cached_steps=np.empty((2**_CACHE_BITS, symbols), np.float32),
        ratios=np.empty(symbols, np.float32),
        outlooks=np.empty(phrases),
    )
    total, structural = np.full((2, len(terminals)), np.nan)
    steps = _parse_sentences(grammar, chart, scratch, terminals, bounds, np.exp(-beam), total, structural)
    return Search(total, structural, steps)


@compiled
def _parse_sentences(
    grammar: Grammar,
    chart: _Chart,
    scratch: _Scratch,
    terminals: Integers,
    bounds: NDArray[np.int64],
    narrowness: float,
    total: NDArray[np.float64],
    structural: NDArray[np.float64],
) -> NDArray[np.int64]:
    beam, steps = scratch.beam, [BREAK][:0]
    start(chart.states, 0)
    chart.mass[0] = chart.best[0] = 1
    chart.enclosing[0] = 0
    for sentence in range(len(bounds) - 1):
        place, stop = bounds[sentence], bounds[sentence + 1]
        failed_at = -1
        while place < stop:
            beam[0] = 0
            size = used = len(beam[:1])
            while place < stop and used + MOST_STEPS <= len(chart.states):
                found, used, chance, up_to_tag = _advance(
                    grammar, chart, scratch, size, used, terminals[place], narrowness
                )
                if not found:
                    break
                if place != failed_at:
                    total[place], structural[place] = chance, up_to_tag
                size, place = found, place + 1
            state = beam[0]
            if state == 0:
                # Not even a sentence can begin with this word, so it stands alone under the root.
                steps.append(int(grammar.tags[grammar.tag_starts[terminals[place]]]))
                place += 1
            else:
                failed_at = place
            while state:
                steps.append(int(chart.symbols[state]))
                state = chart.before[state]
            steps.append(BREAK)
    return np.array(steps)


@compiled
def _advance(
    grammar: Grammar, chart: _Chart, scratch: _Scratch, size: int, used: int, terminal: int, narrowness: float
) -> tuple[int, int, float, float]:
    """Extend the beam's `size` analyses to the next terminal. If none gets there, the beam stays.

    Returns the new size, the rows now used, and the terminal's probability: whole, and up to its tag.
    """
    head_ranks, plain_steps, next_tags, tag_starts, tags, plain_words, step_table, word_table = grammar
    states, before, symbols, mass, best, enclosing = chart
    beam, beam_digests, multipliers, cached_contexts, cached_steps, ratios, outlooks = scratch
    first_option, last_option, first_tag = tag_starts[terminal], tag_starts[terminal + 1], len(head_ranks)

    def outlook(label: int, last: int) -> float:
        """Roughly how likely the terminal is to come next in such a phrase."""
        likelihood = 0.0
        for option in range(first_option, last_option):
            likelihood += next_tags[label, last, tags[option]] * plain_words[option]
        return likelihood

    def digest(state: int, kind: int) -> np.uint64:
        key = np.uint64(0)
        if kind != _STEP_CONTEXT:
            key = (enclosing[state] ^ enclosing[state] >> np.uint64(29)) * multipliers[kind, LABEL]
        for field in range(WIDTH):
            key += np.uint64(states[state, field]) * multipliers[kind, field]
        return key

    for label in range(ROOT_SYMBOL, first_tag):
        outlooks[label] = outlook(label, EMPTY)
    # Items are (-promise, the move's probability, state, move). Moves from `first_tag` on number `tags`.
    queue = [(0.0, 0.0, 0, 0)][:0]
    for state in beam[:size]:
        heappush(
            queue, (-mass[state] * outlook(states[state, LABEL], states[state, LAST]), 1.0, state, _RESUME)
        )
    found, total, structural, bar, most_promise = 0, 0.0, 0.0, 0.0, 0.0
    for _ in range(MOST_STEPS):
        if not queue or -queue[0][0] <= bar:
            break
        demerit, chance, state, move = heappop(queue)
        if move != _RESUME:
            old, state, used, symbol = state, used, used + 1, move
            if move >= first_tag:
                symbol = tags[move - first_tag]
                structural += mass[old] * chance
                chance *= word_probability(
                    word_table, states[old], symbol, terminal, plain_words[move - first_tag]
                )
            before[state], symbols[state] = old, symbol
            take_step(states, old, state, symbols[state], terminal, head_ranks)
            mass[state], best[state] = mass[old] * chance, best[old] * chance
            if ROOT_SYMBOL <= move < first_tag:
                enclosing[state] = digest(old, _LASTING)
            else:
                enclosing[state] = enclosing[states[old, PARENT_STATE] if move == CLOSE else old]
        if move >= first_tag:
            total += mass[state]
            found = _join_beam(beam, beam_digests, found, state, digest(state, _WHOLE), mass, best)
            most_promise = max(most_promise, -demerit)
            bar = most_promise * narrowness * found * found
            continue

        context = digest(state, _STEP_CONTEXT)
        row = context >> np.uint64(64 - _CACHE_BITS)
        if cached_contexts[row] != context:
            cached_contexts[row] = context
            step_probabilities(plain_steps, step_table, states[state], cached_steps[row], ratios)
        outlooks[CLOSE] = outlook(states[states[state, PARENT_STATE], LABEL], states[state, LABEL])
        outlooks[WRAP] = outlook(states[state, LABEL], WRAPPED)
        for step in range(first_tag):
            promise = mass[state] * cached_steps[row, step] * outlooks[step]
            if promise > bar:
                heappush(queue, (-promise, np.float64(cached_steps[row, step]), state, step))
        for option in range(first_option, last_option):
            promise = mass[state] * cached_steps[row, tags[option]] * plain_words[option]
            if promise > bar:
                heappush(
                    queue, (-promise, np.float64(cached_steps[row, tags[option]]), state, first_tag + option)
                )
    _rescale(beam, found, total, mass, best)
    return found, used, total, structural


@compiled
def _join_beam(
    beam: NDArray[np.int64],
    digests: Keys,
    size: int,
    state: int,
    digest: np.uint64,
    mass: NDArray[np.float64],
    best: NDArray[np.float64],
) -> int:
    """Analyses that differ only inside closed phrases have the same future, so they merge with no loss."""
    place = 0
    while place < size and digests[place] != digest:
        place += 1
    if place == size:
        beam[place], digests[place] = state, digest
    else:
        joint = mass[state] + mass[beam[place]]
        if best[state] > best[beam[place]]:
            beam[place] = state
        mass[beam[place]] = joint
    return max(size, place + 1)


@compiled
def _rescale(
    beam: NDArray[np.int64], size: int, total: float, mass: NDArray[np.float64], best: NDArray[np.float64]
) -> None:
    """Keep long sentences from underflowing, and put the best analysis first."""
    for place in range(1, size):
        if best[beam[place]] > best[beam[0]]:
            beam[0], beam[place] = beam[place], beam[0]
    highest = best[beam[0]]
    for state in beam[:size]:
        mass[state] /= total
        best[state] /= highest
