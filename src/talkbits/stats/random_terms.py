"""Random terms between the table's units and the solver's, in which each term's columns are orthonormal."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from talkbits.errors import TooFewDataError
from talkbits.stats.design import Column, Design, group_keys, number_groups
from talkbits.stats.equations import Grouping, refuse_too_large
from talkbits.stats.formula import Interaction
from talkbits.stats.held_out import RandomParameters
from talkbits.stats.least_squares import (
    independent_columns,
    invert_triangle,
    refuse_extreme,
    triangular_factor,
)
from talkbits.stats.model import RandomEffects
from talkbits.stats.optimise import is_singular
from talkbits.stats.variables import Floats, Indices, Mask, Variables


@dataclass(frozen=True, eq=False)
class PreparedTerm:
    group: Interaction
    keys: pl.DataFrame
    codes: Indices
    columns: list[Column]
    names: list[str]
    whitened: Floats
    to_original: Floats
    """Turns effects of the whitened columns into effects of the table's."""

    @property
    def group_name(self) -> str:
        return _name(self.group)

    def start(self, earlier: list[RandomParameters], residual_variance: float) -> Floats:
        """A first guess of the covariance, from an earlier fit's term if one matches."""
        for term in earlier:
            if (term.group, term.columns) == (self.group, self.columns):
                whitener = np.linalg.inv(self.to_original)
                return np.asarray(whitener @ term.covariance @ whitener.T / residual_variance)
        return np.diag([0.02 if column else 0.2 for column in self.columns])

    def results(
        self, relative: Floats, modes: Floats, variance: float
    ) -> tuple[RandomEffects, RandomParameters]:
        covariance = variance * self.to_original @ relative @ self.to_original.T
        sd = np.sqrt(np.maximum(covariance.diagonal(), 0))
        correlations = {
            (self.names[a], self.names[b]): (
                float(np.clip(covariance[a, b] / (sd[a] * sd[b]), -1, 1)) if sd[a] * sd[b] else None
            )
            for a, b in combinations(range(len(sd)), 2)
        }
        spreads = dict(zip(self.names, sd.tolist(), strict=True))
        return (
            RandomEffects(self.group_name, len(self.keys), spreads, correlations, is_singular(relative)),
            RandomParameters(self.group, self.columns, covariance, self.keys, modes @ self.to_original.T),
        )


def prepare_terms(design: Design, variables: Variables, rows: Mask) -> list[PreparedTerm]:
    """The formula's random terms, in its order. Refuses what lme4 refuses, and what is too large."""
    n, random = int(rows.sum()), design.formula.random
    columns = [design.columns(term.predictors) for term in random]
    numbered = {
        g: number_groups(group_keys(g, variables, rows)) for g in dict.fromkeys(t.group for t in random)
    }
    effects = dict.fromkeys(numbered, 0)
    for term, own in zip(random, columns, strict=True):
        name, levels = _name(term.group), len(numbered[term.group][0])
        effects[term.group] += len(own)
        if levels < 2:
            raise TooFewDataError(f"There is only one {name} in the usable rows. Leave out its random term.")
        if levels * len(own) >= n:
            raise TooFewDataError(
                f"{n:,} rows are too few for {levels * len(own):,} random effects by {name}. "
                f"Leave out {'a slope' if len(own) > 1 else 'that term'}."
            )
    refuse_too_large({_name(group): (len(keys), effects[group]) for group, (keys, _) in numbered.items()})
    prepared = []
    for term, own in zip(random, columns, strict=True):
        matrix, names = design.matrix(own, variables, rows), [design.name(column) for column in own]
        factor = triangular_factor(matrix)
        refuse_extreme(factor, design.formula.text)
        if repeated := sorted(set(range(len(own))) - set(independent_columns(factor))):
            raise TooFewDataError(
                f"The slope of {names[repeated[0]]} by {_name(term.group)} cannot be estimated, as that column "
                "is constant or repeats others. Leave it out."
            )
        to_original = invert_triangle(factor) * np.sqrt(n)
        whitened = (to_original.T @ matrix.T).T
        prepared.append(PreparedTerm(term.group, *numbered[term.group], own, names, whitened, to_original))
    return prepared


def gather_groupings(terms: list[PreparedTerm]) -> list[tuple[Grouping, list[PreparedTerm]]]:
    """The terms by grouping factor, the largest first."""
    gathered = []
    for group in dict.fromkeys(term.group for term in terms):
        own = [term for term in terms if term.group == group]
        ends = np.cumsum([len(term.columns) for term in own])
        blocks = tuple(slice(end - len(term.columns), end) for term, end in zip(own, ends, strict=True))
        columns = np.concatenate([term.whitened.T for term in own]).T
        gathered.append((Grouping(own[0].codes, len(own[0].keys), columns, blocks), own))
    return sorted(gathered, key=lambda pair: -pair[0].size)


def _name(group: Interaction) -> str:
    return ":".join(map(str, group))
