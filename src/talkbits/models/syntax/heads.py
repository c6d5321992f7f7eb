"""Which child heads a phrase, decided from left to right so that no later word has a say."""

import numpy as np
from numpy.typing import NDArray

_VERBS = "VB VBD VBG VBN VBP VBZ MD"
_NOUNS = "NN NNS NNP NNPS NX NML PRP EX POS"
# For Penn labels: groups of children from most to least head-like. Any other word ranks below these.
_PREFERENCES = {
    "ADJP": ["JJ JJR JJS VBN VBG ADJP", f"{_NOUNS} $ QP CD"],
    "ADVP": ["RB RBR RBS ADVP", "JJ JJR IN"],
    "NP": [_NOUNS, "NP", "$ CD QP", "JJ JJR JJS ADJP"],
    "NX": [_NOUNS],
    "NML": [_NOUNS],
    "PP": ["IN TO", "VBG VBN RP", "PP"],
    "QP": ["$", "CD"],
    "S": ["VP", "S SINV SQ SBARQ", "NP", "ADJP SBAR"],
    "SBAR": ["IN WHNP WHADVP WHPP WHADJP WDT DT", "S SQ SINV SBAR"],
    "SBARQ": ["SQ S SINV SBARQ", "WHNP WHADVP WHPP WHADJP"],
    "SINV": [_VERBS, "VP", "S SINV"],
    "SQ": [_VERBS, "VP SQ"],
    "VP": [f"{_VERBS} TO", "VP"],
    "WHNP": ["WDT WP WP$ WHADJP WHNP"],
    "WHPP": ["IN TO"],
}
_HEAD_FINAL = ("ADJP", "ADVP", "NP", "NX", "NML", "QP")
_NEVER_HEADS = (",", ".", ":", "``", "''", "-LRB-", "-RRB-", "HYPH", "CC", "PRN", "INTJ", "EDITED")
_BEST = 20


def head_ranks(phrases: list[str], symbols: list[str]) -> NDArray[np.int32]:
    """Shape (phrases, symbols). A child becomes the head if its rank exceeds the present head's, made even.

    So of equal children the first stays the head where the rank is even, and the last where it is odd.
    """
    ranks = np.empty((len(phrases), len(symbols)), np.int32)
    for row, phrase in enumerate(phrases):
        groups = [group.split() for group in _PREFERENCES.get(phrase, [])]
        for column, symbol in enumerate(symbols):
            place = next((place for place, group in enumerate(groups) if symbol in group), len(groups))
            last_wins = phrase in _HEAD_FINAL and symbol != "NP"
            ranks[row, column] = 2 if symbol in _NEVER_HEADS else _BEST - 2 * place + last_wins
    return ranks
