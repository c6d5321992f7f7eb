"""The report of `replicate ward`."""

from collections.abc import Sequence

import polars as pl

from talkbits.report.browser import render_browser
from talkbits.report.page import Report, render
from talkbits.studies.anomaly_cases import AnomalyCase
from talkbits.studies.provenance import Provenance


def render_ward(
    cases: Sequence[AnomalyCase],
    corpus_id: str,
    tables: dict[str, pl.DataFrame],
    findings: list[str],
    departures: list[str],
    provenance: Provenance,
) -> Report:
    return Report(
        render(
            "ward.html",
            title="Replication of Ward, Vega and Novick",
            provenance=provenance,
            tables=tables,
            findings=findings,
            departures=departures,
            browser=render_browser(cases, corpus_id=corpus_id) if cases else None,
        )
    )
