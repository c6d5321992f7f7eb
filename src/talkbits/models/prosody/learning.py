"""Fitting the learned model and its control, on the same words in the same order."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from talkbits.errors import TooFewDataError
from talkbits.execution.workers import map_locally
from talkbits.features.prosodic_context import FEATURES
from talkbits.folds import make_folds
from talkbits.models.ngram.trie import walk
from talkbits.models.prosody.booster import MISSING
from talkbits.models.prosody.events import Events, Rows
from talkbits.models.prosody.inputs import WORDING, Ramps, word_classes
from talkbits.models.prosody.learned import LearnedBooster
from talkbits.models.prosody.mixture import PARTS, Batch, Floats, Mixture, Singles, Terms, utterance_trigram
from talkbits.models.prosody.network import Network, dropout_masks
from talkbits.models.prosody.optimiser import Optimiser
from talkbits.models.prosody.settings import ProsodySettings
from talkbits.models.vocabulary import Ids, Vocabulary
from talkbits.words import SCHEMA

_OFFSET_FOLDS = 8
_MOST_CHECKED_WORDS = 8_000
_CHECKS, _PATIENCE = 8, 3
_USUAL_PASSES, _FEWEST_PASSES, _MOST_EXAMPLES = 5, 2, 3_500_000
_LARGEST_BATCH, _FEWEST_BATCHES = 1024, 48
# Shares of each batch that lose some features, and all acoustic ones, so that the network can do without.
_THINNED, _DEAFENED = 0.06, 0.06
# Each network was chosen on the checked words, so a t that is merely significant may still be chance.
_LEAST_TRUST, _CHANCE_T, _SHRINKAGE = 0.03, 3.0, 4.0


def fit_learned(
    words: pl.DataFrame, events: Events, rows: Rows, vocabulary: Vocabulary, settings: ProsodySettings
) -> LearnedBooster:
    """From the given rows. Some are kept aside, to choose where each network stops and how far to trust it."""
    folds = make_folds(words.select(*SCHEMA)[rows], _OFFSET_FOLDS).merged(_OFFSET_FOLDS)
    is_timed = events.is_timed[rows]
    timed, fold_of_timed = rows[is_timed], folds.of_row[is_timed]
    checked = np.flatnonzero(fold_of_timed == fold_of_timed.min())[:_MOST_CHECKED_WORDS]
    trained = np.delete(np.arange(len(timed)), checked)
    if not len(trained):
        raise TooFewDataError("Too few words have times to keep some aside while the prosody model learns.")
    classes = word_classes(vocabulary, np.bincount(events.ids[rows], minlength=len(vocabulary)))
    ramps = Ramps.fit(events, timed)
    mixture, contexts, parts = _held_out_trigrams(events, rows, folds.of_row, vocabulary, classes)
    examples = Batch(
        events.ids[timed], events.earlier[timed], ramps.levels(events, timed), contexts[timed], parts[timed]
    )
    del contexts, parts
    train = partial(_train, examples, trained, examples.take(checked), mixture, ramps, settings)
    (network, logs), (control, control_logs) = map_locally(train, [len(ramps.measures), len(WORDING)])
    return LearnedBooster(ramps, network, control, _trust(logs - control_logs))


def _held_out_trigrams(
    events: Events, rows: Rows, fold_of_row: Rows, vocabulary: Vocabulary, classes: Ids
) -> tuple[Mixture, Ids, Floats]:
    """Each row's context and parts under a trigram that never saw it, as will be so for new words."""
    contexts, parts = np.zeros(len(events.ids), np.int32), np.zeros((len(events.ids), PARTS))
    held_out = [rows[fold_of_row == fold] for fold in range(fold_of_row.max() + 1)]
    by_class = []
    for fold, held in enumerate(held_out):
        trie = utterance_trigram(vocabulary, events, rows[fold_of_row != fold]).trie
        terms, ids = Terms.of(trie), events.ids[held]
        contexts[held] = walk(trie, ids, events.begins[held] | (np.diff(held, prepend=-2) != 1))[1]
        parts[held] = terms.parts(ids, contexts[held], events.earlier[held])
        by_class.append(terms.by_class(classes))
    joined, offsets = Terms.joined(by_class)
    for held, offset in zip(held_out, offsets, strict=True):
        contexts[held] += offset
    return Mixture(joined, classes), contexts, parts


