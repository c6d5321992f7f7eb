"""The duration study's figures."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from talkbits.report.figures import BLUE, GREY, ORANGE, Picture, drawing, picture
from talkbits.stats.smooth import Smooth
from talkbits.studies.diagnostics import Residuals
from talkbits.studies.durations import DurationStudy
from talkbits.studies.effects import DEFAULT, OVER_NGRAM, ROBUSTNESS, Effect

_PANELS_ACROSS = 4


def duration_figures(study: DurationStudy) -> dict[str, Picture]:
    if not study.residuals:
        return {}
    figures = {
        "effects": _effects(study),
        "coefficients": _coefficients(study.tables["coefficients"], study.residuals.measure.label),
        "smooths": _shapes(study),
        "residuals": _residuals(study.residuals),
    }
    return figures | ({"robustness": _robustness(study)} if study.settings.robustness else {})


def draw_smooth(axes: Axes, curve: Smooth, span: tuple[float, float]) -> None:
    shown = (curve.grid >= span[0]) & (curve.grid <= span[1])
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.fill_between(
        curve.grid[shown], curve.lower[shown], curve.upper[shown], color=BLUE, alpha=0.2, linewidth=0
    )
    axes.plot(curve.grid[shown], curve.fit[shown], color=BLUE)
    axes.text(0.03, 0.97, f"edf {curve.edf:.1f}", transform=axes.transAxes, va="top", fontsize=8)


def _unit(study: DurationStudy) -> str:
    return "Milliseconds per bit" if study.data.is_duration else f"{study.settings.response} per bit"


def _intervals(axes: Axes, places: Sequence[float], values: Sequence[Sequence[float]], colours: Any) -> None:
    """Each of `values` is an estimate with its lower and upper bound."""
    if values:
        estimate, low, high = zip(*values, strict=True)
        axes.hlines(places, low, high, colors=colours)
        axes.scatter(estimate, places, c=colours, s=18, zorder=3)


def _effect_intervals(axes: Axes, placed: list[tuple[float, Effect, str]]) -> None:
    fitted = [(place, effect.estimate, colour) for place, effect, colour in placed if effect.estimate]
    values = [(estimate.per_bit, estimate.low, estimate.high) for _, estimate, _ in fitted]
    _intervals(axes, [place for place, _, _ in fitted], values, [colour for _, _, colour in fitted])


def _label_rows(axes: Axes, labels: Sequence[str]) -> None:
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _effects(study: DurationStudy) -> Picture:
    with drawing(8, 1.0 + 0.4 * len(study.measures)) as figure:
        axes = figure.subplots()
        series = [
            (DEFAULT, -0.14, BLUE, "over the controls"),
            (OVER_NGRAM, 0.14, ORANGE, "over the n-gram too"),
        ]
        placed = [
            (study.measures.index(effect.measure) + shift, effect, colour)
            for specification, shift, colour, _ in series
            for effect in study.find(specification)
        ]
        _effect_intervals(axes, placed)
        _label_rows(axes, [measure.label for measure in study.measures])
        axes.set_xlabel(f"{_unit(study)}, with 95% interval")
        keys = [
            Line2D([], [], color=colour, marker="o", markersize=4, label=label)
            for _, _, colour, label in series
        ]
        figure.legend(handles=keys, loc="outside upper right", ncols=2)
        return picture(figure)


def _coefficients(coefficients: pl.DataFrame, label: str) -> Picture:
    shown = coefficients.filter(
        pl.col("model") == label, ~pl.col("term").str.contains(r"Intercept|_missing$")
    )
    names = shown["term"].str.replace_all(r"^scale\(|\)$", "").str.replace_all("_", " ").to_list()
    with drawing(8, 0.7 + 0.2 * shown.height) as figure:
        axes = figure.subplots()
        colours = [ORANGE if name.startswith("surprisal") else BLUE for name in names]
        _intervals(axes, range(shown.height), shown.select("estimate", "low_95", "high_95").rows(), colours)
        _label_rows(axes, names)
        axes.set_xlabel("Standard deviations of the response, with 95% interval")
        return picture(figure)


def _panels(figure: Figure, count: int, rows_each: int = 1) -> list[list[Axes]]:
    """A column of `rows_each` axes for each of `count` measures, wrapped into bands."""
    across = min(count, _PANELS_ACROSS)
    grid = figure.add_gridspec(rows_each * math.ceil(count / across), across)
    panels = [
        [
            figure.add_subplot(grid[rows_each * (index // across) + row, index % across])
            for row in range(rows_each)
        ]
        for index in range(count)
    ]
    for axes in figure.axes:
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.yaxis.set_major_locator(MaxNLocator(4))
    return panels


def _shapes(study: DurationStudy) -> Picture:
    labels = ("Mean duration (ms)", "With controls (% change)")
    if not study.data.is_duration:
        labels = (f"Mean {study.settings.response}", "Change, with controls")
    with drawing(8, 3.8 * math.ceil(len(study.shapes) / _PANELS_ACROSS)) as figure:
        panels = _panels(figure, len(study.shapes), 2)
        for index, (shape, (above, below)) in enumerate(zip(study.shapes, panels, strict=True)):
            above.plot(shape.observed["bits"], shape.observed["response"], "o-", color=GREY, markersize=3)
            above.set_title(shape.measure.label)
            if shape.controlled:
                draw_smooth(below, shape.controlled, shape.span)
            below.set_xlabel("Surprisal (bits)")
            for axes, first, label in zip((above, below), panels[0], labels, strict=True):
                axes.set_xlim(*shape.span)
                if index:
                    axes.sharey(first)
                if index % _PANELS_ACROSS:
                    axes.tick_params(labelleft=False)
                else:
                    axes.set_ylabel(label)
        for axes in panels[0]:
            axes.autoscale(axis="y")
        return picture(figure)


def _robustness(study: DurationStudy) -> Picture:
    with drawing(8, 2.3 * math.ceil(len(study.measures) / _PANELS_ACROSS)) as figure:
        for index, (measure, (axes,)) in enumerate(
            zip(study.measures, _panels(figure, len(study.measures)), strict=True)
        ):
            effects = study.find(*ROBUSTNESS, measure=measure)
            colours = [ORANGE if effect.specification == DEFAULT else BLUE for effect in effects]
            _effect_intervals(axes, list(zip(range(len(effects)), effects, colours, strict=True)))
            _label_rows(
                axes, [effect.specification.name * (index % _PANELS_ACROSS == 0) for effect in effects]
            )
            axes.set_title(measure.label, fontsize=8)
        figure.supxlabel(f"{_unit(study)}, with 95% interval", fontsize=9)
        return picture(figure)


def _residuals(residuals: Residuals) -> Picture:
    with drawing(8, 2.7) as figure:
        spread, quantiles = figure.subplots(1, 2)
        extent = (*residuals.fitted_edges[[0, -1]], *residuals.residual_edges[[0, -1]])
        counts = np.ma.masked_equal(residuals.counts.T, 0)
        spread.imshow(counts, origin="lower", extent=extent, aspect="auto", cmap="Blues", norm=LogNorm(0.3))
        spread.axhline(0, color=ORANGE, linewidth=0.8)
        spread.set(xlabel="Fitted value", ylabel="Standardised residual")
        quantiles.axline((0, 0), slope=1, color=ORANGE, linewidth=0.8)
        quantiles.plot(residuals.normal_quantiles, residuals.quantiles, color=BLUE)
        quantiles.set(xlabel="Normal quantile", ylabel="Residual quantile")
        return picture(figure)
