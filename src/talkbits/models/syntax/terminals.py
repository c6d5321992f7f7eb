"""The parser's vocabulary: known words, spelling classes for all others, and the tags that each can take."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

END = 0
"""The terminal that ends a sentence. Known words follow it, then spelling classes."""

_RARE = 2  # Words seen at most this often show which tags a class takes.
_LEAST_CLASS_SIZE = 8  # In rare words.
_CLASS_WEIGHT = 0.7  # What a class's tags count in those of a word, in occurrences,
_WIDER_WEIGHT = 3  # and in those of a narrower class.
_LEAST_TAG_SHARE = 0.004  # Borrowed tags that are rarer than this are ruled out.
_INFLECTION = re.compile(r"(.{3,}?)(s|es|ed|ing|ly|er|est)")


@dataclass(frozen=True)
class Terminals:
    """The known words, each with its count and commonest tag, and the names of the classes."""

    words: list[str]
    counts: list[int]
    usual_tags: list[int]
    classes: list[str]

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words, END + 1)}

    @cached_property
    def _class_ids(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.classes, END + 1 + len(self.words))}

    def count(self, token: str) -> int:
        """How often training saw the token."""
        return self.counts[self._word_ids[token] - 1] if token in self._word_ids else 0

    def are_known(self, terminals: NDArray[np.int32]) -> NDArray[np.bool_]:
        return terminals <= len(self.words)

    def encode(self, token: str) -> int:
        """The token's own terminal, or else that of its narrowest spelling class."""
        if token in self._word_ids:
            return self._word_ids[token]
        return next(self._class_ids[name] for name in self.spelling_classes(token) if name in self._class_ids)

    def spelling_classes(self, token: str) -> list[str]:
        """Ever wider classes, the last of which holds every token."""
        lower = token.lower()
        if any(letter.isdigit() for letter in token):
            shape = "9a" if any(letter.isalpha() for letter in token) else "9"
        elif not any(letter.isalpha() for letter in token):
            shape = "."
        else:
            shape = "a" if token == lower else "AA" if token.isupper() else "Aa"
        traits = [shape, self._relative(token, lower), "-" * ("-" in token)]
        traits += ["9" if letter.isdigit() else letter for letter in lower[:-5:-1]]
        return [" ".join(traits[:length]) for length in range(len(traits), -1, -1)]

    def _relative(self, token: str, lower: str) -> str:
        """How the token derives from a known word, and that word's usual tag."""
        relatives = [("lower", lower)]
        if inflected := _INFLECTION.fullmatch(lower):
            stem, ending = inflected.groups()
            stems = [stem + "e", stem, stem[:-1] + "y" * (stem[-1] == "i")]
            relatives += [(ending, stem) for stem in stems[: 3 if stem[-1] in ("i", stem[-2]) else 2]]
        relatives += [("+" + ending, token + ending) for ending in ("s", "ed", "d", "ing")]
        relatives.append(("title", token.title()))
        for relation, word in relatives:
            if word != token and word in self._word_ids:
                return f"{relation}{self.usual_tags[self._word_ids[word] - 1]}"
        return ""


def learn_terminals(tagged: Iterable[tuple[str, int]], tags: int) -> tuple[Terminals, NDArray[np.float64]]:
    """The vocabulary of (word, tag) pairs, and p(terminal | tag) of shape (terminals, tags + 1).

    A word borrows tags from the rare words that are spelled like it, and a class is as likely as the words
    seen once in it. The added tag is that of `END`.
    """
    pairs = Counter(tagged)
    words = sorted({word for word, _ in pairs})
    rows = {word: row for row, word in enumerate(words)}
    seen = np.zeros((len(words), tags))
    for (word, tag), count in pairs.items():
        seen[rows[word], tag] = count
    totals = seen.sum(axis=1)
    known = Terminals(words, totals.astype(int).tolist(), seen.argmax(axis=1).tolist(), [])
    spellings = [known.spelling_classes(word) for word in words]

    rare = np.flatnonzero(totals <= max(_RARE, totals.min()))
    shares = _tags_by_class(seen[rare], [spellings[row] for row in rare])
    classes = sorted(shares)
    class_rows = {name: row for row, name in enumerate(classes)}
    class_of = np.array([next(class_rows[name] for name in names if name in shares) for names in spellings])
    class_shares = np.array([shares[name] for name in classes])

    word_shares = _shares(seen + _CLASS_WEIGHT * class_shares[class_of])
    word_shares[(word_shares < _LEAST_TAG_SHARE) & (seen == 0)] = 0
    class_shares[class_shares < _LEAST_TAG_SHARE * class_shares.max(axis=1, keepdims=True)] = 0
    class_sizes = np.bincount(class_of[totals == 1], minlength=len(classes)) + 0.5
    joint = np.zeros((1 + len(words) + len(classes), tags + 1))
    joint[END, -1] = 1
    joint[1:, :-1] = np.vstack([word_shares * totals[:, None], class_shares * class_sizes[:, None]])
    return Terminals(words, known.counts, known.usual_tags, classes), joint / joint.sum(axis=0)


def _tags_by_class(seen: NDArray[np.float64], spellings: list[list[str]]) -> dict[str, NDArray[np.float64]]:
    """p(tag | class) for each class that holds enough of these words, smoothed towards the next wider one."""
    members = defaultdict(list)
    for row, names in enumerate(spellings):
        for name in names:
            members[name].append(row)
    shares = {"": _shares(seen.sum(axis=0))}
    for names in spellings:
        for wider, name in pairwise(reversed(names)):
            if name not in shares and len(members[name]) >= _LEAST_CLASS_SIZE:
                shares[name] = _shares(seen[members[name]].sum(axis=0) + _WIDER_WEIGHT * shares[wider])
    return shares


def _shares(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    shares: NDArray[np.float64] = counts / counts.sum(axis=-1, keepdims=True)
    return shares
