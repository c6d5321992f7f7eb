"""Training an n-gram on files or a table."""

from dataclasses import replace
from typing import Any

from talkbits.formats.options import ReadOptions
from talkbits.models.ngram.estimation import estimate_ngram
from talkbits.models.ngram.model import NgramModel
from talkbits.models.options import NgramSettings, SampleSettings
from talkbits.models.passages import sketch
from talkbits.models.training_text import TrainingText, training_input
from talkbits.progress import step
from talkbits.settings import split_options


def train_ngram(inputs: Any, **options: Any) -> NgramModel:
    """An interpolated modified Kneser-Ney model of a data frame, or of text or transcripts at these paths.

    `options` are `order` (3), `min_count` (2), `sample` and `seed`, and those of `read`.
    """
    settings, sample, reading = split_options(options, NgramSettings, SampleSettings, ReadOptions)
    with training_input(inputs, reading) as source:
        return ngram_model_of(source.read(sample, settings.min_count), settings)


def ngram_model_of(text: TrainingText, settings: NgramSettings) -> NgramModel:
    with step("Estimating the n-gram"):
        model = estimate_ngram(text.sequences, settings.order)
    return replace(
        model,
        seen=text.seen,
        passages=sketch(text.sequences.ids),
        training=model.training | {"min_count": settings.min_count},
    )
