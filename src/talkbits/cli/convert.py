from pathlib import Path
from typing import Annotated

import typer

from talkbits.cli.app import Audio, Corpus, app, command
from talkbits.errors import TalkbitsError
from talkbits.formats.options import ReadOptions
from talkbits.progress import note


@command(app, "convert")
def convert(
    corpus: Corpus,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FILE|DIR", help="A .parquet, .csv, .tsv or .xlsx file, or a folder."
        ),
    ],
    reading: ReadOptions,
    to: Annotated[
        str | None,
        typer.Option(metavar="textgrid|elan", help="Write a file for each recording into a folder."),
    ] = None,
    audio: Audio = None,
) -> None:
    """Read a corpus, write it as a word table or as tiers, and list what is suspect in it."""
    from talkbits.features.audio_files import find_audio
    from talkbits.files import refuse_overwriting
    from talkbits.formats.audit import audit
    from talkbits.formats.reading import read_corpus
    from talkbits.formats.writing import output_format, write_batches

    output_format(output, to)
    refuse_overwriting([output], corpus)
    read = read_corpus(corpus, reading)
    words = read.words
    write_batches([words], output, to=to, inputs=read.files)
    counts = {
        "word": words.height,
        "recording": words["recording"].n_unique(),
        "speaker": words["speaker"].n_unique(),
    }
    typer.echo(f"{output}: " + ", ".join(f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in counts.items()))
    for name, reason in read.skipped:
        typer.echo(f"Skipped {name}: {reason}")
    try:
        with_audio = set(find_audio(words, audio or corpus, required=bool(audio)))
    except TalkbitsError as error:
        # The table is sound, whatever is wrong with the audio.
        note(str(error))
        with_audio = set()
    findings = audit(words, with_audio=with_audio or None)
    typer.echo("Audit:" if findings else "Audit: nothing suspect was found.")
    for finding in findings:
        typer.echo(f"- {finding}")
