"""The page that `replicate sayeed` writes."""

import polars as pl

from talkbits.report.duration_plots import draw_smooth
from talkbits.report.figures import ORANGE, drawing, picture
from talkbits.report.page import Report, render
from talkbits.studies.provenance import Provenance
from talkbits.studies.sayeed import SayeedFits
from talkbits.studies.sayeed_published import SPLIT_BITS

_DOMAINS = {"figure_1": "In-domain", "figure_2": "Out-of-domain"}


def render_sayeed(
    fits: SayeedFits,
    tables: dict[str, pl.DataFrame],
    findings: list[str],
    departures: list[str],
    provenance: Provenance,
) -> Report:
    figures = {}
    for name, (curve, span) in fits.curves.items():
        with drawing(8, 2.8) as figure:
            axes = figure.subplots()
            draw_smooth(axes, curve, span)
            axes.axvline(SPLIT_BITS, color=ORANGE, linewidth=0.8, linestyle="--")
            axes.set(xlabel=f"{_DOMAINS[name]} semantic surprisal (bits)", ylabel="Log duration (SD)")
            figures[name] = picture(figure)
    html = render(
        "sayeed.html",
        title="A replication of Sayeed, Fischer and Demberg (2015)",
        provenance=provenance,
        findings=findings,
        departures=departures,
        tables=tables,
        figures=figures,
        regressions=fits.regressions,
    )
    return Report(html, figures)
