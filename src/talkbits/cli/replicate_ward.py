from typing import Annotated

import typer

from talkbits.cli.app import (
    Audio,
    Background,
    Corpus,
    Models,
    OutputFolder,
    command,
    named_models,
    replicate,
    show_results,
)
from talkbits.execution.options import RunOptions
from talkbits.formats.options import ReadOptions
from talkbits.models.options import SampleSettings
from talkbits.settings import join_options


@command(replicate, "ward")
def ward(
    corpus: Corpus,
    *,
    output: OutputFolder,
    audio: Audio = None,
    clips: Annotated[bool, typer.Option(help="Embed a clip of each anomaly in the report.")] = True,
    background: Background = None,
    models: Models = None,
    sampling: SampleSettings,
    reading: ReadOptions,
    run: RunOptions,
) -> None:
    """Ward, Vega and Novick: predicting words from prosody, and lexico-prosodic anomalies."""
    from talkbits.commands.replicate_ward import replicate_ward

    results = replicate_ward(
        corpus,
        output,
        background=background,
        models=named_models(models),
        audio=audio,
        clips=clips,
        **join_options(sampling, reading),
    )
    show_results(results, output)
