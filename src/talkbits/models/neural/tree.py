"""All the token sequences to be scored, as one prefix tree, so that a shared beginning is computed once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain

import numpy as np
from numpy.typing import NDArray

from talkbits.models.neural.texts import Text

Indices = NDArray[np.int64]
ROOT, UNSCORED = 0, -1


@dataclass(frozen=True)
class Pieces:
    """The token ids of one row."""

    opening: tuple[int, ...]
    """The word, at the start of a text."""
    inner: tuple[int, ...]
    """The word, after a space."""
    marks: tuple[int, ...] = ()
    """Bare punctuation that follows it."""
    known: bool = True


@dataclass(frozen=True)
class Tree:
    """Nodes in depth-first order. The root holds the start token; a node's depth is its position."""

    token: Indices
    parent: Indices
    depth: Indices
    subtree_end: Indices
    """Node a is node b or one of its ancestors if a <= b < subtree_end[a]."""
    scored: NDArray[np.bool_]
    """Whether the node is a piece of a scored word, and not mere context."""
    before: Indices
    """For each row, the last node of its context, or `UNSCORED`."""
    last: Indices
    """For each row, its last piece, or `UNSCORED`."""

    def path(self, node: int) -> list[int]:
        """The nodes from the root to this one."""
        nodes = [node]
        while nodes[-1] != ROOT:
            nodes.append(int(self.parent[nodes[-1]]))
        return nodes[::-1]


def build_tree(texts: Iterable[Text], pieces: Sequence[Pieces], *, start_token: int, window: int) -> Tree:
    """Place each word after its context.

    A sequence that would pass `window` tokens loses its oldest tokens, half a window at a time. The cuts are
    counted from the start of the text, so later words cannot move them. Words of more than a quarter of a
    window are left unscored.
    """
    growing = _GrowingTree(start_token)
    before, last = np.full((2, len(pieces)), UNSCORED)
    for text in texts:
        rows = pieces[text.first_row : text.first_row + len(text.order)]
        for index, context_end, word in _place_contexts(growing, text, rows, window):
            nodes = growing.extend(context_end, word)
            growing.scored.update(nodes)
            before[text.first_row + index], last[text.first_row + index] = context_end, nodes[-1]
    return growing.finish(before, last)


class _GrowingTree:
    def __init__(self, start_token: int) -> None:
        self.start_token = start_token
        self.nodes: dict[tuple[int, int], int] = {}
        self.scored: set[int] = set()

    def extend(self, node: int, tokens: Iterable[int]) -> list[int]:
        """The nodes that spell `tokens` after `node`, made where they are new."""
        return [node := self.nodes.setdefault((node, token), len(self.nodes) + 1) for token in tokens]

    def finish(self, before: Indices, last: Indices) -> Tree:
        parents, tokens = zip((ROOT, self.start_token), *self.nodes, strict=True)
        count = len(parents)
        size, depth, place, next_free = [1] * count, [0] * count, [ROOT] * count, [1] * count
        # A node is always made after its parent.
        for node in range(count - 1, ROOT, -1):
            size[parents[node]] += size[node]
        for node, parent in enumerate(parents[1:], 1):
            depth[node], place[node] = depth[parent] + 1, next_free[parent]
            next_free[parent] += size[node]
            next_free[node] = place[node] + 1
        renumber = np.array(place)
        order = np.argsort(renumber)
        return Tree(
            token=np.array(tokens)[order],
            parent=renumber[np.array(parents)[order]],
            depth=np.array(depth)[order],
            subtree_end=(renumber + size)[order],
            scored=np.isin(order, list(self.scored)),
            before=np.where(before == UNSCORED, UNSCORED, renumber[before]),
            last=np.where(last == UNSCORED, UNSCORED, renumber[last]),
        )


def _place_contexts(
    tree: _GrowingTree, text: Text, rows: Sequence[Pieces], window: int
) -> Iterator[tuple[int, int, tuple[int, ...]]]:
    """For each word that can be scored: its index, the last node of its context, and its pieces."""
    shared, offsets = _joined([rows[index] for index in text.order], opens=True)
    stride = window // 2
    spines: dict[int, list[int]] = {}
    for index, row in enumerate(rows):
        cut = offsets[text.heard[index]]
        own, _ = _joined(rows[text.unheard_from[index] : index], opens=cut == 0)
        word = row.inner if cut or own else row.opening
        if not row.known or len(word) > window // 4:
            continue
        excess = 1 + cut + len(own) + len(word) - window
        dropped = max(0, -(-excess // stride)) * stride
        spine = spines.setdefault(dropped, [ROOT])
        spine += tree.extend(spine[-1], shared[dropped + len(spine) - 1 : cut])
        fork = spine[max(0, cut - dropped)]
        yield index, [fork, *tree.extend(fork, own[max(0, dropped - cut) :])][-1], word


def _joined(rows: Sequence[Pieces], *, opens: bool) -> tuple[list[int], list[int]]:
    """The tokens of consecutive words, and the offset of each word and of the end."""
    parts = [
        (row.opening if opens and not index else row.inner) + row.marks for index, row in enumerate(rows)
    ]
    return list(chain.from_iterable(parts)), [0, *accumulate(map(len, parts))]
