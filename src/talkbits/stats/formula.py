"""What an lme4 formula means: its response, fixed terms and random terms, in R's order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from talkbits.errors import TalkbitsError
from talkbits.stats.syntax import Node, parse_tree

MOST_TERMS = 2000

Interaction = tuple[Node, ...]
"""Variables to multiply. A main effect has one."""


@dataclass(frozen=True)
class Predictors:
    intercept: bool
    terms: tuple[Interaction, ...]


@dataclass(frozen=True)
class RandomTerm:
    """Effects that vary by group, and may correlate with each other."""

    predictors: Predictors
    group: Interaction


@dataclass(frozen=True)
class Formula:
    text: str
    tree: Node
    response: Node
    fixed: Predictors
    random: tuple[RandomTerm, ...]

    def predictor_variables(self) -> list[Node]:
        sides = [self.fixed, *(term.predictors for term in self.random)]
        return list(dict.fromkeys(variable for side in sides for term in side.terms for variable in term))

    def variables(self) -> list[Node]:
        groups = [variable for term in self.random for variable in term.group]
        return list(dict.fromkeys([self.response, *self.predictor_variables(), *groups]))


def parse_formula(text: str) -> Formula:
    """Read a formula such as `log(duration) ~ s * kind + (1 + s | speaker)`."""
    if not isinstance(text, str):
        raise TalkbitsError(f"A formula is a string, not a {type(text).__name__}. Give each as an argument.")
    try:
        tree = parse_tree(text)
        if tree.kind != "~":
            raise _FormulaError("has no response. Write it as in 'y ~ x + (1 | speaker)'")
        response, right = tree.parts
        signed = list(_summands(right))
        bars = [part for added, part in signed if added and _is_bar(part)]
        fixed = _predictors([(added, part) for added, part in signed if not (added and _is_bar(part))])
        random = tuple(term for bar in bars for term in _random_terms(bar))
    except _FormulaError as error:
        raise TalkbitsError(f"The formula {text!r} {error}.") from None
    except RecursionError:
        raise TalkbitsError(f"The formula {text[:60]!r}... is nested too deeply.") from None
    formula = Formula(text, tree, response, fixed, random)
    if response in formula.predictor_variables():
        raise TalkbitsError(f"The formula {text!r} has {response} on both sides. Remove it on the right.")
    return formula


class _FormulaError(Exception):
    """Ends a sentence that begins with the formula."""


def _is_bar(node: Node) -> bool:
    return node.kind in ("|", "||")


def _summands(node: Node, added: bool = True) -> Iterator[tuple[bool, Node]]:
    """The parts of a sum, each with whether it is added or taken away."""
    if node.kind == "(" and _holds_bar(node):
        yield from [(added, node.parts[0])] if _is_bar(node.parts[0]) else _summands(node.parts[0], added)
    elif node.kind == "+":
        for part in node.parts:
            yield from _summands(part, added)
    elif node.kind == "-":
        if len(node.parts) == 2:
            yield from _summands(node.parts[0], added)
        yield not added, node.parts[-1]
    elif _is_bar(node):
        raise _FormulaError(f"needs brackets around its random term, as in (1 {node.kind} {node.parts[1]})")
    else:
        yield added, node


def _holds_bar(node: Node) -> bool:
    return _is_bar(node) or any(map(_holds_bar, node.parts))


def _random_terms(bar: Node) -> Iterator[RandomTerm]:
    left, right = bar.parts
    predictors = _predictors(list(_summands(left)))
    if not predictors.intercept and not predictors.terms:
        raise _FormulaError(f"has no effect in ({bar})")
    groups = _predictors([(True, right)]).terms
    if not groups or right.kind not in ("name", "call", ":", "/", "("):
        raise _FormulaError(f"needs a column, a:b or a/b after the bar in ({bar})")
    sides = [predictors]
    if bar.kind == "||":
        sides = [Predictors(True, ())] * predictors.intercept
        sides += [Predictors(False, (term,)) for term in predictors.terms]
    for group in groups:
        # lme4 calls the inner grouping of a/b "b:a".
        yield from (RandomTerm(side, group[::-1] if right.kind == "/" else group) for side in sides)


def _predictors(summands: list[tuple[bool, Node]]) -> Predictors:
    expansion = _Expansion()
    terms = sorted(expansion.sum(summands, True), key=len)
    order = expansion.variables
    return Predictors(expansion.intercept, tuple(tuple(sorted(t, key=order.__getitem__)) for t in terms))


_Terms = list[frozenset[Node]]


class _Expansion:
    """Wilkinson and Rogers' (1973) algebra of terms."""

    def __init__(self) -> None:
        self.intercept = True
        self.variables: dict[Node, int] = {}

    def sum(self, summands: Iterable[tuple[bool, Node]], adding: bool) -> _Terms:
        terms: _Terms = []
        for added, part in summands:
            found = self.expand(part, added == adding)
            terms = _distinct(terms + found) if added else [term for term in terms if term not in found]
        return terms

    def expand(self, node: Node, adding: bool) -> _Terms:
        if node.kind in ("name", "call"):
            self.variables.setdefault(node, len(self.variables))
            return [frozenset([node])]
        if node.kind == "number" and node.text in ("0", "1"):
            self.intercept = (node.text == "1") == adding
            return []
        if node.kind == "(":
            return self.expand(node.parts[0], adding)
        if node.kind in ("+", "-"):
            return self.sum(_summands(node), adding)
        if node.kind not in ("*", ":", "/", "^"):
            mend = "Add each random term with +" if _is_bar(node) else "Put arithmetic inside I()"
            raise _FormulaError(f"cannot have {node} as a term. {mend}")
        left = self.expand(node.parts[0], adding)
        if node.kind == "^":
            if len(left) < 2:
                # R would silently fit the plain term.
                raise _FormulaError(f"has {node}, where ^ means interactions. For a power write I({node})")
            return _power(left, node.parts[1])
        right = self.expand(node.parts[1], adding)
        if not left or not right:
            raise _FormulaError(f"needs a variable on both sides of {node}. Put arithmetic inside I()")
        if node.kind == "/":
            return _distinct(left + _crossed([frozenset().union(*left)], right))
        return _crossed(left, right) if node.kind == ":" else _distinct(left + right + _crossed(left, right))


def _power(terms: _Terms, exponent: Node) -> _Terms:
    if exponent.kind != "number" or not exponent.text.isdigit() or int(exponent.text) < 1:
        raise _FormulaError(f"needs a whole number after ^, not {exponent}. Put arithmetic inside I()")
    result = terms
    for _ in range(min(int(exponent.text), len(terms)) - 1):
        result = _crossed(terms, result)
    return result


def _crossed(left: _Terms, right: _Terms) -> _Terms:
    return _distinct(first | second for first in left for second in right)


def _distinct(terms: Iterable[frozenset[Node]]) -> _Terms:
    seen: dict[frozenset[Node], None] = {}
    for term in terms:
        seen[term] = None
        if len(seen) > MOST_TERMS:
            raise _FormulaError(f"has more than {MOST_TERMS:,} terms. Use fewer interactions")
    return list(seen)
