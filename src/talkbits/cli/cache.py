from typing import Annotated

import typer

from talkbits.cli.app import app, command


@command(app, "cache")
def cache(clear: Annotated[bool, typer.Option("--clear", help="Delete every entry.")] = False) -> None:
    """Show where the cache is and how large, or clear it."""
    from talkbits.execution.cache import cache_folder, cache_sizes, clear_cache

    if clear:
        clear_cache()
    sizes = cache_sizes()
    typer.echo(cache_folder())
    for stage, size in [*sizes.items(), ("total", sum(sizes.values()))]:
        typer.echo(f"{stage:<12} {size / 1e6:>10,.1f} MB")
