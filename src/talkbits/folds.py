"""The one way to hold data out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from talkbits.errors import TalkbitsError, TooFewDataError
from talkbits.repeats import find_repeats
from talkbits.words import starts_stream

Scheme = Literal["speakers", "recordings", "segments", "blocks", "texts"]
Mask = NDArray[np.bool_]

_FEWEST_GROUPS = 5
# A group with more of the corpus than this would leave its fold too little to train on.
_LARGEST_GROUP_SHARE = 0.5
_DESCRIPTIONS: dict[Scheme, str] = {
    "speakers": "{count} folds of whole recordings; recordings that share a speaker share a fold.",
    "recordings": "{count} folds of whole recordings. Too many recordings are linked by shared speakers to "
    "keep those together, so a model may have seen a speaker's other recordings.",
    "segments": "{count} consecutive segments of whole recordings; a speaker may be in more than one.",
    "blocks": "The corpus has too few recordings to hold whole ones out, so each was cut into {count} "
    "contiguous blocks. A model has seen other parts of the recording that it scores, which flatters it.",
    "texts": "The speakers share much of their text, so the {count} folds are stretches of text, with all "
    "readings of a sentence together. A model has seen other parts of the recording that it scores.",
}
_ALSO_BY_TEXT = (
    " The speakers share much of their text, so a model also saw no reading of a sentence that it scores."
)
# Free conversation has under 6%.
_SCRIPTED_SHARE = 0.2
_TEXT_FOLDS = 5


@dataclass(frozen=True)
class Script:
    """For a corpus whose speakers share their text: each row's text, its reader, and the text's fold."""

    text: NDArray[np.int64]
    reader: NDArray[np.int64]
    fold: NDArray[np.int64]

    def one_reading(self, rows: Mask) -> Mask:
        """Of `rows`, each text's first reader's. Counts would otherwise grow with the number of readers."""
        first = np.full(int(self.text.max()) + 1, len(self.reader))
        np.minimum.at(first, self.text[rows], self.reader[rows])
        return rows & (self.reader == first[self.text])  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Folds:
    """The fold of each row of a word table. No sentence is split."""

    of_row: NDArray[np.int64]
    scheme: Scheme
    script: Script | None = None

    @property
    def count(self) -> int:
        return int(self.of_row.max()) + 1

    @property
    def description(self) -> str:
        return _DESCRIPTIONS[self.scheme].format(count=self.count) + _ALSO_BY_TEXT * self._is_crossed

    @property
    def _is_crossed(self) -> bool:
        return self.script is not None and self.scheme != "texts"

    @property
    def parts(self) -> list[tuple[int, int | None]]:
        """What `split` takes, once for each language model: a fold, and where text is shared a fold of text."""
        if not (self.script and self._is_crossed):
            return [(fold, None) for fold in range(self.count)]
        return sorted(pl.DataFrame([self.of_row, self.script.fold]).unique().rows())

    def split(self, part: tuple[int, int | None]) -> tuple[Mask, Mask]:
        """The rows to train a language model on, and those that it scores."""
        in_fold = self.of_row == part[0]
        if self.script is None:
            return ~in_fold, in_fold
        in_text = in_fold if part[1] is None else self.script.fold == part[1]
        return self.script.one_reading(~in_fold & ~in_text), in_fold & in_text

    def merged(self, count: int) -> "Folds":
        """At most `count` plain folds, for a costly model. Shared text is held out in preference to speakers."""
        if self.script:
            return Folds(self.script.fold % count, "texts")
        return Folds(self.of_row % count, self.scheme)

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[NDArray[np.bool_]]:
        """For each fold, a mask of the rows that it holds out."""
        return (self.of_row == fold for fold in range(self.count))


def make_folds(words: pl.DataFrame, count: int = 10, *, consecutive: bool = False) -> Folds:
    """Split a word table into at most `count` folds of about equal size. Nothing is random.

    With `consecutive`, a fold is a run of recordings in order of their names, whoever speaks in them.
    """
    if count < 2:
        raise TalkbitsError(f"Holding data out takes at least 2 folds, not {count}.")
    if words["sentence"].n_unique() < 2:
        raise TooFewDataError("The corpus has fewer than two sentences, so nothing can be held out.")
    text, share = find_repeats(words)
    is_scripted = share >= _SCRIPTED_SHARE
    recording, speaker = (_codes(words[name]) for name in ("recording", "speaker"))
    twin = _first_with_same_words(words)[recording]
    candidates: dict[Scheme, NDArray[np.int64]] = {
        "speakers": _linked(twin, speaker),
        "recordings": _codes(pl.Series(twin)),
    }
    if consecutive:
        candidates = {"segments": candidates["recordings"]}
    for scheme, group in candidates.items():
        sizes = np.bincount(group)
        if len(sizes) >= min(count, _FEWEST_GROUPS) and sizes.max() <= _LARGEST_GROUP_SHARE * len(group) + 1:
            runs = _codes(pl.Series((np.cumsum(sizes) - sizes / 2) * count // len(group)))
            of_row = (runs if consecutive else balanced_folds(sizes, count))[group]
            return Folds(of_row, scheme, _script(words, text, _TEXT_FOLDS) if is_scripted else None)
    if is_scripted:
        script = _script(words, text, count)
        return Folds(script.fold, "texts", script)
    return Folds(_blocks(words, count), "blocks")


def _script(words: pl.DataFrame, text: NDArray[np.int64], count: int) -> Script:
    """Cut the distinct texts, in the order in which they were first said, into `count` runs."""
    text = _codes(pl.Series(text))
    if not text.any():
        raise TooFewDataError("All speakers say the same sentence, so nothing can be held out.")
    reader = words.select(starts_stream.cum_sum().cast(pl.Int64)).to_series().to_numpy() - 1
    return Script(text, reader, _codes(pl.Series(text * count // (text.max() + 1))))


def _codes(values: pl.Series) -> NDArray[np.int64]:
    return (values.rank("dense").cast(pl.Int64) - 1).to_numpy()


def _first_with_same_words(words: pl.DataFrame) -> NDArray[np.int64]:
    """By recording, the first one with the same words: a copy must not train the model that scores it."""
    bags = words.group_by("recording").agg(bag=pl.col("token").hash().sum()).sort("recording")
    return (
        bags.with_row_index().select(pl.col("index").min().over("bag").cast(pl.Int64)).to_series().to_numpy()
    )


def _linked(recording: NDArray[np.int64], speaker: NDArray[np.int64]) -> NDArray[np.int64]:
    first_speaker = int(recording.max()) + 1
    nodes = first_speaker + int(speaker.max()) + 1
    edges = coo_array((np.ones(len(speaker)), (recording, first_speaker + speaker)), shape=(nodes, nodes))
    return _codes(pl.Series(connected_components(edges, directed=False)[1][recording]))


def balanced_folds(sizes: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    """Deal groups, largest first, each to the fold that is smallest so far."""
    loads = np.zeros(min(count, len(sizes)), np.int64)
    fold_of_group = np.empty(len(sizes), np.int64)
    for group in np.argsort(-sizes, kind="stable"):
        fold_of_group[group] = loads.argmin()
        loads[fold_of_group[group]] += sizes[group]
    return fold_of_group


def _blocks(words: pl.DataFrame, count: int) -> NDArray[np.int64]:
    """Cut each recording along its time line, so that a block holds all speakers of one stretch."""
    sentences = (
        words.group_by("sentence", maintain_order=True)
        .agg(pl.col("recording").first(), pl.col("start").min(), size=pl.len().cast(pl.Int64))
        .with_columns(pl.col("start").forward_fill().over("recording"))
        .sort("recording", "start", maintain_order=True)
    )
    size = pl.col("size")
    middle = size.cum_sum() - size / 2
    block = sentences.select((middle / size.sum() * count).floor().over("recording")).to_series()
    if block.n_unique() < 2:
        block = sentences.select((middle / size.sum() * count).floor()).to_series()
    return words["sentence"].replace_strict(sentences["sentence"], pl.Series(_codes(block))).to_numpy()
