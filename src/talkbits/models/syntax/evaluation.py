"""Labelled bracket scores, by the conventions of evalb with Collins's parameters."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from talkbits.errors import TalkbitsError
from talkbits.models.syntax.trees import ROOT, Tree

_PUNCTUATION_TAGS = frozenset([",", ":", "``", "''", "."])
_SAME_LABEL = {"PRT": "ADVP"}


@dataclass(frozen=True)
class BracketScore:
    """Percentages, over all sentences together."""

    precision: float
    recall: float
    f1: float


def score_brackets(gold: Sequence[Tree], parsed: Sequence[Tree]) -> BracketScore:
    """Compare labelled spans. The root, tags and (by the gold tags) punctuation do not count; PRT is ADVP."""
    if len(gold) != len(parsed):
        raise TalkbitsError(f"There are {len(gold)} gold trees but {len(parsed)} parses. Give one for each.")
    matched = wanted = found = 0
    for number, (truth, guess) in enumerate(zip(gold, parsed, strict=True), 1):
        counts = [tag not in _PUNCTUATION_TAGS for _, tag in truth.tagged()]
        if len(guess.words()) != len(counts):
            raise TalkbitsError(f"Parse {number} has other words than its gold tree. Parse with split=False.")
        true_spans, guessed_spans = _spans(truth, counts), _spans(guess, counts)
        matched += (true_spans & guessed_spans).total()
        wanted += true_spans.total()
        found += guessed_spans.total()
    return BracketScore(
        100 * matched / max(found, 1), 100 * matched / max(wanted, 1), 200 * matched / max(found + wanted, 1)
    )


def _spans(tree: Tree, word_counts: list[bool]) -> Counter[tuple[str, int, int]]:
    spans: Counter[tuple[str, int, int]] = Counter()
    counts, position, starts = iter(word_counts), 0, []
    for node, entering in tree.walk():
        if node.word is not None:
            position += next(counts)
        elif entering:
            starts.append(position)
        elif (start := starts.pop()) < position and node.label != ROOT:
            spans[_SAME_LABEL.get(node.label, node.label), start, position] += 1
    return spans
