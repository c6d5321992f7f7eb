from pathlib import Path
from typing import Annotated

import typer

from talkbits.cli.app import (
    Audio,
    Background,
    Corpus,
    ModelContext,
    Models,
    OutputFolder,
    app,
    command,
    named_models,
    replicate,
    show_results,
)
from talkbits.execution.options import RunOptions
from talkbits.formats.options import ReadOptions
from talkbits.models.options import NgramSettings, SampleSettings, SemanticSettings
from talkbits.settings import join_options
from talkbits.studies.analysis_settings import AnalysisSettings
from talkbits.studies.anomaly_settings import AnomalySettings
from talkbits.studies.duration_settings import DurationSettings


@command(app, "demo")
def demo(*, output: OutputFolder = Path("talkbits-demo"), run: RunOptions) -> None:
    """Analyze the synthetic dialogues that come with talkbits."""
    from talkbits.commands.demo import demo

    show_results(demo(output), output)


@command(app, "analyze")
def analyze(
    corpus: Corpus,
    *,
    output: OutputFolder,
    background: Background = None,
    models: Models = None,
    context: ModelContext = "sentence",
    audio: Audio = None,
    general: AnalysisSettings,
    duration: DurationSettings,
    anomaly: AnomalySettings,
    ngram: NgramSettings,
    semantic: SemanticSettings,
    sampling: SampleSettings,
    reading: ReadOptions,
    run: RunOptions,
) -> None:
    """Study predictability, duration and prosody, and write a report."""
    from talkbits.commands.analyze import analyze

    options = join_options(general, duration, anomaly, ngram, semantic, sampling, reading)
    named = named_models(models)
    show_results(
        analyze(corpus, output, background=background, models=named, context=context, audio=audio, **options),
        output,
    )


@command(replicate, "sayeed")
def sayeed(
    corpus: Corpus,
    *,
    output: OutputFolder,
    background: Background = None,
    models: Models = None,
    expected_duration: Annotated[
        str, typer.Option(help="flite, regression, or a column such as MARY's.")
    ] = "flite",
    semantic: SemanticSettings,
    sampling: SampleSettings,
    reading: ReadOptions,
    run: RunOptions,
) -> None:
    """Sayeed, Fischer and Demberg (2015): semantic surprisal and word duration."""
    from talkbits.commands.replicate_sayeed import replicate_sayeed

    options = join_options(semantic, sampling, reading) | {"expected_duration": expected_duration}
    show_results(
        replicate_sayeed(corpus, output, background=background, models=named_models(models), **options),
        output,
    )
