"""The results of one `analyze`, as its report reads them."""

from dataclasses import dataclass, field

import polars as pl

from talkbits.features.density import information_density
from talkbits.folds import Folds
from talkbits.studies.anomalies import AnomalyStudy
from talkbits.studies.duration_findings import measure_finding
from talkbits.studies.durations import DurationStudy
from talkbits.studies.measures import Measure, perplexities


@dataclass(frozen=True)
class Analysis:
    words: pl.DataFrame
    folds: Folds | None = None
    measures: list[Measure] = field(default_factory=list)
    durations: DurationStudy | None = None
    anomalies: AnomalyStudy | None = None
    findings: list[str] = field(default_factory=list)

    @property
    def group_findings(self) -> dict[str, list[str]]:
        study = self.durations
        if study is None:
            return {}
        return {
            group: [measure_finding(study, each, group) for each in study.measures] for group in study.groups
        }

    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table that has rows, by file stem."""
        tables = self.durations.tables if self.durations else {}
        if self.measures:
            tables["perplexities"] = perplexities(self.words, self.measures)
            tables["sentences"] = information_density(
                self.words, [measure.column for measure in self.measures]
            )
        tables |= self.anomalies.tables if self.anomalies else {}
        return {name: table for name, table in tables.items() if table.height}
