from typing import Annotated

import typer

from talkbits.cli.app import Audio, Corpus, ModelContext, Models, OutputFile, app, command, named_models
from talkbits.execution.options import RunOptions
from talkbits.formats.options import ReadOptions


@command(app, "score")
def score(
    corpus: Corpus,
    *,
    models: Models,
    output: OutputFile,
    to: Annotated[
        str | None, typer.Option(metavar="textgrid|elan", help="Write a file per recording to the folder -o.")
    ] = None,
    context: ModelContext = "sentence",
    audio: Audio = None,
    reading: ReadOptions,
    run: RunOptions,
) -> None:
    """Add each model's surprisal, in bits, to a corpus's word table."""
    from talkbits.formats.reading import open_batches
    from talkbits.formats.writing import output_format, write_batches
    from talkbits.models.scoring import load_models, score_batches, score_options

    named = named_models(models)
    output_format(output, to)
    loaded, options = load_models(named), score_options(corpus, context, audio)
    with open_batches(corpus, reading) as opened:
        scored = score_batches(opened.batches, loaded, options)
        write_batches(scored, output, to=to, inputs=[*opened.files, *named.values()])
