"""A fitted model, and how it prints."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl
from scipy.special import stdtrit

from talkbits.errors import TalkbitsError
from talkbits.stats.design import Design
from talkbits.stats.held_out import Parameters, held_out_log_likelihood
from talkbits.stats.nesting import Fingerprint
from talkbits.stats.variables import Floats, Mask
from talkbits.tables import as_frame


@dataclass(frozen=True)
class Term:
    """A fixed effect. `p` is two-sided, from a t distribution with Satterthwaite's `df`."""

    estimate: float
    se: float
    t: float
    p: float
    df: float

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The confidence interval, which leaves out zero exactly when p < 1 - level."""
        if not 0 < level < 1:
            raise TalkbitsError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
        half = self.se * float(stdtrit(self.df, (1 + level) / 2))
        return self.estimate - half, self.estimate + half


@dataclass(frozen=True)
class RandomEffects:
    """One random term, such as `(1 + s | speaker)`."""

    group: str
    levels: int
    sd: dict[str, float]
    correlations: dict[tuple[str, str], float | None]
    """None where one of the two does not vary."""
    singular: bool


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel:
    """A linear model, with or without random effects, fitted by maximum likelihood."""

    name: str
    formula: str
    n: int
    deviance: float
    """Minus twice the log-likelihood, in nats."""
    parameters: int
    converged: bool
    iterations: int
    terms: dict[str, Term]
    random: tuple[RandomEffects, ...]
    sigma: float
    dropped: tuple[str, ...]
    """Columns that were left out, being combinations of earlier ones."""
    rows: Mask
    """Which rows of the table were used."""
    missing: dict[str, int]
    """For each variable that lacks a finite value somewhere, in how many rows."""
    fitted: Floats
    """For each row used; includes the random effects' conditional modes."""
    residuals: Floats
    design: Design = field(kw_only=True)
    estimates: Parameters = field(kw_only=True)
    fingerprint: Fingerprint = field(kw_only=True)

    @property
    def aic(self) -> float:
        return self.deviance + 2 * self.parameters

    @property
    def singular(self) -> bool:
        """Whether a variance is zero or a correlation is perfect."""
        return any(term.singular for term in self.random)

    def held_out_log_likelihood(self, table: Any, *, by: str = "speaker") -> pl.DataFrame:
        """The log-likelihood of new groups' rows, in nats: a row for each, with `by`, `n` and `log_likelihood`.

        The group's own random effects are integrated out. Levels of other groupings take their conditional
        modes if the model saw them, and otherwise add their variance to each of their rows. Rows that lack a
        variable are not counted. Groups come in order of appearance.
        """
        return held_out_log_likelihood(self.design, self.estimates, as_frame(table), by)

    def to_json(self) -> dict[str, Any]:
        """Plain values, ready for `json.dumps`."""
        return {
            "name": self.name,
            "formula": self.formula,
            "n": self.n,
            "deviance": self.deviance,
            "aic": self.aic,
            "converged": self.converged,
            "singular": self.singular,
            "terms": {name: asdict(term) for name, term in self.terms.items()},
            "random": [
                asdict(term)
                | {"correlations": [{"between": list(pair), "r": r} for pair, r in term.correlations.items()]}
                for term in self.random
            ],
            "sigma": self.sigma,
            "parameters": self.parameters,
            "dropped": list(self.dropped),
            "rows_left_out": len(self.rows) - self.n,
            "missing": self.missing,
        }

    def __repr__(self) -> str:
        title = self.formula if self.name == self.formula else f"{self.name}: {self.formula}"
        lines = [
            title,
            f"n {self.n:,}   deviance {self.deviance:.2f}   AIC {self.aic:.2f}",
            *self.cautions(),
        ]
        fixed = [
            [
                name,
                f"{term.estimate:.5g}",
                f"{term.se:.4g}",
                f"{term.df:.1f}",
                f"{term.t:.2f}",
                p_text(term.p),
            ]
            for name, term in self.terms.items()
        ]
        spreads = []
        for term in self.random:
            for effect, sd in term.sd.items():
                correlations = [r for pair, r in term.correlations.items() if pair[1] == effect]
                shown = " ".join("-" if r is None else f"{r:.2f}" for r in correlations)
                spreads.append([f"{effect} | {term.group}", f"{term.levels:,}", f"{sd:.4g}", shown])
        spreads.append(["Residual", "", f"{self.sigma:.4g}", ""])
        lines += ["", aligned(["Fixed effect", "estimate", "se", "df", "t", "p"], fixed)]
        return "\n".join([*lines, "", aligned(["Variation", "levels", "sd", "correlation"], spreads)])

    def cautions(self) -> list[str]:
        """Sentences that a reader of the estimates should see first."""
        cautions = []
        if not self.converged:
            cautions.append("NOT CONVERGED: do not rely on these numbers. Simplify the random effects.")
        if self.singular:
            groups = ", ".join(dict.fromkeys(term.group for term in self.random if term.singular))
            cautions.append(f"Singular fit: by {groups}, a variance is zero or a correlation is perfect.")
        if self.missing:
            causes = ", ".join(f"{name} ({count:,})" for name, count in self.missing.items())
            left_out = f"{len(self.rows) - self.n:,} of {len(self.rows):,} rows"
            cautions.append(f"Left out {left_out}, for a missing or non-finite value of: {causes}.")
        if self.dropped:
            cautions.append(f"Dropped, as combinations of other columns: {', '.join(self.dropped)}.")
        return cautions


def p_text(p: float) -> str:
    return "<1e-300" if math.isclose(p, 0, abs_tol=1e-300) else f"{p:.3g}"


def aligned(header: list[str], rows: list[list[str]]) -> str:
    """A plain table: the first column to the left, the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(header, *rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in [header, *rows]
    )