def _train(
    examples: Batch,
    trained: Rows,
    checked: Batch,
    mixture: Mixture,
    ramps: Ramps,
    settings: ProsodySettings,
    measures: int,
) -> tuple[Network, Floats]:
    """The network over the first `measures`, at its best on the `checked` words, and their log probabilities."""
    size = min(_LARGEST_BATCH, len(trained) // _FEWEST_BATCHES + 1)
    passes = settings.passes or min(max(_MOST_EXAMPLES / len(trained), _FEWEST_PASSES), _USUAL_PASSES)
    between_checks = max(round(passes * len(trained) / size / _CHECKS), 1)
    untrained = Network.untrained(mixture.class_of_word, ramps.scales[:measures], settings.seed)
    optimiser, random = Optimiser(untrained, between_checks * _CHECKS), np.random.default_rng(settings.seed)
    batches, hiding = _batches(trained, size, random), _Hiding(ramps.features, random)
    masks = dropout_masks(8 * size, random)
    candidates: list[tuple[Network, Floats]] = []
    best = 0
    while len(candidates) < min(_CHECKS, best + 1 + _PATIENCE):
        for _ in range(between_checks):
            batch = examples.take(next(batches))
            hiding.apply(batch.codes)
            optimiser.step(batch, mixture, masks[random.integers(len(masks) - size) :][:size])
        network = replace(optimiser.average, parameters=optimiser.average.parameters.copy())
        pieces = (checked.take(slice(low, low + 512)) for low in range(0, len(checked.ids), 512))
        logs = [mixture.log_probabilities(np.exp(network.log_weights(piece)), piece) for piece in pieces]
        candidates.append((network, np.concatenate(logs)))
        best = int(np.argmax([scores.sum() for _, scores in candidates]))
    return candidates[best]


def _batches(rows: Rows, size: int, random: np.random.Generator) -> Iterator[Rows]:
    while True:
        shuffled = random.permutation(rows)
        yield from (shuffled[low : low + size] for low in range(0, len(rows) - size + 1, size))


class _Hiding:
    """Marks features as missing in the first rows of a shuffled batch."""

    def __init__(self, feature_of_code: list[str | None], random: np.random.Generator) -> None:
        self.random = random
        self.is_prosody = np.array([name is not None for name in feature_of_code])
        self.is_acoustic = np.array(
            [name is not None and FEATURES[name].needs_audio for name in feature_of_code]
        )
        self.number = np.unique([name or "" for name in feature_of_code], return_inverse=True)[1]

    def apply(self, codes: Singles) -> None:
        thinned, deafened = round(_THINNED * len(codes)), round(_DEAFENED * len(codes))
        # Each row has its own rate, so that every size of subset is met.
        is_hidden = self.random.random((thinned, self.number.max() + 1)) < self.random.random((thinned, 1))
        codes[:thinned][is_hidden[:, self.number] & self.is_prosody] = MISSING
        codes[thinned : thinned + deafened, self.is_acoustic] = MISSING


def _trust(gains: Floats) -> float:
    """Near 1 if the network clearly beat its control on the checked words, and small if that may be chance.

    It never reaches 0, so that words can still be ranked.
    """
    spread = gains.std()
    t = gains.mean() * np.sqrt(len(gains) - 1) / spread if spread else 0
    return float(1 - _SHRINKAGE / t**2) if t > _CHANCE_T else _LEAST_TRUST
