"""Design matrices with R's treatment contrasts, column order and names."""

from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np
import polars as pl

from talkbits.errors import TalkbitsError, TooFewDataError
from talkbits.stats.formula import Formula, Interaction, Predictors
from talkbits.stats.syntax import Node
from talkbits.stats.variables import Floats, Indices, Mask, Scalings, Variables, level_name, positions_in

MOST_COLUMNS = 2000
MOST_CELLS = 400_000_000

Column = tuple[tuple[Node, int | None], ...]
"""A product of numeric variables (None) and of factors' indicators (the level). The intercept is empty."""


@dataclass(frozen=True)
class Design:
    """All that was learnt from the fitted rows about how to turn a table into matrices."""

    formula: Formula
    levels: dict[Node, pl.Series]
    scalings: Scalings

    @classmethod
    def learn(cls, formula: Formula, variables: Variables, rows: Mask) -> "Design":
        factors = filter(variables.is_factor, formula.predictor_variables())
        return cls(
            formula, {factor: variables.levels(factor, rows) for factor in factors}, variables.scalings
        )

    def columns(self, predictors: Predictors) -> list[Column]:
        """A factor loses its first level only where the model already holds the rest of its term."""
        columns: list[Column] = [()] if predictors.intercept else []
        has_constant = predictors.intercept
        for index, term in enumerate(predictors.terms):
            choices: list[list[tuple[Node, int | None]]] = []
            for variable in term:
                if variable not in self.levels:
                    choices.append([(variable, None)])
                    continue
                rest = set(term) - {variable}
                covered = not rest or any(rest <= set(earlier) for earlier in predictors.terms[:index])
                first = int(covered and has_constant)
                has_constant = True
                choices.append([(variable, level) for level in range(first, len(self.levels[variable]))])
            if len(columns) + prod(map(len, choices)) > MOST_COLUMNS:
                raise TalkbitsError(
                    f"With {':'.join(map(str, term))} the model has more than {MOST_COLUMNS:,} columns. "
                    "A factor with many levels belongs in a random term, as in (1 | token)."
                )
            columns += [column[::-1] for column in product(*choices[::-1])]
        return columns

    def name(self, column: Column) -> str:
        parts = (f"{v}{'' if level is None else level_name(self.levels[v][level])}" for v, level in column)
        return ":".join(parts) or "(Intercept)"

    def matrix(self, columns: list[Column], variables: Variables, rows: Mask) -> Floats:
        """Shape (rows, columns), stored by column."""
        count = int(rows.sum())
        if count * len(columns) > MOST_CELLS:
            raise TalkbitsError(
                f"{count:,} rows by {len(columns):,} columns is more than {MOST_CELLS:,} cells. "
                "Use fewer rows or terms, or move a factor with many levels to a random term."
            )
        used = {variable for column in columns for variable, _ in column}
        codes = {factor: self._codes(factor, variables, rows) for factor in used & self.levels.keys()}
        selection = slice(None) if count == len(rows) else rows
        matrix = np.ones((count, len(columns)), order="F")
        for values, column in zip(matrix.T, columns, strict=True):
            for variable, level in column:
                values *= (
                    variables.numbers(variable)[selection] if level is None else codes[variable] == level
                )
        return matrix

    def _codes(self, factor: Node, variables: Variables, rows: Mask) -> Indices:
        labels = variables.labels(factor).filter(rows)
        codes = positions_in(self.levels[factor].to_frame(), labels.to_frame())
        if (codes < 0).any():
            raise TooFewDataError(
                f"{factor} is {labels[int(codes.argmin())]!r} in the new rows but never in the fitted ones."
            )
        return codes


def group_keys(group: Interaction, variables: Variables, rows: Mask) -> pl.DataFrame:
    """The values that name each row's group."""
    return pl.DataFrame({str(variable): variables.labels(variable).filter(rows) for variable in group})


def number_groups(keys: pl.DataFrame) -> tuple[pl.DataFrame, Indices]:
    """The distinct groups in order of appearance, and each row's number among them."""
    groups = keys.unique(maintain_order=True)
    return groups, positions_in(groups, keys)
