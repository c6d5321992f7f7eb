"""The experiment of Ward, Vega and Novick, with their sizes, features and weights."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from talkbits.errors import TooFewDataError
from talkbits.features.acoustic_settings import AcousticSettings
from talkbits.features.audio_files import Audio
from talkbits.features.prosodic_context import FEATURES, LENGTHENING, prosodic_context
from talkbits.folds import Folds, make_folds
from talkbits.models.prosody.events import Rows
from talkbits.models.prosody.mixture import Batch
from talkbits.models.prosody.model import ProsodyModel, scored_rows
from talkbits.models.prosody.settings import ProsodySettings
from talkbits.models.prosody.training import fit_on_rows
from talkbits.progress import step
from talkbits.studies.anomalies import anomaly_columns, clusters_of
from talkbits.studies.anomaly_cases import AnomalyCase
from talkbits.studies.anomaly_contexts import context_counts
from talkbits.studies.anomaly_explanations import Candidate, explain
from talkbits.studies.anomaly_gains import Clusters, Estimate
from talkbits.studies.anomaly_scores import lowest_ratios

TRAINING_WORDS, TEST_WORDS, ANOMALIES = 650_000, 29_966, 60
SETTINGS = ProsodySettings("ward")
_FEWEST_FOLDS = 10


@dataclass(frozen=True, repr=False)
class WardReplication:
    columns: pl.DataFrame
    """`ward_columns`. `part` is training, test or spare; the training words have no scores."""
    folds: Folds
    features: list[str]
    perplexities: dict[str, float]
    fall: Estimate
    """In the test words' perplexity, against the trigram."""
    spare_fall: Estimate | None
    """The same on the words that are neither training nor test words."""
    share_improved: Estimate
    alone: dict[str, Estimate]
    """By label, the fall that each feature gives without the others."""
    cases: list[AnomalyCase]
    """The anomalies among the test words."""


def ward_columns(has_audio: bool) -> list[str]:
    return ["part", *anomaly_columns(has_audio)]


def replicate_on(words: pl.DataFrame, audio: Audio, *, clips: bool) -> WardReplication:
    """Train and test once, on a timed word table."""
    fold_count = max(round(words.height / TEST_WORDS), _FEWEST_FOLDS)
    folds = make_folds(words, fold_count).merged(fold_count)
    clusters = clusters_of(words, folds)
    part = _parts(folds, clusters)
    context = prosodic_context(words, audio)
    with step("Training and testing the paper's model"):
        training = np.flatnonzero(part == "training")
        model = fit_on_rows(words, context, training, SETTINGS, AcousticSettings())
        events = model.events(words, context)
        known = scored_rows(events)
        batch = model.batch(events, rows := known[(part != "training").to_numpy()[known]])
        logs = model.log_probabilities(batch)
    is_test, ratios = (part == "test").to_numpy()[rows], logs.log_ratio
    if not len(test := np.flatnonzero(is_test)):
        raise TooFewDataError("The model knows no timed word of the test set. Give a larger corpus.")
    # Whole recordings give only about the paper's size, which should still have the paper's 60.
    count = min(ANOMALIES, round(1.1 * ANOMALIES * int((part == "test").sum()) / TEST_WORDS) + 1)
    lowest = test[lowest_ratios(ratios[test], count)]
    values = context.hstack(logs.columns(rows, words.height).rename(lambda name: name.format("prosody")))
    values = values.with_columns(
        part,
        events.prosody[LENGTHENING],
        anomaly=pl.repeat(None, words.height, dtype=pl.Boolean, eager=True).scatter(
            rows[test], np.isin(test, lowest)
        ),
    )
    counts = context_counts(words["token"].gather(training), values[training], model.features)
    candidates = [Candidate(int(rows[at]), model, batch.take(np.array([at]))) for at in lowest]
    tested = clusters[rows[test]]
    return WardReplication(
        columns=values.select(ward_columns(bool(audio))),
        folds=folds,
        features=model.features,
        perplexities={
            "trigram": float(np.exp(-logs.trigram[test].mean())),
            "prosody": float(np.exp(-logs.model[test].mean())),
        },
        fall=Estimate.of_fall(ratios[test], tested),
        spare_fall=None if is_test.all() else Estimate.of_fall(ratios[~is_test], clusters[rows[~is_test]]),
        share_improved=Estimate.of_ratio((ratios[test] > 0).astype(np.float64), np.ones(len(test)), tested),
        alone=_each_alone(model, batch.take(test), tested),
        cases=explain(words, values, candidates, counts, audio, clips=clips),
    )


def _parts(folds: Folds, recordings: Clusters) -> pl.Series:
    """The first fold is the test set. Whole recordings of the next ones make up the training set."""
    unit: Rows = np.unique(folds.of_row * (recordings.max() + 1) + recordings, return_inverse=True)[1]
    is_test = folds.of_row == 0
    sizes = np.bincount(unit, ~is_test)
    is_training = (np.cumsum(sizes) - sizes / 2 <= TRAINING_WORDS)[unit]
    return pl.Series("part", ["spare", "training", "test"]).gather(np.where(is_test, 2, is_training))


def _each_alone(model: ProsodyModel, batch: Batch, clusters: Clusters) -> dict[str, Estimate]:
    falls = {}
    for name in model.features:
        alone = model.booster.hiding(batch, set(model.features) - {name})
        falls[FEATURES[name].label] = Estimate.of_fall(model.log_probabilities(alone).log_ratio, clusters)
    return falls
