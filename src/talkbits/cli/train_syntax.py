from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from talkbits.cli.app import OutputFile, command, train
from talkbits.files import refuse_overwriting
from talkbits.models.syntax.options import SyntaxSettings


@command(train, "syntax")
def syntax(
    trees: Annotated[
        list[Path], typer.Argument(metavar="TREES...", help="Penn-bracket files, or folders of them.")
    ],
    output: OutputFile,
    settings: SyntaxSettings,
    fillers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The fillers to leave out, if not English ones.")
    ] = None,
) -> None:
    """Train an incremental parser on a treebank, for syntactic surprisal."""
    from talkbits.models.syntax.brackets import tree_files
    from talkbits.models.syntax.training import train_syntax

    refuse_overwriting([output], tree_files(trees) + ([fillers] if fillers else []))
    model = train_syntax(trees, fillers=fillers, **asdict(settings))
    model.save(output)
    typer.echo(
        "{}: {trees:,} trees, {tokens:,} tokens, {vocabulary:,} words".format(output, **model.describe())
    )
