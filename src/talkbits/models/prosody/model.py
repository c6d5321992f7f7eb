"""The prosody model: a trigram, and a way to reweight it by the prosody before each word."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.features.acoustic import Scales
from talkbits.features.acoustic_settings import AcousticSettings
from talkbits.features.audio_files import Audio, find_audio
from talkbits.features.prosodic_context import FEATURES, prosodic_context
from talkbits.models.base import ScoreOptions, TrainedModel
from talkbits.models.ngram.model import NgramModel
from talkbits.models.ngram.trie import walk
from talkbits.models.prosody.booster import Booster
from talkbits.models.prosody.events import Events, KnownWords, Rows
from talkbits.models.prosody.learned import LearnedBooster
from talkbits.models.prosody.mixture import TRIGRAM_GATES, Batch, Floats, Mixture, Terms
from talkbits.models.prosody.settings import ProsodySettings
from talkbits.models.prosody.ward import WardBooster
from talkbits.models.storage import Stored
from talkbits.models.vocabulary import END, START, UNKNOWN
from talkbits.progress import note

_BOOSTERS: dict[str, type[Booster]] = {"ward": WardBooster, "learned": LearnedBooster}
# Weights are made for a few words at a time, so that they stay in the processor's cache.
_WEIGHTS_AT_ONCE = 100_000


class LogProbabilities(NamedTuple):
    """Natural logarithms, given that a word starts. For `ward`, the control is the trigram."""

    model: Floats
    control: Floats
    trigram: Floats

    @property
    def log_ratio(self) -> Floats:
        """Rounded, so that a word that nothing boosts has a ratio of exactly 1."""
        return (self.model - self.control).round(12)

    def columns(self, rows: Rows, height: int) -> pl.DataFrame:
        """The model's columns for a table, of which these are the `rows`."""
        values = np.full((2, height), np.nan)
        values[:, rows] = -self.model / np.log(2), np.exp(self.log_ratio)
        return pl.DataFrame(dict(zip(ProsodyModel.columns, values, strict=True)), nan_to_null=True)


