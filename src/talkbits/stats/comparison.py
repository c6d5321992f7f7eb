"""Models side by side: AIC for all, and likelihood-ratio tests where they are valid."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc

from talkbits.errors import TalkbitsError, TooFewDataError
from talkbits.stats.model import FittedModel, aligned, p_text

_DEVIANCE_TOLERANCE = 0.01


class LikelihoodRatio(NamedTuple):
    chi_square: float
    df: int
    p: float


def likelihood_ratio(smaller: FittedModel, larger: FittedModel) -> LikelihoodRatio:
    """Test a model against one that contains it. Like R's `anova`, it is conservative for a variance.

    Raises TooFewDataError where the models are nested but these data allow no test.
    """
    names = f"{smaller.name!r} with {larger.name!r}"
    if not smaller.fingerprint.same_response(larger.fingerprint):
        raise TalkbitsError(
            f"Cannot compare {names}: their rows ({smaller.n:,} and {larger.n:,}) or responses differ. "
            "Fit both in one call of fit(), with one response."
        )
    for part, nested in [
        ("fixed", smaller.fingerprint.fixed_within(larger.fingerprint)),
        ("random", smaller.fingerprint.random_within(larger.fingerprint)),
    ]:
        if not nested:
            raise TalkbitsError(
                f"Cannot test {names}: the first one's {part} effects are not nested in the second's. Use AIC."
            )
    df, chi_square = larger.parameters - smaller.parameters, smaller.deviance - larger.deviance
    if df <= 0:
        raise TooFewDataError(f"Cannot test {names}: on these rows the second adds nothing to the first.")
    if not (smaller.converged and larger.converged) or chi_square < -_DEVIANCE_TOLERANCE:
        raise TooFewDataError(f"Cannot test {names}: one of them did not reach its maximum likelihood.")
    chi_square = max(chi_square, 0.0)
    return LikelihoodRatio(chi_square, df, float(chdtrc(df, chi_square)))


@dataclass(frozen=True, repr=False)
class Comparison:
    """Models fitted to the same rows, in the order of their formulas."""

    models: list[FittedModel]
    tests: dict[tuple[str, str], LikelihoodRatio]
    """By the names of the smaller and the larger model, for every nested pair."""

    @classmethod
    def of(cls, models: list[FittedModel]) -> "Comparison":
        tests = {}
        for larger in models:
            for smaller in models:
                if smaller.parameters < larger.parameters:
                    try:
                        tests[smaller.name, larger.name] = likelihood_ratio(smaller, larger)
                    except TalkbitsError:
                        continue
        return cls(models, tests)

    @property
    def model(self) -> FittedModel:
        """The model, where there is only one."""
        if len(self.models) != 1:
            raise TalkbitsError(f"There are {len(self.models)} models. Choose one from `.models`.")
        return self.models[0]

    def to_json(self) -> list[dict[str, Any]]:
        """Each model's plain values, with its `tests` against the smaller models that it contains."""
        return [
            model.to_json()
            | {
                "tests": [
                    {"against": smaller, **test._asdict()}
                    for (smaller, larger), test in self.tests.items()
                    if larger == model.name
                ]
            }
            for model in self.models
        ]

    def __repr__(self) -> str:
        return "\n\n\n".join([*map(repr, self.models), *([self._summary()] if len(self.models) > 1 else [])])

    def _summary(self) -> str:
        if not all(model.fingerprint.same_response(self.models[0].fingerprint) for model in self.models):
            parts = ["The responses differ, so the models' AIC cannot be compared."]
        else:
            best = np.min([model.aic for model in self.models])
            rows = [
                [m.name, str(m.parameters), f"{m.deviance:.2f}", f"{m.aic:.2f}", f"{m.aic - best:.2f}"]
                for m in self.models
            ]
            parts = [aligned(["Model", "parameters", "deviance", "AIC", "above best"], rows)]
        tests = [
            [f"{larger} over {smaller}", f"{test.chi_square:.2f}", str(test.df), p_text(test.p)]
            for (smaller, larger), test in self.tests.items()
        ]
        if not tests:
            return "\n\n".join([*parts, "No likelihood-ratio test: that needs two converged, nested models."])
        return "\n\n".join([*parts, aligned(["Likelihood-ratio test", "chi-square", "df", "p"], tests)])
