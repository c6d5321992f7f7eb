"""The duration study: are surprising words spoken more slowly?"""

from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.execution.workers import local_jobs, map_locally, single_threaded_algebra
from talkbits.progress import step, track
from talkbits.studies.diagnostics import (
    Gain,
    Residuals,
    Shape,
    collinearity,
    held_out_gain,
    residuals_of,
    shape_of_effect,
)
from talkbits.studies.duration_data import GROUP, StudyData, select_rows, study_data
from talkbits.studies.duration_settings import DurationSettings
from talkbits.studies.effects import (
    DEFAULT,
    OVER_NGRAM,
    ROBUSTNESS,
    Effect,
    Specification,
    effects_table,
    estimate_effect,
)
from talkbits.studies.measures import Measure
from talkbits.studies.regression import Regression

MOST_GROUPS = 50
# A fit to a large corpus can hold a gigabyte.
_MOST_FITS_AT_ONCE = 4


@dataclass(frozen=True)
class DurationStudy:
    settings: DurationSettings
    data: StudyData
    measures: list[Measure]
    exclusions: pl.DataFrame
    effects: list[Effect]
    shapes: list[Shape] = field(default_factory=list)
    residuals: Residuals | None = None
    gains: list[Gain] = field(default_factory=list)
    collinearity: list[tuple[str, float | None, float | None, float | None]] = field(default_factory=list)

    def find(
        self, *specifications: Specification, measure: Measure | None = None, group: str | None = None
    ) -> list[Effect]:
        """Effects in one group, by default the whole corpus."""
        return [
            effect
            for effect in self.effects
            if effect.specification in specifications
            and effect.group == group
            and measure in (None, effect.measure)
        ]

    @property
    def groups(self) -> list[str]:
        return list(dict.fromkeys(effect.group for effect in self.effects if effect.group is not None))

    @property
    def regressions(self) -> list[Regression]:
        """The main tests first."""
        effects = sorted(
            self.effects, key=lambda e: (e.group is not None, e.specification not in (DEFAULT, OVER_NGRAM))
        )
        return [effect.estimate.regression for effect in effects if effect.estimate]

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        """Those that have rows."""
        of_effects = partial(effects_table, is_duration=self.data.is_duration)
        gains = [(gain.measure.label, gain.gain, gain.low, gain.high, gain.speakers) for gain in self.gains]
        inflation = ["surprisal", "VIF_among_controls", "VIF_with_n-gram", "correlation_with_n-gram"]
        tables = {
            "effects": of_effects(self.find(DEFAULT, OVER_NGRAM)),
            "coefficients": self._coefficients(),
            "robustness": of_effects(self.find(*ROBUSTNESS) if self.settings.robustness else []),
            "groups": of_effects([effect for effect in self.effects if effect.group is not None]),
            "held_out_gain": pl.DataFrame(
                gains, ["surprisal", "nats_per_1000_words", "low_95", "high_95", "speakers"], orient="row"
            ),
            "collinearity": pl.DataFrame(self.collinearity, inflation, orient="row"),
            "exclusions": self.exclusions,
        }
        return {name: table for name, table in tables.items() if table.height}

    def _coefficients(self) -> pl.DataFrame:
        rows = [
            (effect.measure.label, name, term.estimate, term.se, *term.interval(), term.t, term.p)
            for effect in self.find(DEFAULT)
            if effect.estimate
            for name, term in effect.estimate.regression.model.terms.items()
        ]
        return pl.DataFrame(
            rows, ["model", "term", "estimate", "se", "low_95", "high_95", "t", "p"], orient="row"
        )


def study_durations(
    words: pl.DataFrame, measures: list[Measure], settings: DurationSettings
) -> DurationStudy:
    """Test each measure on a word table that has its surprisals and controls."""
    with step("Choosing rows"):
        studied, exclusions = select_rows(words, settings)
        data = study_data(words, studied, measures, settings)
    others = (
        [each for each in ROBUSTNESS if data.is_duration or not each.raw]
        if settings.robustness
        else [DEFAULT]
    )
    jobs = [
        (pl.lit(True) if group is None else pl.col(GROUP).eq_missing(group), measure, specification, group)
        for group in [None, *group_values(words.filter(studied), settings.by)]
        for measure in measures
        for specification in others + [OVER_NGRAM] * (measure.ngram is not None)
    ]
    side_by_side = partial(map_locally, jobs=min(local_jobs(), _MOST_FITS_AT_ONCE))
    with single_threaded_algebra():
        fitted = side_by_side(lambda job: estimate_effect(data, *job), jobs)
        study = DurationStudy(
            settings, data, measures, exclusions, list(track(fitted, "Fitting mixed models", len(jobs)))
        )
        found = [(effect.measure, effect.estimate) for effect in study.find(DEFAULT) if effect.estimate]
        checked = [measure for measure, _ in found if settings.robustness]
        gains = track(
            side_by_side(partial(held_out_gain, data), checked), "Testing on held-out speakers", len(checked)
        )
        return replace(
            study,
            shapes=list(side_by_side(lambda pair: shape_of_effect(data, *pair), found)),
            residuals=residuals_of(*found[0]) if found else None,
            gains=[gain for gain in gains if gain],
            collinearity=[
                row for row in side_by_side(partial(collinearity, data), [m for m, _ in found]) if row
            ],
        )


def group_values(words: pl.DataFrame, by: str | None) -> list[str]:
    """The groups of `--by`. Rows without a value belong to none."""
    values = [] if by is None else words[by].drop_nulls().unique().sort().cast(pl.String).to_list()
    if len(values) > MOST_GROUPS:
        raise TalkbitsError(
            f"--by {by}: that column has {len(values):,} values, and the limit is {MOST_GROUPS}."
        )
    return values
