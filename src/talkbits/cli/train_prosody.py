import typer

from talkbits.cli.app import Audio, Corpus, OutputFile, command, train
from talkbits.execution.options import RunOptions
from talkbits.features.acoustic_settings import AcousticSettings
from talkbits.files import refuse_overwriting
from talkbits.formats.options import ReadOptions
from talkbits.models.prosody.settings import ProsodySettings


@command(train, "prosody")
def prosody(
    corpus: Corpus,
    *,
    output: OutputFile,
    audio: Audio = None,
    settings: ProsodySettings,
    acoustic: AcousticSettings,
    reading: ReadOptions,
    run: RunOptions,
) -> None:
    """A trigram reweighted by the timing, pitch and volume before each word."""
    from talkbits.formats.reading import read_corpus
    from talkbits.models.prosody.training import audio_for, prosody_model_of

    read = read_corpus(corpus, reading)
    recordings = audio_for(corpus, read.words, audio)
    refuse_overwriting(
        [output], [*read.files, *(file.path for files in recordings.values() for file in files)]
    )
    model = prosody_model_of(read.words, recordings, settings, acoustic)
    model.save(output)
    typer.echo(
        f"Wrote {output}: {read.words.height:,} words, {len(model.ngram.vocabulary.words):,} in the vocabulary, "
        f"{'timing and audio' if model.uses_audio else 'timing alone'}."
    )
