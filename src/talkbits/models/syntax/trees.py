"""Constituency trees."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

ROOT = "ROOT"
BRACKET_NAMES = {"(": "-LRB-", ")": "-RRB-"}


class Tree(NamedTuple):
    """A phrase with its `children`, or a part-of-speech tag with its `word`. `str` gives Penn brackets."""

    label: str
    children: tuple["Tree", ...] = ()
    word: str | None = None

    def walk(self) -> Iterator[tuple["Tree", bool]]:
        """Each node as it is entered (True), and each phrase again as it is left (False).

        It does not recurse, since the parse of a run-on sentence can be very deep.
        """
        waiting = [(self, True)]
        while waiting:
            node, entering = waiting.pop()
            yield node, entering
            if entering and node.word is None:
                waiting.append((node, False))
                waiting.extend([(child, True) for child in reversed(node.children)])

    def tagged(self) -> list[tuple[str, str]]:
        """The (word, tag) pairs, in order."""
        return [(node.word, node.label) for node, _ in self.walk() if node.word is not None]

    def words(self) -> list[str]:
        return [word for word, _ in self.tagged()]

    def __str__(self) -> str:
        escapes = str.maketrans(BRACKET_NAMES)
        parts = []
        for node, entering in self.walk():
            if node.word is not None:
                parts.append(f" ({node.label} {node.word.translate(escapes)})")
            else:
                parts.append(f" ({node.label}" if entering else ")")
        return "".join(parts).lstrip()

    def __repr__(self) -> str:
        return f"<Tree {self}>"


def respell(tree: Tree, spelling: Callable[[str], str]) -> Tree | None:
    """The tree with each word respelled. Words that become empty go, and so do phrases left without words.

    A phrase that is left holding only a phrase of its own label merges with it.
    """
    if tree.word is not None:
        word = spelling(tree.word)
        return Tree(tree.label, (), word) if word else None
    children = tuple([kept for child in tree.children if (kept := respell(child, spelling))])
    if len(children) == 1 < len(tree.children) and repeats_label(tree.label, children[0]):
        return children[0]
    return Tree(tree.label, children) if children else None


def repeats_label(label: str, child: Tree) -> bool:
    """Whether `child` is a phrase with its parent's `label`. In first place, that is left recursion."""
    return child.label == label and child.word is None
