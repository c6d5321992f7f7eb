"""The page that `analyze` writes."""

from typing import Any

import polars as pl

from talkbits.report.anomalies import render_anomalies
from talkbits.report.duration_plots import duration_figures
from talkbits.report.page import Report, render
from talkbits.studies.analysis import Analysis
from talkbits.studies.provenance import Provenance

_EXCERPT_WORDS = 130
_DARKEST_BITS = 18.0


def render_analysis(
    analysis: Analysis,
    tables: dict[str, pl.DataFrame],
    audit: list[str],
    methods: str,
    provenance: Provenance,
) -> Report:
    figures = duration_figures(analysis.durations) if analysis.durations else {}
    anomalies = render_anomalies(analysis.anomalies) if analysis.anomalies else None
    html = render(
        "analysis.html",
        title="talkbits demo (synthetic data)" if provenance.synthetic else "Predictability and speech",
        provenance=provenance,
        analysis=analysis,
        audit=audit,
        methods=methods,
        tables=tables,
        figures=figures,
        anomalies=anomalies,
        excerpt=_excerpt(analysis.words, analysis.measures[0].column) if analysis.measures else None,
        darkest=_DARKEST_BITS,
    )
    return Report(html, figures | (anomalies.figures if anomalies else {}))


def _excerpt(words: pl.DataFrame, column: str) -> dict[str, Any]:
    """Whole sentences from the middle of the corpus's middle recording, in the order they began."""
    recording = words["recording"][words.height // 2]
    sentences = (
        words.filter(recording=recording)
        .group_by("sentence", maintain_order=True)
        .agg(
            pl.col("speaker").first(),
            pl.col("start").min(),
            pl.struct("word", bits=column).head(_EXCERPT_WORDS),
            pl.len(),
        )
        .sort("start", maintain_order=True)
    )
    words_before = pl.col("len").cum_sum() - pl.col("len")
    first = (
        sentences.select(
            words_before.filter(words_before <= (pl.col("len").sum() - _EXCERPT_WORDS) / 2).max()
        ).item()
        or 0
    )
    shown = sentences.filter(words_before.is_between(first, first + _EXCERPT_WORDS))
    return {"recording": recording, "sentences": shown.to_dicts()}
