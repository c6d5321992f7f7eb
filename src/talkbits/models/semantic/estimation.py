"""From text and its n-gram to a semantic model."""

import polars as pl

from talkbits.models.ngram.model import NgramModel
from talkbits.models.options import SemanticSettings
from talkbits.models.semantic.model import SemanticModel
from talkbits.models.semantic.reweighting import store_sums
from talkbits.models.semantic.space import count_space
from talkbits.models.sequences import Sequences


def estimate_semantic(
    text: Sequences, ngram: NgramModel, content_words: pl.Series, settings: SemanticSettings
) -> SemanticModel:
    """`text` is restricted already, and `ngram` was estimated from it."""
    is_content = text.vocabulary.tokens.is_in(content_words.implode()).to_numpy(writable=True)
    smoothing = float(settings.smoothing)
    space = count_space(text, dimensions=settings.dimensions, window=settings.window, smoothing=smoothing)
    return SemanticModel(
        ngram, space, store_sums(ngram.trie, space, is_content, smoothing), is_content, settings
    )
