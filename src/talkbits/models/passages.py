"""Recognising training text again, however it has been cut into files and sentences."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from talkbits.compiled import compiled
from talkbits.models.vocabulary import END, Ids, Vocabulary
from talkbits.words import is_lexical

Hashes = NDArray[np.uint64]

# Saved models depend on these three.
_PASSAGE_WORDS = 24
_ONE_IN = np.uint64(16)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
# A transcript that lists turns in order of time keeps only a part of each speaker's passages.
_SEEN_SHARE = 0.15
_FEWEST_MATCHES = 3


def sketch(ids: Ids) -> Hashes:
    """Sorted hashes of a sample of the text's passages. The sample is chosen by content."""
    return np.sort(_sampled_passages(ids))


def recordings_in_sketch(words: pl.DataFrame, vocabulary: Vocabulary, known: Hashes) -> list[str]:
    """The recordings of which a good share of passages is in the sketch."""
    seen = []
    for (recording,), own in (
        words.select("recording", "token", "kind").filter(is_lexical).group_by("recording")
    ):
        hashes = np.unique(_sampled_passages(vocabulary.encode(own["token"])))
        matches = np.count_nonzero(np.searchsorted(known, hashes, "right") > np.searchsorted(known, hashes))
        if matches >= max(_FEWEST_MATCHES, _SEEN_SHARE * len(hashes)):
            seen.append(str(recording))
    return seen


@compiled
def _sampled_passages(ids: Ids) -> Hashes:
    """A rolling hash over known words, across sentence ends."""
    found = np.empty(len(ids) // 8 + _PASSAGE_WORDS, np.uint64)
    window, oldest_weight = np.zeros(_PASSAGE_WORDS, np.uint64), np.uint64(1)
    for _ in range(_PASSAGE_WORDS):
        oldest_weight *= _MIXER
    digest, words, used = np.uint64(0), 0, 0
    for word in ids:
        if word > END:
            digest = (digest + np.uint64(word) - window[words % _PASSAGE_WORDS] * oldest_weight) * _MIXER
            window[words % _PASSAGE_WORDS] = word
            words += 1
            if words >= _PASSAGE_WORDS and (digest >> np.uint64(40)) % _ONE_IN == 0 and used < len(found):
                found[used] = digest
                used += 1
    return found[:used]
