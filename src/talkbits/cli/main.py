"""The entry point: gathers the commands, and turns errors into messages."""

import pkgutil
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from talkbits import cli
from talkbits.cli.app import app
from talkbits.errors import TalkbitsError
from talkbits.version import __version__

for _module in pkgutil.iter_modules(cli.__path__):
    import_module(f"talkbits.cli.{_module.name}")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"talkbits {__version__}")
        raise typer.Exit


@app.callback()
def _talkbits(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """How predictable each spoken word was, in bits, and how that relates to the way it was said."""


def main(arguments: list[str] | None = None) -> None:
    # A batch system stops a job with SIGTERM. Leaving by an exception removes half-written files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(arguments, prog_name="talkbits")
    except (TalkbitsError, OSError) as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(1)
    except MemoryError:
        typer.echo("error: out of memory. Use less input at a time, or fewer --jobs.", err=True)
        sys.exit(1)
