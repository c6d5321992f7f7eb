from pathlib import Path
from typing import Annotated

import typer

from talkbits.cli.app import OutputFile, command, train
from talkbits.files import refuse_overwriting
from talkbits.formats.options import ReadOptions
from talkbits.models.options import NgramSettings, SampleSettings, SemanticSettings

Inputs = Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Text, or transcripts in any format.")]


@command(train, "ngram")
def ngram(
    inputs: Inputs, output: OutputFile, ngram: NgramSettings, sampling: SampleSettings, reading: ReadOptions
) -> None:
    """A modified Kneser-Ney n-gram. An output named X.arpa is written as ARPA."""
    from talkbits.models.ngram.training import ngram_model_of
    from talkbits.models.training_text import training_input

    with training_input(inputs, reading) as source:
        refuse_overwriting([output], [*source.files, *reading.side_files()])
        model = ngram_model_of(source.read(sampling, ngram.min_count), ngram)
    model.save(output)
    typer.echo(
        f"Wrote {output}: {model.training['words']:,} words, {len(model.vocabulary.words):,} in the vocabulary."
    )


@command(train, "semantic")
def semantic(
    inputs: Inputs,
    output: OutputFile,
    ngram: NgramSettings,
    semantic: SemanticSettings,
    sampling: SampleSettings,
    reading: ReadOptions,
) -> None:
    """An n-gram reweighted by the meaning of the sentence so far."""
    from talkbits.models.semantic.training import semantic_model_of
    from talkbits.models.training_text import training_input

    with training_input(inputs, reading) as source:
        refuse_overwriting([output], [*source.files, *reading.side_files()])
        model = semantic_model_of(source.read(sampling, ngram.min_count), ngram, semantic)
    model.save(output)
    typer.echo(
        f"Wrote {output}: {model.ngram.training['words']:,} words, {model.is_content.sum():,} content word types."
    )
