"""A formula's variables, computed from a table's columns."""

import operator
import unicodedata
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from talkbits.errors import TalkbitsError, TooFewDataError
from talkbits.stats.syntax import Node, number_as_in_r

Floats = NDArray[Any]
Indices = NDArray[Any]
Mask = NDArray[np.bool_]

Scalings = dict[Node, tuple[float, float]]
"""The centre and spread that each `scale()` found, so that new rows are scaled like the fitted ones."""

_FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "abs": np.abs,
    "I": np.positive,
}
_ARITHMETIC: dict[str, Callable[[Floats, Floats], Floats]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
}
_FACTOR = ("factor", "as.factor")
_MOST_LEVELS_THAT_LOOK_LIKE_NUMBERS = 20


class Variables:
    """Evaluates variables on all rows, as R does before it drops the incomplete ones."""

    def __init__(self, table: pl.DataFrame, scalings: Scalings | None = None) -> None:
        self.table = table
        self.scalings: Scalings = dict(scalings or {})
        self._numbers: dict[Node, Floats] = {}

    def is_factor(self, variable: Node) -> bool:
        if variable.kind == "name":
            return not self._column(variable).dtype.is_numeric()
        if variable.kind == "call" and variable.text == "I" and len(variable.parts) == 1:
            return self.is_factor(variable.parts[0])
        return variable.kind == "call" and variable.text in _FACTOR

    def numbers(self, variable: Node) -> Floats:
        """One float a row; NaN or infinite where there is no value."""
        if variable not in self._numbers:
            with np.errstate(all="ignore"):
                self._numbers[variable] = self._compute(variable)
        return self._numbers[variable]

    def labels(self, variable: Node) -> pl.Series:
        """The variable's values, to be taken as categories."""
        if variable.kind == "name":
            return self._column(variable)
        if self.is_factor(variable):
            return self.labels(_only_argument(variable))
        return pl.Series(self.numbers(variable))

    def present(self, variable: Node) -> Mask:
        if self.is_factor(variable) and not (labels := self.labels(variable)).dtype.is_float():
            return labels.is_not_null().to_numpy()
        finite = np.isfinite(labels.to_numpy() if self.is_factor(variable) else self.numbers(variable))
        return np.asarray(finite)

    def levels(self, variable: Node, rows: Mask) -> pl.Series:
        """A factor's levels in R's order. The first is the reference."""
        labels = self.labels(variable)
        if labels.dtype == pl.Boolean and variable.text not in _FACTOR:
            return pl.Series([False, True])
        levels = labels.filter(rows).unique()
        if len(levels) < 2:
            raise TooFewDataError(
                f"{variable} has the same value, {levels[0]!r}, in every usable row. Leave it out."
            )
        if levels.dtype not in (pl.String, pl.Categorical):
            return levels.sort()
        if variable.kind == "name":
            _refuse_numbers_as_text(variable, levels.cast(pl.String))
        return pl.Series(sorted(levels.cast(pl.String), key=_dictionary_order))

    def _column(self, name: Node) -> pl.Series:
        if name.text not in self.table.columns:
            close = get_close_matches(name.text, self.table.columns, n=1)
            mend = f"Did you mean {close[0]!r}?" if close else f"It has: {', '.join(self.table.columns)}."
            raise TalkbitsError(f"The table has no column {name.text!r}. {mend}")
        column = self.table[name.text]
        kind = column.dtype
        if kind == pl.Null:
            return column.cast(pl.Float64)
        if not kind.is_numeric() and kind not in (pl.String, pl.Categorical, pl.Enum, pl.Boolean):
            raise TalkbitsError(f"The column {name} holds {kind} values. Turn them into numbers or text.")
        return column

    def _compute(self, node: Node) -> Floats:
        if node.kind == "name":
            column = self._column(node)
            if not column.dtype.is_numeric() and column.dtype != pl.Boolean and column.count():
                raise TalkbitsError(f"{node} must hold numbers, but {_first_text(column)}.")
            return column.cast(pl.Float64, strict=False).to_numpy()
        if node.kind == "number":
            return np.full(self.table.height, float(node.text))
        if node.kind == "(":
            return self.numbers(node.parts[0])
        if node.kind in _ARITHMETIC:
            *earlier, last = (self.numbers(part) for part in node.parts)
            return _ARITHMETIC[node.kind](sum(earlier, np.zeros(self.table.height)), last)
        if node.kind == "call" and node.text == "scale":
            return self._scaled(node)
        if node.kind == "call" and node.text in _FUNCTIONS:
            return _FUNCTIONS[node.text](self.numbers(_only_argument(node)))
        known = ", ".join(f"{name}()" for name in ["scale", *_FUNCTIONS])
        raise TalkbitsError(
            f"Cannot compute numbers from {node}. A formula may use {known}, + - * / ^ inside them, "
            "and factor() on a predictor. Make anything else a column of the table."
        )

    def _scaled(self, call: Node) -> Floats:
        switches = {"center": True, "scale": True}
        for option in call.parts[1:]:
            if option.kind != "=" or option.parts[0].text not in switches or option.parts[1].kind != "truth":
                raise TalkbitsError(f"In {call}, the only options are center = FALSE and scale = FALSE.")
            switches[option.parts[0].text] = option.parts[1].text == "TRUE"
        values = self.numbers(call.parts[0])
        if call not in self.scalings:
            known = values[np.isfinite(values)]
            if len(known) < 2 or (switches["scale"] and known.min() == known.max()):
                raise TooFewDataError(f"Cannot compute {call}, as {call.parts[0]} does not vary.")
            centre = float(known.mean()) if switches["center"] else 0.0
            spread = float(np.sqrt(np.square(known - centre).sum() / (len(known) - 1)))
            self.scalings[call] = (centre, spread if switches["scale"] else 1.0)
        centre, spread = self.scalings[call]
        return (values - centre) / spread


