from pathlib import Path
from typing import Annotated

import typer

from talkbits.cli.app import app, command


@command(app, "download")
def download(
    name: Annotated[str, typer.Argument(metavar="NAME", help="ami, icsi, switchboard, gum or wikitext.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Where to keep it, if not in the cache."),
    ] = None,
    mirror: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Fetch files of the same names from here, and not from the publisher."
        ),
    ] = None,
) -> None:
    """Fetch an open corpus from its publisher, once, and print its path."""
    from talkbits.formats.download import download as fetch

    typer.echo(fetch(name, folder=output, mirror=mirror))
