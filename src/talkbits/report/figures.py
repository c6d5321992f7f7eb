"""The look that all figures share, and figures as SVG and PDF."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

INK, GREY, BLUE, ORANGE = "#1f2933", "#8793a0", "#1b6ca8", "#c8551b"

_STYLE: Any = {
    "font.size": 9,
    "text.color": INK,
    # Names come from users, and a dollar sign in one is no formula.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "talkbits",
}


@dataclass(frozen=True)
class Picture:
    svg: bytes
    pdf: bytes

    def html(self, description: str) -> Markup:
        source = base64.b64encode(self.svg).decode()
        return Markup('<img src="data:image/svg+xml;base64,{}" alt="{}">').format(source, description)


@contextmanager
def drawing(width: float = 8.0, height: float = 3.0) -> Iterator[Figure]:
    """A figure of this many inches, in the shared style. Call `picture` on it inside the block."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure(figsize=(width, height), layout="constrained")


def picture(figure: Figure) -> Picture:
    def saved(kind: Literal["svg", "pdf"], date_key: str) -> bytes:
        content = io.BytesIO()
        figure.savefig(content, format=kind, metadata={date_key: None, "Creator": "talkbits"})
        return content.getvalue()

    svg = saved("svg", "Date")
    # Laying out costs as much as drawing, and once is enough.
    figure.set_layout_engine(None)
    return Picture(svg, saved("pdf", "CreationDate"))
