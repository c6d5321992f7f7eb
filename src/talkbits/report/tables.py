"""Data frames as HTML and LaTeX tables. Column names are the headings, with spaces for underscores."""

import re
from typing import Any

import polars as pl
from markupsafe import Markup

from talkbits.wording import number, p_value

_SHORT = 20
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "−": "$-$",
    "–": "--",
    "χ": r"$\chi$",
    "²": "$^2$",
    # After a line break, LaTeX would take these as part of the command.
    "[": "{[}",
    "*": "{*}",
    **{character: f"\\{character}" for character in "&%$#_{}"},
}


def html_table(table: pl.DataFrame) -> Markup:
    def row(tag: str, cells: list[str]) -> Markup:
        aligned = zip(cells, table.dtypes, strict=True)
        cell = Markup('<{0} class="{1}">{2}</{0}>')
        return Markup("").join(
            cell.format(tag, "n" if dtype.is_numeric() else "s" if len(text) <= _SHORT else "t", text)
            for text, dtype in aligned
        )

    heading, *body = _cells(table)
    rows = Markup("\n").join(Markup("<tr>{}</tr>").format(row("td", cells)) for cells in body)
    frame = Markup('<div class="scroll"><table><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>')
    return frame.format(row("th", heading), rows)


def latex_table(table: pl.DataFrame) -> str:
    """A `tabular` that needs the package booktabs."""
    heading, *body = (
        " & ".join("".join(_LATEX.get(c, c) for c in re.sub(r"\s+", " ", cell)) for cell in cells) + r" \\"
        for cells in _cells(table)
    )
    alignment = "".join("r" if dtype.is_numeric() else "l" for dtype in table.dtypes)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", heading, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _cells(table: pl.DataFrame) -> list[list[str]]:
    body = [[_cell(name, value) for name, value in row.items()] for row in table.iter_rows(named=True)]
    return [[name.replace("_", " ") for name in table.columns], *body]


def _cell(column: str, value: Any) -> str:
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and (column == "p" or column.endswith("_p")):
        return p_value(value).removeprefix("= ")
    return number(value) if isinstance(value, int | float) else str(value)
