"""Training a prosody model on files or a table."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from talkbits.errors import TalkbitsError, TooFewDataError
from talkbits.execution.workers import single_threaded_algebra
from talkbits.features.acoustic_settings import AcousticSettings
from talkbits.features.audio_files import Audio, find_audio
from talkbits.features.prosodic_context import prosodic_context
from talkbits.files import PathLike
from talkbits.formats.options import ReadOptions
from talkbits.formats.reading import read_corpus
from talkbits.models.prosody.events import Events, KnownWords, Rows
from talkbits.models.prosody.learning import fit_learned
from talkbits.models.prosody.mixture import utterance_trigram
from talkbits.models.prosody.model import ProsodyModel
from talkbits.models.prosody.settings import ProsodySettings
from talkbits.models.prosody.ward import WardBooster
from talkbits.models.scoring import score_options
from talkbits.models.seen import fingerprints
from talkbits.progress import step
from talkbits.settings import split_options
from talkbits.words import is_timed


def train_prosody(
    corpus: Any, *, audio: PathLike | Iterable[PathLike] | None = None, **options: Any
) -> ProsodyModel:
    """A model of words given the prosody before them, from a timed data frame or paths.

    Audio is used if it lies beside the transcripts or under `audio`. `options` are those of
    `talkbits train prosody`, such as `method="ward"` or `vocabulary_size=5000`.
    """
    settings, acoustic, reading = split_options(options, ProsodySettings, AcousticSettings, ReadOptions)
    words = read_corpus(corpus, reading).words
    return prosody_model_of(words, audio_for(corpus, words, audio), settings, acoustic)


def audio_for(corpus: Any, words: pl.DataFrame, audio: PathLike | Iterable[PathLike] | None) -> Audio:
    """The audio of a corpus that a prosody model is to learn from, which must have word times."""
    if not is_timed(words):
        raise TalkbitsError(
            "The corpus has no word times, and a prosody model needs them. Give it aligned transcripts, "
            "or a table with the columns start and end."
        )
    return find_audio(words, score_options(corpus, "sentence", audio).audio, required=bool(audio))


def prosody_model_of(
    words: pl.DataFrame, audio: Audio, settings: ProsodySettings, acoustic: AcousticSettings
) -> ProsodyModel:
    context = prosodic_context(words, audio, pause=settings.utterance_pause, acoustic=acoustic)
    with step("Training the prosody model"), single_threaded_algebra():
        model = fit_on_rows(words, context, np.arange(words.height), settings, acoustic)
    return replace(model, seen=frozenset(fingerprints(words).values()))


def fit_on_rows(
    words: pl.DataFrame,
    context: pl.DataFrame,
    rows: Rows,
    settings: ProsodySettings,
    acoustic: AcousticSettings,
) -> ProsodyModel:
    """A model of some rows of a table, whose `prosodic_context` was measured with these settings."""
    known = KnownWords.of(words, rows, settings.vocabulary_size)
    return fit_on_events(words, known, Events.of(words, context, known), rows, settings, acoustic)


def fit_on_events(
    words: pl.DataFrame,
    known: KnownWords,
    events: Events,
    rows: Rows,
    settings: ProsodySettings,
    acoustic: AcousticSettings,
) -> ProsodyModel:
    """As `fit_on_rows`, for a caller who has altered the events, such as by shuffling their prosody."""
    timed = rows[events.is_timed[rows]]
    if not len(timed):
        raise TooFewDataError("No training word of the prosody model has a time.")
    booster = (
        WardBooster.fit(events, timed, len(known.vocabulary), settings)
        if settings.method == "ward"
        else fit_learned(words, events, rows, known.vocabulary, settings)
    )
    trigram = utterance_trigram(known.vocabulary, events, rows)
    return ProsodyModel(trigram, known.mean_duration, booster, settings, acoustic)
