"""Training a semantic model on files or a table."""

from typing import Any

from talkbits.formats.options import ReadOptions
from talkbits.models.ngram.training import ngram_model_of
from talkbits.models.options import NgramSettings, SampleSettings, SemanticSettings
from talkbits.models.semantic.estimation import estimate_semantic
from talkbits.models.semantic.model import SemanticModel
from talkbits.models.training_text import TrainingText, training_input
from talkbits.progress import step
from talkbits.settings import split_options


def train_semantic(inputs: Any, **options: Any) -> SemanticModel:
    """The model of Sayeed, Fischer and Demberg (2015), with its own n-gram.

    `options` are `composition`, `dimensions`, `window` and `smoothing`, and those of `train_ngram`.
    """
    ngram, semantic, sample, reading = split_options(
        options, NgramSettings, SemanticSettings, SampleSettings, ReadOptions
    )
    with training_input(inputs, reading) as source:
        return semantic_model_of(source.read(sample, ngram.min_count), ngram, semantic)


def semantic_model_of(text: TrainingText, ngram: NgramSettings, semantic: SemanticSettings) -> SemanticModel:
    model = ngram_model_of(text, ngram)
    with step("Counting word vectors"):
        return estimate_semantic(text.sequences, model, text.content_words, semantic)
