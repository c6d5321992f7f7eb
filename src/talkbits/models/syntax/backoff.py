"""Interpolated back-off along chains of ever longer contexts, kept in one hash table.

With n the count of a context, T its distinct outcomes and c one outcome's count,

    p(outcome | context) = (c - d + (d + k) T p(outcome | shorter context)) / (n + k T)

which joins absolute discounting (d) to Witten-Bell smoothing (k).
"""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from talkbits.compiled import compiled_inline
from talkbits.models.syntax.states import Integers, States

Keys = NDArray[np.uint64]
Weights = NDArray[np.float32]
Chain = Sequence[Sequence[int]]
"""For each level, the fields of a state that it adds to the context."""


class Table(NamedTuple):
    plan: NDArray[np.int64]
    """A row for each field of each chain: the field, and whether it ends a level (1) or the chain (2)."""
    multipliers: Keys
    """A context's key is the sum of its values, each plus one, times these."""
    slots: Keys
    """Open addressing. A row is a key and where its entries start, or zeros."""
    entries: Weights
    """For each context a row (T, back-off weight), then T rows (outcome, weight) in order of outcome."""


_ENDS_LEVEL, ENDS_CHAIN = 1, 2


def random_multipliers(count: int, purpose: str) -> Keys:
    """Odd 64-bit numbers, the same on every machine."""
    numbers: Keys = np.frombuffer(hashlib.shake_128(purpose.encode()).digest(8 * count), "<u8")
    return numbers | np.uint64(1)


def estimate(
    states: States,
    given: Integers,
    outcomes: Integers,
    chains: Sequence[Chain],
    *,
    discount: float,
    caution: float,
) -> Table:
    """Count `outcomes` in their `states`. Every context also holds `given`, as the shortest one does."""
    plan = np.array(
        [
            (field, 0 if place < len(level) else _ENDS_LEVEL if depth < len(chain) else ENDS_CHAIN)
            for chain in chains
            for depth, level in enumerate(chain, 1)
            for place, field in enumerate(level, 1)
        ],
        np.int64,
    )
    multipliers = random_multipliers(len(plan) + 1, "contexts")
    keys = shortest = given.astype(np.uint64) * multipliers[-1]
    levels, chain = [], []
    for (field, ending), multiplier in zip(plan, multipliers, strict=False):
        keys = keys + (states[:, field] + 1).astype(np.uint64) * multiplier
        if ending:
            chain.append(keys)
        if ending == ENDS_CHAIN:
            # As in Kneser-Ney, a shorter context counts an outcome once for each longer one that has it.
            events = np.arange(len(outcomes))
            for level_keys in reversed(chain):
                level, examples = _level(level_keys[events], outcomes[events], discount, caution)
                levels.append(level)
                events = events[examples]
            keys, chain = shortest, []
    context_keys, sizes, entries = (np.concatenate(parts) for parts in zip(*levels, strict=True))
    return Table(plan, multipliers, _slots(context_keys, np.cumsum(sizes) - sizes), entries)


def _level(
    keys: Keys, outcomes: Integers, discount: float, caution: float
) -> tuple[tuple[Keys, NDArray[np.int64], Weights], NDArray[np.int64]]:
    """A level's keys, the rows that each takes and those rows; and one event of each (context, outcome)."""
    contexts, context_of = np.unique(keys, return_inverse=True)
    pairs, pair_of, counts = np.unique(context_of << 32 | outcomes, return_inverse=True, return_counts=True)
    examples = np.empty(len(pairs), np.int64)
    examples[pair_of] = np.arange(len(keys))
    owner = pairs >> 32
    distinct = np.bincount(owner)
    divisor = np.bincount(context_of) + caution * distinct
    entries = np.empty((len(contexts) + len(pairs), 2), np.float32)
    entries[np.cumsum(distinct + 1) - distinct - 1] = np.c_[
        distinct, (discount + caution) * distinct / divisor
    ]
    entries[np.arange(len(pairs)) + owner + 1] = np.c_[
        pairs & 0xFFFFFFFF, (counts - discount) / divisor[owner]
    ]
    return (contexts, distinct + 1, entries), examples


def _slots(keys: Keys, starts: NDArray[np.int64]) -> Keys:
    order = np.argsort(keys)
    keys, starts, rank = keys[order], starts[order], np.arange(len(keys))
    size = 2 * len(keys) + 64
    while True:
        homes = _home.py_func(keys, size).astype(np.int64)  # type: ignore[attr-defined]
        places = np.maximum.accumulate(homes - rank) + rank
        # Probing never wraps around, so the last slot must stay free.
        if places[-1] < size - 1:
            break
        size *= 2
    slots = np.zeros((size, 2), np.uint64)
    slots[places, 0], slots[places, 1] = keys, starts
    return slots


@compiled_inline
def _home(key: np.uint64, size: int) -> np.uint64:
    return (key >> np.uint64(32)) * np.uint64(size - size // 16) >> np.uint64(32)


@compiled_inline
def find(slots: Keys, key: np.uint64) -> int:
    """Where a context's entries start, or -1 if training never saw it."""
    slot = int(np.int64(_home(key, len(slots))))
    while slots[slot, 0] != key and slots[slot, 0] != 0:
        slot += 1
    return int(np.int64(slots[slot, 1])) if slots[slot, 0] != 0 else -1
