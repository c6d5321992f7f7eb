"""Numbers as they are written in sentences and tables."""

import math
from collections.abc import Sequence

SIGNIFICANCE = 0.05
"""The p below which a sentence calls a result reliable."""


def number(value: float | None, digits: int = 3, *, signed: bool = False) -> str:
    """Counts in full; other values to `digits` significant digits, but never rounded to tens."""
    if value is None or not math.isfinite(value):
        return "–"
    whole = isinstance(value, int) or value == 0
    places = 0 if whole else max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    sign = "+" if signed and value else ""
    return (f"{value:{sign},.{places}f}" if places <= 6 else f"{value:{sign}.1e}").replace("-", "−")


def percent(share: float | None, places: int = 1) -> str:
    """0.046 as 4.6%."""
    return "–" if share is None or not math.isfinite(share) else f"{share:.{places}%}".replace("-", "−")


def p_value(p: float | None) -> str:
    """As it follows the letter p: `< 0.001` or `= 0.04`."""
    if p is None or not math.isfinite(p):
        return "unknown"
    return "< 0.001" if p < 0.001 else f"= {p:.3f}" if p < 0.1 else f"= {p:.2f}"


def counted(count: int, noun: str) -> str:
    """1 speaker, 1,200 speakers."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str]) -> str:
    """a, b and c."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
