"""From text to an n-gram model."""

from talkbits.errors import TooFewDataError
from talkbits.models.ngram.counting import count_ngrams
from talkbits.models.ngram.model import NgramModel
from talkbits.models.ngram.smoothing import kneser_ney
from talkbits.models.sequences import Sequences
from talkbits.models.vocabulary import START, SYMBOLS


def estimate_ngram(text: Sequences, order: int = 3) -> NgramModel:
    """The model of `text` with its vocabulary as it stands, which `Sequences.restricted` chooses."""
    if len(text.vocabulary) == len(SYMBOLS):
        raise TooFewDataError(
            "No word of the training text occurs often enough. Give more, or --min-count 1."
        )
    shape, counts = count_ngrams(text, order)
    word_counts = counts[: len(text.vocabulary)].astype("int64")
    trie, discounts = kneser_ney(shape, counts)
    words = len(text.ids) - 2 * int(word_counts[START])
    return NgramModel(
        text.vocabulary, trie, shape.level_starts, word_counts, {"words": words, "discounts": discounts}
    )