@dataclass(eq=False, repr=False)
class ProsodyModel(TrainedModel):
    """Predicts which word starts at a moment, given that one does. It keeps fillers and fragments."""

    kind = "prosody"
    columns = ("surprisal_{}", "ratio_{}")

    ngram: NgramModel
    mean_duration: Floats
    booster: Booster
    settings: ProsodySettings
    acoustic: AcousticSettings
    seen: frozenset[str] = frozenset()

    @property
    def features(self) -> list[str]:
        """Names in `FEATURES`."""
        return [name for name in FEATURES if name in self.booster.feature_of_code]

    @property
    def uses_audio(self) -> bool:
        return any(FEATURES[name].needs_audio for name in self.features)

    @cached_property
    def terms(self) -> Terms:
        return Terms.of(self.ngram.trie)

    @cached_property
    def mixture(self) -> Mixture:
        return Mixture(self.terms.by_class(self.booster.class_of_word), self.booster.class_of_word)

    @cached_property
    def _unboosted(self) -> Mixture:
        one_class = np.zeros_like(self.booster.class_of_word)
        return Mixture(self.terms.by_class(one_class), one_class)

    def score_rows(self, words: pl.DataFrame, options: ScoreOptions) -> pl.DataFrame:
        audio = find_audio(words, options.audio) if self.uses_audio else {}
        if self.uses_audio and not audio:
            note(
                "The prosody model was trained with audio, but none was found, so it uses timing alone. "
                "Put the audio beside the transcripts, or give --audio DIR."
            )
        events = self.events(words, self.context(words, audio))
        rows = scored_rows(events)
        return self.log_probabilities(self.batch(events, rows)).columns(rows, words.height)

    def remarks(self, words: pl.DataFrame, scores: pl.DataFrame) -> dict[str, int]:
        return {"words have no start time, and so no score": words["start"].null_count()}

    def distribution(
        self, words: pl.DataFrame, row: int, *, audio: Audio | None = None, scales: Scales | None = None
    ) -> pl.DataFrame:
        """Each `token`'s `probability` at the onset of a table's `row`, and its `ratio` to the control's.

        `audio` is from `find_audio`, and `scales` from `speaker_scales`. `<unk>` stands for all unknown words.
        """
        if not 0 <= row < words.height or words["start"][row] is None:
            raise TalkbitsError(f"The table has no row {row} with a start time.")
        events = self.events(words, self.context(words, audio, scales))
        return self.distribution_of(self.batch(events, np.array([row])))

    def context(self, words: pl.DataFrame, audio: Audio | None, scales: Scales | None = None) -> pl.DataFrame:
        """The table's `prosodic_context`, measured as it was in training."""
        pause = self.settings.utterance_pause
        return prosodic_context(words, audio, pause=pause, acoustic=self.acoustic, scales=scales)

    def events(self, words: pl.DataFrame, context: pl.DataFrame) -> Events:
        return Events.of(words, context, KnownWords(self.ngram.vocabulary, self.mean_duration))

    def batch(self, events: Events, rows: Rows) -> Batch:
        ids, earlier = events.ids[rows], events.earlier[rows]
        contexts = walk(self.ngram.trie, events.ids, events.begins)[1][rows]
        parts = self.terms.parts(ids, contexts, earlier)
        return Batch(ids, earlier, self.booster.encode(events, rows), contexts, parts)

    def log_probabilities(self, batch: Batch) -> LogProbabilities:
        trigram = self._unboosted.log_probabilities(_unit_weights(len(batch.ids)), batch)
        logs = LogProbabilities(np.empty_like(trigram), trigram.copy(), trigram)
        size = _WEIGHTS_AT_ONCE // (int(self.booster.class_of_word.max()) + 100) + 8
        for low in range(0, len(trigram), size):
            piece = batch.take(span := slice(low, low + size))
            for weights, target in zip(self.booster.weights(piece), logs, strict=False):
                if weights is not None:
                    target[span] = self.mixture.log_probabilities(weights, piece)
        return logs

    def distribution_of(self, word: Batch) -> pl.DataFrame:
        """As `distribution`, for a batch of one word."""
        ids = np.delete(np.arange(len(self.ngram.vocabulary), dtype=np.int32), [START, END])
        repeated = word.take(np.zeros(len(ids), np.intp))
        everyone = repeated._replace(
            ids=ids, parts=self.terms.parts(ids, repeated.contexts, repeated.earlier)
        )

        def probabilities(mixture: Mixture, weights: Floats) -> Floats:
            masses = mixture.masses(np.broadcast_to(weights, (len(ids), weights.shape[1])), everyone)
            return masses / mixture.totals(weights, word)

        weights, control = self.booster.weights(word)
        probability = probabilities(self.mixture, weights)
        without = (self._unboosted, _unit_weights(1)) if control is None else (self.mixture, control)
        return pl.DataFrame(
            {
                "token": self.ngram.vocabulary.tokens.gather(ids),
                "probability": probability,
                "ratio": probability / probabilities(*without),
            }
        )

    def describe(self) -> dict[str, Any]:
        learned = {"trust": self.booster.trust} if isinstance(self.booster, LearnedBooster) else {}
        return {
            "kind": self.kind,
            "words": self.ngram.training["words"],
            "vocabulary": len(self.ngram.vocabulary.words),
            "features": self.features,
            **vars(self.settings),
            **(vars(self.acoustic) if self.uses_audio else {}),
            **learned,
        }

    def to_stored(self) -> Stored:
        settings = {
            "prosody": vars(self.settings),
            "acoustic": vars(self.acoustic),
            "seen": sorted(self.seen),
        }
        stored = Stored(self.kind, settings, {"mean_duration": self.mean_duration})
        return stored.holding("ngram", self.ngram.to_stored()).holding("booster", self.booster.to_stored())

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        booster = stored.part("booster")
        return cls(
            NgramModel.from_stored(stored.part("ngram")),
            stored.arrays["mean_duration"],
            _BOOSTERS[booster.kind].from_stored(booster),
            ProsodySettings(**stored.settings["prosody"]),
            AcousticSettings(**stored.settings["acoustic"]),
            frozenset(stored.settings["seen"]),
        )


def scored_rows(events: Events) -> Rows:
    """The rows that get a score, and count in perplexities: known words with a start time."""
    return np.flatnonzero(events.is_timed & (events.ids != UNKNOWN))


def _unit_weights(rows: int) -> Floats:
    return np.tile(np.append(1.0, TRIGRAM_GATES), (rows, 1))
