"""The anomaly browser: a fragment of HTML that needs no network and no other file."""

import base64
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup

from talkbits.features.excerpts import CLIP_TYPE, Excerpt, Trace
from talkbits.report.page import render
from talkbits.studies.anomaly_cases import AnomalyCase, NearbyWord

CATEGORIES = (
    "dominance",
    "mock quotation",
    "departure from dialogue norms",
    "emotion",
    "multiple senses",
    "corpus bug",
    "completing the other's phrase",
    "sarcasm",
    "prosodic amalgam",
    "late in the dialogue",
    "other",
)
"""The patterns of Ward, Vega and Novick, section 6."""

_LEFT, _RIGHT = 58, 812
_PITCH_PANEL, _ENERGY_PANEL = (34, 124), (136, 196)
_LANE_TOP, _LANE_HEIGHT = 202, 22
_LETTER_WIDTH = 6.2
_ENERGY_RANGE = 50
_WINDOW_NAMES = {
    "volume_before": "volume",
    "pitch_height_before": "pitch height",
    "pitch_range_before": "pitch range",
}


@dataclass(frozen=True)
class _Box:
    x: float
    y: float
    width: float
    label: str
    style: str = ""
    squeezed: bool = False


@dataclass(frozen=True)
class _Plot:
    """Coordinates in the picture."""

    height: int
    onset: float
    word_width: float
    lines: list[tuple[str, str]]
    """Style and path."""
    levels: list[tuple[float, str]]
    times: list[tuple[float, str]]
    windows: list[_Box]
    words: list[_Box]


def render_browser(cases: Sequence[AnomalyCase], *, corpus_id: str = "") -> Markup:
    """The browser for a report. Tags are kept in the web browser under `corpus_id` and each word's key."""
    return render(
        "browser.html",
        entries=[
            {
                "case": case,
                "turns": _turns(case.nearby),
                "plot": _plot(case, case.excerpt) if case.excerpt and case.excerpt.traces else None,
                "clip": _data_address(case.excerpt.clip) if case.excerpt and case.excerpt.clip else None,
            }
            for case in cases
        ],
        corpus_id=corpus_id,
        categories=CATEGORIES,
        has_voices=holds_voices(cases),
        frame={"left": _LEFT, "right": _RIGHT, "top": _PITCH_PANEL[0], "bottom": _ENERGY_PANEL[1]},
        bar=_bar,
        figure=_figure,
    )


def holds_voices(cases: Sequence[AnomalyCase]) -> bool:
    """Whether the browser for these cases embeds recorded speech."""
    return any(case.excerpt and case.excerpt.clip for case in cases)


def _turns(words: Sequence[NearbyWord]) -> list[tuple[str, list[NearbyWord]]]:
    return [(speaker, list(run)) for speaker, run in groupby(words, lambda word: word.speaker)]


def _data_address(clip: bytes) -> str:
    return f"data:{CLIP_TYPE};base64,{base64.b64encode(clip).decode()}"


def _figure(value: float) -> str:
    """Three significant digits, so that the factors as shown still multiply to the ratio."""
    return f"{value:.{max(2 - math.floor(math.log10(value)), 0)}f}" if value > 0 else "0"


def _bar(factor: float) -> float:
    """Per cent of a bar's half, which is full at a factor of 4."""
    return round(100 * min(abs(math.log2(max(factor, 1e-9))) / 2, 1), 1)


def _scale(low: float, high: float, near: float, far: float) -> Callable[[float], float]:
    return lambda value: round(near + (far - near) * (min(max(value, low), high) - low) / (high - low), 1)


def _plot(case: AnomalyCase, excerpt: Excerpt) -> _Plot:
    x = _scale(excerpt.start, excerpt.end, _LEFT, _RIGHT)
    pitches = [f0 for trace in excerpt.traces for f0 in trace.f0 if f0] or [100, 200]
    lowest, highest = math.floor(min(pitches) * 0.095) * 10, math.ceil(max(pitches) * 0.105) * 10
    octaves = _scale(math.log2(lowest), math.log2(highest), *reversed(_PITCH_PANEL))
    energies = [energy for trace in excerpt.traces for energy in trace.energy if energy is not None]
    loudest = math.ceil(max(energies, default=0) / 5) * 5
    loudness = _scale(loudest - _ENERGY_RANGE, loudest, *reversed(_ENERGY_PANEL))
    lines = []
    for trace in reversed(excerpt.traces):
        style = "own" if trace.speaker == case.speaker else "other"
        lines.append((f"{style} energy", _path(trace, trace.energy, x, loudness)))
        lines.append((f"{style} pitch", _path(trace, trace.f0, x, lambda f0: octaves(math.log2(f0)))))
    shown = [word for word in case.nearby if x(word.end) > x(word.start)]
    lanes = list(dict.fromkeys([case.speaker, *(word.speaker for word in shown)]))
    middle = round(math.sqrt(lowest * highest) / 10) * 10
    return _Plot(
        height=_LANE_TOP + _LANE_HEIGHT * len(lanes) + 18,
        onset=x(case.start),
        word_width=round(max(x(case.end) - x(case.start), 0), 1),
        lines=lines,
        levels=[(octaves(math.log2(f0)), f"{f0} Hz") for f0 in (lowest, middle, highest)]
        + [(loudness(level), f"{level} dB") for level in (loudest - 5, loudest - _ENERGY_RANGE + 5)],
        times=[(x(time), f"{time} s") for time in range(math.ceil(excerpt.start), math.ceil(excerpt.end))],
        windows=[
            _Box(x(start), 2 + 10 * place, round(x(end) - x(start), 1), _WINDOW_NAMES[name])
            for place, (name, start, end) in enumerate(excerpt.windows)
        ],
        words=[
            _Box(
                x(word.start),
                _LANE_TOP + _LANE_HEIGHT * lanes.index(word.speaker),
                width := round(x(word.end) - x(word.start), 1),
                word.word,
                "anomaly" if word.is_anomaly else "own" if word.speaker == case.speaker else "other",
                squeezed=_LETTER_WIDTH * len(word.word) > width,
            )
            for word in shown
        ],
    )


def _path(
    trace: Trace, values: Sequence[float | None], x: Callable[[float], float], y: Callable[[float], float]
) -> str:
    """A line that breaks where values are missing. A lone point gets a length, so that it shows."""
    runs = groupby(zip(trace.time, values, strict=True), lambda point: point[1] is not None)
    return "".join(
        "M" + " ".join(f"{x(time):g},{y(value):.0f}" for time, value in run if value is not None) + "h.1"
        for known, run in runs
        if known
    )
