"""Fitting one specification, with as much of its random structure as the data can bear."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from talkbits.errors import TooFewDataError
from talkbits.stats.equations import MOST_DENSE_EFFECTS
from talkbits.stats.fitting import fit_model
from talkbits.stats.model import FittedModel

FEWEST_ROWS = 150
AS_SPECIFIED = "as specified"
_ROWS_PER_TERM = 8
_GROUP_NAMES = {"token": "word"}


@dataclass(frozen=True)
class Regression:
    model: FittedModel
    rows: pl.Series
    """Which rows of the study's table it was fitted to."""
    simplified: list[str] = field(default_factory=list)
    """What was dropped from the random effects."""

    @property
    def status(self) -> str:
        flags = ["did not converge"] * (not self.model.converged) + ["singular"] * self.model.singular
        return "; ".join(flags + self.simplified) or AS_SPECIFIED


def scaled(column: str) -> str:
    return f"scale({column})"


def terms_for(table: pl.DataFrame, columns: Iterable[str]) -> list[str]:
    """The terms for those columns that are present and vary here, each with its indicator of missing values."""
    names = [name for column in columns for name in (column, f"{column}_missing") if name in table.columns]
    varying = [name for name in names if table[name].min() != table[name].max()]
    return [name if ((table[name] == 0) | (table[name] == 1)).all() else scaled(name) for name in varying]


def formula(
    response: str, fixed: Sequence[str], slopes: Mapping[str, Sequence[str]], *, correlated: bool = True
) -> str:
    """`slopes` maps each grouping to the terms that vary by it, besides the intercept."""
    random = [
        f"({' + '.join(['1', *terms])} {'||' if terms and not correlated else '|'} {group})"
        for group, terms in slopes.items()
    ]
    return f"{response} ~ {' + '.join([*fixed, *random]) or '1'}"


def usable_groupings(table: pl.DataFrame, slopes: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Without a grouping that has one level, or no level twice."""
    return {
        group: list(terms) for group, terms in slopes.items() if 1 < table[group].n_unique() < table.height
    }


def regress(
    name: str,
    table: pl.DataFrame,
    rows: pl.Series,
    response: str,
    fixed: Sequence[str],
    slopes: Mapping[str, Sequence[str]],
) -> Regression:
    """Fit to `table`, which is the study's table already cut down to `rows`.

    If the fit is singular, correlations go first, and then only those slopes whose variance is zero:
    dropping a slope that does vary would make the test of its mean too lenient.
    """
    if table.height < (needed := max(FEWEST_ROWS, _ROWS_PER_TERM * len(fixed))):
        raise TooFewDataError(f"{table.height:,} words can be used, and this model needs at least {needed}.")
    kept = usable_groupings(table, slopes)
    simplified = [f"no {_GROUP_NAMES.get(group, group)} effect" for group in slopes if group not in kept]

    simplified += _cut_to_size(table, kept)

    def fitted(correlated: bool) -> FittedModel:
        return fit_model(table, formula(response, fixed, kept, correlated=correlated), name=name)

    identified = all(
        table[group].n_unique() * (len(terms) + 1) < table.height for group, terms in kept.items()
    )
    model = fitted(identified)
    if any(kept.values()) and (model.singular or not model.converged or not identified):
        simplified.append("correlations dropped")
        model = fitted(False) if identified else model
        while flat := [
            (group, term) for group, terms in kept.items() for term in terms if _is_flat(model, group, term)
        ]:
            for group, term in flat:
                kept[group].remove(term)
                simplified.append(f"{_GROUP_NAMES.get(group, group)} slope dropped")
            model = fitted(False)
    return Regression(model, rows, list(dict.fromkeys(simplified)))


def _cut_to_size(table: pl.DataFrame, slopes: dict[str, list[str]]) -> list[str]:
    """Drop the slopes of the grouping with fewer levels if they pass the solver's limit, and say so."""
    levels = {group: table[group].n_unique() for group in slopes}
    if len(levels) < 2 or min(levels[g] * (len(slopes[g]) + 1) for g in levels) <= MOST_DENSE_EFFECTS:
        return []
    fewer = min(levels, key=levels.__getitem__)
    if levels[fewer] > MOST_DENSE_EFFECTS:
        raise TooFewDataError(
            f"Both speakers and words number over {MOST_DENSE_EFFECTS:,}. Split the corpus with --by."
        )
    slopes[fewer].clear()
    return [f"{_GROUP_NAMES.get(fewer, fewer)} slopes dropped, being too many to fit"]


def _is_flat(model: FittedModel, group: str, term: str) -> bool:
    return any(effects.singular for effects in model.random if effects.group == group and term in effects.sd)
