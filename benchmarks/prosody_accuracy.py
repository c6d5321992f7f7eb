"""Falls in perplexity on Switchboard, with real and with shuffled prosody.

    python -m benchmarks.prosody_accuracy SWITCHBOARD

Conversations are taken in order of name. The first 650,000 words train. The models were tuned within the first
750,000, so only what follows those is tested.
"""

import sys
from dataclasses import replace

import numpy as np
import polars as pl

import talkbits
from talkbits.execution.workers import single_threaded_algebra
from talkbits.features.acoustic_settings import AcousticSettings
from talkbits.features.prosodic_context import prosodic_context
from talkbits.models.prosody.events import Events, KnownWords
from talkbits.models.prosody.model import scored_rows
from talkbits.models.prosody.settings import Method, ProsodySettings
from talkbits.models.prosody.training import fit_on_events
from talkbits.studies.anomaly_gains import Estimate

_TRAINING_WORDS, _TUNING_WORDS = 650_000, 750_000


def falls(
    words: pl.DataFrame, is_training: np.ndarray, is_test: np.ndarray, method: Method, *, shuffled: bool
) -> dict[str, Estimate]:
    """The model's fall in perplexity net of its control, and both falls against the trigram."""
    settings, training = ProsodySettings(method), np.flatnonzero(is_training)
    known = KnownWords.of(words, training, settings.vocabulary_size)
    events = Events.of(words, prosodic_context(words), known)
    if shuffled:
        events = replace(events, prosody=events.prosody[np.random.default_rng(0).permutation(words.height)])
    rows = scored_rows(events)
    rows = rows[is_test[rows]]
    with single_threaded_algebra():
        model = fit_on_events(words, known, events, training, settings, AcousticSettings())
        logs = model.log_probabilities(model.batch(events, rows))
    recordings = words["recording"].rle_id().to_numpy()[rows]
    gains = {
        "net": logs.log_ratio,
        "control": logs.control - logs.trigram,
        "gross": logs.model - logs.trigram,
    }
    return {name: Estimate.of_fall(gain, recordings) for name, gain in gains.items()}


def main(corpus: str) -> None:
    words = talkbits.read(corpus)
    so_far = words.with_row_index().select(pl.col("index").max().over("recording") + 1).to_series().to_numpy()
    is_training, is_test = so_far <= _TRAINING_WORDS, so_far > _TUNING_WORDS
    print(f"{is_training.sum():,} training words, {is_test.sum():,} test words")
    for method in ("ward", "learned"):
        for shuffled in (False, True):
            found = falls(words, is_training, is_test, method, shuffled=shuffled)
            figures = (
                f"{name} {fall.value:.2%} ({fall.low:.2%} to {fall.high:.2%})" for name, fall in found.items()
            )
            print(f"{method}{', shuffled' * shuffled}: {'; '.join(figures)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
