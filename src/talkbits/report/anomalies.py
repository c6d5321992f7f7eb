"""The report's section on prosodic anomalies."""

import polars as pl

from talkbits.report.browser import render_browser
from talkbits.report.figures import BLUE, GREY, Picture, drawing, picture
from talkbits.report.page import Report, render
from talkbits.studies.anomalies import FEWEST_RECORDINGS, AnomalyStudy
from talkbits.studies.anomaly_course import STRETCH_SECONDS


def render_anomalies(study: AnomalyStudy) -> Report:
    """The section from its heading on, with the browser."""
    figure = _features_figure(study.tables["prosody_features"])
    html = render(
        "anomalies.html",
        study=study,
        tables=study.tables,
        figure=figure,
        has_few_recordings=study.recordings < FEWEST_RECORDINGS,
        stretch_seconds=STRETCH_SECONDS,
        browser=render_browser(study.cases, corpus_id=study.corpus_id) if study.cases else None,
    )
    return Report(html, {"prosody_features": figure})


def _features_figure(falls: pl.DataFrame) -> Picture:
    with drawing(8, 0.8 + 0.24 * falls.height) as figure:
        axes, places = figure.subplots(), range(falls.height)
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.hlines(places, falls["low"].to_numpy(), falls["high"].to_numpy(), color=BLUE)
        axes.plot(falls["loss_when_hidden_percent"].to_numpy(), places, "o", color=BLUE, markersize=4)
        axes.set_yticks(places, falls["feature"].to_list())
        axes.set_ylim(falls.height - 0.5, -0.5)
        axes.set_xlabel("Fall in held-out perplexity that is lost when the feature is hidden, %")
        return picture(figure)
