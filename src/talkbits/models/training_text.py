"""From files or a table to the sequences that lexical models are trained on."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.files import as_paths
from talkbits.formats.options import ReadOptions
from talkbits.formats.reading import read_corpus
from talkbits.formats.sources import Source
from talkbits.formats.training_sources import training_sources
from talkbits.models.options import SampleSettings
from talkbits.models.seen import fingerprints
from talkbits.models.sequences import Sequences
from talkbits.models.tokenizing import tokenize
from talkbits.tables import is_frame
from talkbits.words import is_lexical


@dataclass(frozen=True)
class TrainingText:
    sequences: Sequences
    """Restricted to the vocabulary."""
    content_words: pl.Series
    seen: frozenset[str]


@dataclass(frozen=True)
class TrainingInput:
    text: list[Source]
    transcripts: Any
    """Paths or a data frame, or None."""
    files: list[Path]
    reading: ReadOptions

    def read(self, sample: SampleSettings, min_count: int) -> TrainingText:
        parts = [tokenize(self.text, self.reading, sample)] if self.text else []
        seen: frozenset[str] = frozenset()
        if self.transcripts is not None:
            words = read_corpus(self.transcripts, self.reading).words
            seen = frozenset(fingerprints(words).values())
            sentence = words["sentence"].rle_id().to_numpy()
            drawn = np.random.default_rng(sample.seed).random(words.height)[sentence] < sample.sample
            words = words.filter(drawn).filter(is_lexical)
            parts.append((Sequences.of(words["token"], words["sentence"]), content_words(words)))
        sequences = Sequences.joined([part for part, _ in parts])
        if len(sequences.ids) >= 2**31:
            raise TalkbitsError(
                "The text is past the limit of 2 billion words. Use a part of it, with --sample."
            )
        content = pl.concat([own for _, own in parts])
        del parts
        return TrainingText(sequences.restricted(min_count), content, seen)


@contextmanager
def training_input(inputs: Any, reading: ReadOptions) -> Iterator[TrainingInput]:
    """Find the files of `inputs`, which are paths or a data frame, without yet reading them."""
    if is_frame(inputs):
        yield TrainingInput([], inputs, [], reading)
        return
    if not (paths := as_paths(inputs)):
        raise TalkbitsError("There is nothing to train on. Give text or transcripts.")
    with ExitStack() as stack:
        found = {path: stack.enter_context(training_sources(path, reading)) for path in paths}
        # A file that is named and also lies in a named folder counts once.
        text = {
            (s.origin.resolve(), s.path == s.origin or s.name): s for own, _ in found.values() for s in own
        }
        transcripts = [path for path, (_, others) in found.items() if others]
        files = dict.fromkeys(source.origin for pair in found.values() for own in pair for source in own)
        yield TrainingInput(list(text.values()), transcripts or None, list(files), reading)


def content_words(words: pl.DataFrame) -> pl.Series:
    """The tokens that are mostly content words in a word table."""
    shares = words.group_by("token").agg(share=(pl.col("kind") == "content").mean())
    return shares.filter(pl.col("share") > 0.5)["token"]
