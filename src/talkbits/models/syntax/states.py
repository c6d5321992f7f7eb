"""Parser states, and the steps between them. Training and search take the same steps.

A derivation builds a tree from the top down and from left to right, a child at a time (left factoring).
Each step applies to the innermost open phrase, and is one of:

- a phrase label: open that phrase as the next child;
- a tag: add that tag, with the next word, as the next child;
- CLOSE: the phrase is complete;
- WRAP: the phrase is complete, and is the first child of a new phrase of the same label. This is the
  selective left-corner transform: left recursion is decided after the first child, not guessed before it.

A state is a row of integers that holds all that probabilities depend on.
"""

import numpy as np
from numpy.typing import NDArray

from talkbits.compiled import compiled, compiled_inline

States = NDArray[np.int32]
Integers = NDArray[np.int32]

CLOSE, WRAP = 0, 1
ROOT_SYMBOL = 2
# As a value of LAST: the phrase has no child yet, or only the one that it wraps.
EMPTY, WRAPPED = CLOSE, WRAP
NOTHING = 0

# The fields of a state. These are set when the phrase opens:
PARENT_STATE = 0  # The row of the state that opened it.
LABEL = 1
PARENT = 2
GRANDPARENT = 3
SIBLING = 4  # The phrase's own left sibling.
GOVERNOR = 5  # The nearest head word before the phrase, which c-commands it.
GOVERNOR_TAG = 6
PARALLEL = 7  # The first child of the latest sibling phrase, since conjuncts resemble each other.
# These build up, child by child:
HEAD = 8  # The head word so far, or the governor while there is none.
HEAD_TAG = 9
HEAD_RANK = 10
SIZE = 11  # In words, up to _LARGE.
FIRST = 12
LAST = 13
SECOND_LAST = 14
# These are replaced when a child phrase closes, so they do not matter while one is open:
THIRD_LAST = 15
LAST_SIZE = 16  # 1, 2 to 3, 4 to 6 or more words.
LAST_ENDING = 17  # The last child's own last child.
LAST_OPENING = 18  # The first child of the latest child phrase.
PREVIOUS_WORD = 19
PREVIOUS_TAG = 20
WIDTH = 21

_LARGE = 7


@compiled_inline
def start(states: States, new: int) -> None:
    """Make row `new` an empty root."""
    for field in range(WIDTH):
        states[new, field] = NOTHING
    states[new, LABEL] = ROOT_SYMBOL


@compiled_inline
def _open_phrase(states: States, old: int, new: int, label: int) -> None:
    states[new, PARENT_STATE] = old
    states[new, LABEL] = label
    states[new, PARENT] = states[old, LABEL]
    states[new, GRANDPARENT] = states[old, PARENT]
    states[new, SIBLING] = states[old, LAST]
    states[new, GOVERNOR] = states[old, HEAD]
    states[new, GOVERNOR_TAG] = states[old, HEAD_TAG]
    states[new, PARALLEL] = states[old, LAST_OPENING]
    for field in range(HEAD_RANK, PREVIOUS_WORD):
        states[new, field] = NOTHING


@compiled
def take_step(states: States, old: int, new: int, symbol: int, word: int, head_ranks: Integers) -> None:
    """Make row `new` the state that follows row `old`. Only a tag uses `word`."""
    continued = states[old, PARENT_STATE] if symbol == CLOSE else old
    for field in range(WIDTH):
        states[new, field] = states[continued, field]
    if symbol >= len(head_ranks):
        child, head, head_tag, ending, size = symbol, word, symbol, NOTHING, 1
        states[new, PREVIOUS_WORD] = word
        states[new, PREVIOUS_TAG] = symbol
    elif symbol <= WRAP:
        child, head, head_tag = states[old, LABEL], states[old, HEAD], states[old, HEAD_TAG]
        ending, size = states[old, LAST], states[old, SIZE]
        states[new, LAST_OPENING] = states[old, FIRST]
        states[new, PREVIOUS_WORD] = states[old, PREVIOUS_WORD]
        states[new, PREVIOUS_TAG] = states[old, PREVIOUS_TAG]
    else:
        _open_phrase(states, old, new, symbol)
        return
    if symbol == WRAP:
        for field in range(HEAD_RANK, THIRD_LAST):
            states[new, field] = NOTHING
    if states[new, LAST] == EMPTY:
        states[new, FIRST] = child
    states[new, THIRD_LAST] = states[new, SECOND_LAST]
    states[new, SECOND_LAST] = states[new, LAST]
    states[new, LAST] = WRAPPED if symbol == WRAP else child
    states[new, LAST_ENDING] = ending
    states[new, LAST_SIZE] = (size > 1) + (size > 3) + (size >= _LARGE)
    states[new, SIZE] = min(states[new, SIZE] + size, _LARGE)
    rank = head_ranks[states[new, LABEL], child]
    if rank > states[new, HEAD_RANK]:
        states[new, HEAD] = head
        states[new, HEAD_TAG] = head_tag
        states[new, HEAD_RANK] = rank - rank % 2


@compiled
def replay(states: States, symbols: Integers, words: Integers, head_ranks: Integers) -> None:
    """Fill `states` with the state before each step of whole derivations. The last tag ends a sentence."""
    end_tag = head_ranks.shape[1] - 1
    for step in range(len(symbols)):
        if step == 0 or symbols[step - 1] == end_tag:
            start(states, step)
        else:
            take_step(states, step - 1, step, symbols[step - 1], words[step - 1], head_ranks)
