"""The probabilities of steps and of words, and how they are estimated from derivations."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from talkbits.compiled import compiled
from talkbits.models.syntax.backoff import ENDS_CHAIN, Chain, Table, Weights, estimate, find
from talkbits.models.syntax.options import SyntaxSettings
from talkbits.models.syntax.states import (
    GOVERNOR,
    GOVERNOR_TAG,
    GRANDPARENT,
    HEAD,
    HEAD_TAG,
    LABEL,
    LAST,
    LAST_ENDING,
    LAST_SIZE,
    PARALLEL,
    PARENT,
    PREVIOUS_TAG,
    PREVIOUS_WORD,
    SECOND_LAST,
    SIBLING,
    THIRD_LAST,
    WIDTH,
    WRAPPED,
    Integers,
    States,
    replay,
)

# Besides the phrase's label and last child: the tree around, the head, and the words just before.
STEP_CHAINS: list[Chain] = [
    [[SECOND_LAST], [PARENT], [SIBLING], [GRANDPARENT], [THIRD_LAST, PARALLEL]],
    [[HEAD_TAG], [HEAD], [PARENT, SECOND_LAST]],
    [[LAST_ENDING, PREVIOUS_TAG], [LAST_SIZE], [PARENT], [PREVIOUS_WORD]],
]
# Besides the tag: the head, the word before, and the tree around with its governor.
WORD_CHAINS: list[Chain] = [
    [[LABEL], [HEAD_TAG], [HEAD]],
    [[LABEL, LAST], [PREVIOUS_TAG], [PREVIOUS_WORD]],
    [[LABEL], [PARENT], [SIBLING], [GOVERNOR_TAG], [GOVERNOR]],
]


class Grammar(NamedTuple):
    head_ranks: Integers
    """Shape (symbols before the first tag, symbols)."""
    plain_steps: Weights
    """p(step | label, last child), to which every chain of `steps` backs off."""
    next_tags: Weights
    """p(the next word's tag | label, last child). It only orders the search."""
    tag_starts: Integers
    """Where each terminal's part of `tags` and `plain_words` starts."""
    tags: Integers
    plain_words: Weights
    """p(terminal | tag), to which every chain of `words` backs off."""
    steps: Table
    words: Table


def estimate_grammar(
    symbols: Integers,
    terminals: Integers,
    head_ranks: Integers,
    emissions: NDArray[np.float64],
    settings: SyntaxSettings,
) -> Grammar:
    """From the steps of whole derivations, each tag's terminal, and p(terminal | tag)."""
    first_tag, symbol_count = head_ranks.shape
    states = np.empty((len(symbols), WIDTH), np.int32)
    replay(states, symbols, terminals, head_ranks)
    tagging = np.flatnonzero(symbols >= first_tag)
    next_tag = symbols[tagging[np.searchsorted(tagging, np.arange(len(symbols)))]]
    terminal, tag = np.nonzero(emissions)
    return Grammar(
        head_ranks=head_ranks,
        plain_steps=_given_last_child(states, symbols, head_ranks.shape, floor=0),
        next_tags=_given_last_child(states, next_tag, head_ranks.shape, floor=0.5),
        tag_starts=np.searchsorted(terminal, np.arange(len(emissions) + 1)).astype(np.int32),
        tags=(tag + first_tag).astype(np.int32),
        plain_words=emissions[terminal, tag].astype(np.float32),
        steps=estimate(
            states,
            states[:, LABEL] * symbol_count + states[:, LAST],
            symbols,
            STEP_CHAINS,
            discount=settings.step_discount,
            caution=settings.step_caution,
        ),
        words=estimate(
            states[tagging],
            symbols[tagging],
            terminals[tagging],
            WORD_CHAINS,
            discount=settings.word_discount,
            caution=settings.word_caution,
        ),
    )


def _given_last_child(states: States, outcomes: Integers, shape: tuple[int, ...], *, floor: float) -> Weights:
    """Witten-Bell estimates. They back off to the label and to whether the phrase is empty, wraps or neither.

    Without a `floor`, what was never seen there is impossible, so no phrase closes empty or wraps for ever.
    """
    counts = np.zeros((*shape, shape[1]))
    np.add.at(counts, (states[:, LABEL], states[:, LAST], outcomes), 1)
    wider = (counts > 0).astype(np.float64)
    wider[:, WRAPPED + 1 :] = wider[:, WRAPPED + 1 :].sum(axis=1, keepdims=True)
    wider += floor
    wider /= np.maximum(wider.sum(axis=2, keepdims=True), 1)
    counts += wider * np.maximum((counts > 0).sum(axis=2, keepdims=True), 1)
    shares: Weights = (counts / np.maximum(counts.sum(axis=2, keepdims=True), 1)).astype(np.float32)
    return shares


@compiled
def step_probabilities(
    plain_steps: Weights, table: Table, state: Integers, chances: Weights, ratios: Weights
) -> None:
    """Fill `chances` with p(step | state). `ratios` is scratch space of the same size.

    Each chain changes the plain estimate by some ratio. They overlap in what they know, so the square
    roots of the ratios are applied, and the result is scaled to sum to 1.
    """
    plan, multipliers, slots, entries = table
    plain = plain_steps[state[LABEL], state[LAST]]
    key = shortest = np.uint64(state[LABEL] * len(plain) + state[LAST]) * multipliers[-1]
    for symbol in range(len(plain)):
        chances[symbol] = ratios[symbol] = 1
    # The chain's true ratios are `ratios` times `scale`, which spares a pass over them at each level.
    scale, known = 1.0, True
    for place in range(len(plan)):
        key += np.uint64(state[plan[place, 0]] + 1) * multipliers[place]
        if plan[place, 1] and known:
            start = find(slots, key)
            known = start >= 0
            if known:
                scale *= entries[start, 1]
                for entry in range(start + 1, start + 1 + int(entries[start, 0])):
                    symbol = int(entries[entry, 0])
                    ratios[symbol] += entries[entry, 1] / (plain[symbol] * scale)
        if plan[place, 1] == ENDS_CHAIN:
            for symbol in range(len(plain)):
                chances[symbol] *= np.sqrt(ratios[symbol] * np.float32(scale))
                ratios[symbol] = 1
            key, scale, known = shortest, 1.0, True
    total = 1e-300
    for symbol in range(len(plain)):
        chances[symbol] *= plain[symbol]
        total += chances[symbol]
    for symbol in range(len(plain)):
        chances[symbol] /= total


@compiled
def word_probability(table: Table, state: Integers, tag: int, terminal: int, plain: float) -> float:
    """p(terminal | tag, state): the mean over the chains, each of which backs off to `plain`."""
    plan, multipliers, slots, entries = table
    key = shortest = np.uint64(tag) * multipliers[-1]
    total, chains, probability, known = 0.0, 0, plain, True
    for place in range(len(plan)):
        key += np.uint64(state[plan[place, 0]] + 1) * multipliers[place]
        if plan[place, 1] and known:
            start = find(slots, key)
            known = start >= 0
            if known:
                entry, span = start + 1, int(entries[start, 0])
                while span > 1:
                    entry += span // 2 * (entries[entry + span // 2, 0] <= terminal)
                    span -= span // 2
                probability *= entries[start, 1]
                probability += entries[entry, 1] * (entries[entry, 0] == terminal)
        if plan[place, 1] == ENDS_CHAIN:
            total += probability
            key, chains, probability, known = shortest, chains + 1, plain, True
    return total / chains
