"""Templates to HTML. Everything is escaped unless it is `Markup`."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from talkbits.report.figures import Picture
from talkbits.report.tables import html_table
from talkbits.wording import number, p_value, percent


@dataclass(frozen=True)
class Report:
    """A whole page, and its figures by file stem."""

    html: str
    figures: dict[str, Picture] = field(default_factory=dict)


def render(template: str, **values: Any) -> Markup:
    """Fill a template. Whole pages extend `page.html`, and need `title` and `provenance`."""
    return Markup(_environment().get_template(template).render(**values))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("talkbits.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(table=html_table, number=number, percent=percent, p_value=p_value)
    return environment
