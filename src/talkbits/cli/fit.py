import json
from pathlib import Path
from typing import Annotated

import typer

from talkbits.cli.app import app, command
from talkbits.errors import TalkbitsError


@command(app, "fit")
def fit(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A Parquet, CSV, TSV or xlsx file.")],
    formulas: Annotated[
        list[str], typer.Argument(metavar="FORMULA...", help="As in lme4: 'y ~ x + (1 + x | speaker)'.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print the models as JSON.")] = False,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")] = None,
) -> None:
    """Fit linear mixed models by maximum likelihood, and compare them."""
    from talkbits.formats.tables import read_table
    from talkbits.stats import fitting
    from talkbits.stats.formula import parse_formula

    for formula in formulas:
        parse_formula(formula)  # A slip in one should not cost the wait for a large table.
    rows = read_table(table, sheet=sheet)
    try:
        comparison = fitting.fit(rows, *formulas)
    except TalkbitsError as error:
        raise TalkbitsError(f"{table}: {error}") from error
    if not as_json:
        typer.echo(comparison)
        return
    for model in comparison.models:
        for caution in model.cautions():
            typer.echo(f"{model.name}: {caution}", err=True)
    typer.echo(json.dumps(comparison.to_json(), indent=2, allow_nan=False))
