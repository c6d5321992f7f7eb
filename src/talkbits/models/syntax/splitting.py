"""From a word as people write it to the treebank's tokens. The treebank's own counts decide."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from talkbits.models.syntax.terminals import Terminals

_QUOTES = str.maketrans("’‘ʼ´`“”„", "'''''\"\"\"")
_LAST_PIECE = re.compile(
    r"(?i)(?:n't|'(?:s|re|ve|ll|d|m)|(?<=^can)not|(?<=^gon|^wan)na|(?<=^got)ta|(?<=^lem|^gim)me)$"
)
_MARK = re.compile(r"\.{2,}|-{2,}|\S")
# No contraction has more, and a limit keeps the time linear.
_MOST_CLITICS = 3


def plain_spelling(token: str) -> str:
    """Composed, and with straight quotes in place of curly ones and of the Penn Treebank's `` and ''."""
    return unicodedata.normalize("NFC", token).translate(_QUOTES).replace("''", '"')


def split_punctuation(text: str) -> list[str]:
    return _MARK.findall(plain_spelling(text))


@dataclass(frozen=True)
class Splitter:
    terminals: Terminals
    splits_hyphens: bool
    """Whether the treebank splits words at hyphens, as the newer ones do."""
    keeps_punctuation: bool

    def split(self, form: str) -> tuple[list[str], list[str], list[str]]:
        """The tokens of the punctuation before a word, of the word itself (at least one), and after it."""
        form = plain_spelling(form).strip()
        begin, end = self._core(form) if self.keeps_punctuation else (0, len(form))
        pieces = [piece for part in form[begin:end].split() or [""] for piece in self._pieces(part)]
        return split_punctuation(form[:begin]), pieces, split_punctuation(form[end:])

    def _core(self, form: str) -> tuple[int, int]:
        letters = [place for place, letter in enumerate(form) if unicodedata.category(letter)[0] in "LMN"]
        if not letters:
            return 0, len(form)
        begin, end, count = letters[0], letters[-1] + 1, self.terminals.count
        # The marks of 'em and Mr. belong to the word.
        if form[:begin].endswith("'") and count(form[begin - 1 : end]) > count(form[begin:end]):
            begin -= 1
        if form[end:].startswith(".") and count(form[begin : end + 1]) > count(form[begin:end]):
            end += 1
        return begin, end

    def _pieces(self, word: str) -> list[str]:
        count = self.terminals.count
        clitics: list[str] = []
        while len(clitics) < _MOST_CLITICS and (last := _LAST_PIECE.search(word, 1)):
            if count(last[0].lower()) <= count(word):
                break
            word, clitics = word[: last.start()], [last[0], *clitics]
        if count(word) or not self.splits_hyphens or "" in (parts := word.split("-")):
            return [word, *clitics]
        pieces = parts[:1]
        for previous, part in pairwise(parts):
            if previous.lower() in self._prefixes:
                pieces[-1] += f"-{part}"
            else:
                pieces += ["-", part] if self.keeps_punctuation else [part]
        return [*pieces, *clitics]

    @cached_property
    def _prefixes(self) -> frozenset[str]:
        """Those that the treebank leaves attached, such as non- and co-."""
        attached: Counter[str] = Counter()
        alone: Counter[str] = Counter()
        for word, count in zip(self.terminals.words, self.terminals.counts, strict=True):
            first, hyphen, _ = word.lower().partition("-")
            (attached if hyphen else alone)[first] += count
        return frozenset(attached - alone)