def usable_rows(variables: Variables, needed: Iterable[Node]) -> tuple[Mask, dict[str, int]]:
    """The rows in which every variable has a finite value, and how many rows each variable lacks."""
    rows = np.ones(variables.table.height, dtype=np.bool_)
    lacking = {}
    for variable in needed:
        present = variables.present(variable)
        if not present.all():
            lacking[str(variable)] = int(np.count_nonzero(~present))
            rows &= present
    return rows, lacking


def level_name(level: Any) -> str:
    if isinstance(level, bool):
        return str(level).upper()
    return number_as_in_r(level) if isinstance(level, float) else str(level)


def positions_in(known: pl.DataFrame, keys: pl.DataFrame) -> Indices:
    """For each row of `keys`, its row in `known`, or -1. Columns are matched by order."""
    names = [str(index) for index in range(known.width)]
    sides = []
    for side in (keys, known):
        columns = [
            column.cast(pl.String if own != other or own in (pl.Categorical, pl.Enum) else own)
            if own == other or not (own.is_numeric() and other.is_numeric())
            else column.cast(pl.Float64)
            for column, own, other in zip(side, keys.dtypes, known.dtypes, strict=True)
        ]
        sides.append(pl.DataFrame(dict(zip(names, columns, strict=True))))
    found = sides[0].join(sides[1].with_row_index(), on=names, how="left", maintain_order="left")
    return found["index"].cast(pl.Int64).fill_null(-1).to_numpy().astype(np.intp)


def _only_argument(call: Node) -> Node:
    if len(call.parts) != 1:
        raise TalkbitsError(f"In {call}, {call.text}() takes one argument.")
    return call.parts[0]


def _dictionary_order(text: str) -> tuple[str, str, str]:
    """Letters first, then accents, then lower before upper case: R's order in an English locale."""
    decomposed = unicodedata.normalize("NFD", text)
    letters = "".join(sign for sign in decomposed if not unicodedata.combining(sign))
    return letters.casefold(), decomposed.casefold(), text.swapcase()


def _first_text(column: pl.Series) -> str:
    text = column.cast(pl.String)
    odd = (text.cast(pl.Float64, strict=False).is_null() & text.is_not_null()).arg_true()
    if odd.is_empty():
        return "it is stored as text. Convert the column"
    return f"row {odd[0] + 1} holds the text {text[odd[0]]!r}. Correct or empty such cells"


def _refuse_numbers_as_text(variable: Node, levels: pl.Series) -> None:
    """One stray cell turns a column of measurements into text, which would be fitted as categories."""
    numbers = levels.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    if numbers.count() > max(_MOST_LEVELS_THAT_LOOK_LIKE_NUMBERS, 0.9 * len(levels)):
        odd = levels.filter(levels.cast(pl.Float64, strict=False).is_null()).sort()
        cause = f"holds text such as {odd[0]!r}" if len(odd) else "is stored as text"
        raise TalkbitsError(
            f"{variable} looks like numbers but {cause}. Correct the column, "
            f"or write factor({variable}) if its {len(levels):,} values are categories."
        )
