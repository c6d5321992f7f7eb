"""Scoring every word with a prosody model that was trained without its fold."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from talkbits.errors import TooFewDataError
from talkbits.execution.cache import cached
from talkbits.execution.workers import local_jobs, map_locally, single_threaded_algebra
from talkbits.features.acoustic_settings import AcousticSettings
from talkbits.features.prosodic_context import LENGTHENING
from talkbits.folds import Folds
from talkbits.models.prosody.events import Rows
from talkbits.models.prosody.mixture import Floats
from talkbits.models.prosody.model import LogProbabilities, ProsodyModel, scored_rows
from talkbits.models.prosody.settings import ProsodySettings
from talkbits.models.prosody.training import fit_on_rows
from talkbits.models.storage import read_model_file
from talkbits.progress import track
from talkbits.studies.anomaly_explanations import Candidate
from talkbits.studies.anomaly_gains import feature_effects
from talkbits.tables import table_digest

_MOST_PROBED_WORDS = 40_000
# Each fold in training holds some hundreds of bytes a word, and trains its two networks side by side.
_MOST_FOLDS_AT_ONCE = 2


@dataclass(frozen=True)
class HeldOutScores:
    """Of the scored `rows`, in the table's order."""

    rows: Rows
    logs: LogProbabilities
    lengthening: Floats
    """For every row of the table, from the mean durations of the other folds."""
    probed: Rows
    effects: pl.DataFrame
    """`feature_effects` on the `probed` rows, an even sample of the scored ones."""
    lowest: list[Candidate]
    """The `top` lowest ratios that are below 1, lowest first."""
    features: list[str]


def held_out_scores(
    words: pl.DataFrame, context: pl.DataFrame, folds: Folds, settings: ProsodySettings, top: int
) -> HeldOutScores:
    read = words.select("recording", "speaker", "sentence", "start", "duration", "token", "kind")
    digest = table_digest(read.hstack(context).with_columns(fold=folds.of_row).hash_rows().to_frame())
    score = partial(_score_fold, words, context, folds, settings, top, digest)
    with single_threaded_algebra():
        scoring = map_locally(score, range(folds.count), jobs=min(local_jobs(), _MOST_FOLDS_AT_ONCE))
        parts = list(track(scoring, "Predicting words from prosody", folds.count))
    rows = np.concatenate([part.rows for part in parts])
    if not len(rows):
        raise TooFewDataError("No timed word of one fold is known to the model of the others.")
    order, lengthening = np.argsort(rows), np.empty(words.height)
    logs = LogProbabilities(*np.concatenate([part.logs for part in parts], axis=1)[:, order])
    for held_out, part in zip(folds, parts, strict=True):
        lengthening[held_out] = part.lengthening
    candidates = {candidate.row: candidate for part in parts for candidate in part.lowest}
    return HeldOutScores(
        rows[order],
        logs,
        lengthening,
        np.concatenate([part.probed for part in parts]),
        pl.concat(part.effects for part in parts),
        [candidates[row] for row in rows[order][lowest_ratios(logs.log_ratio, top)]],
        parts[0].features,
    )


def lowest_ratios(log_ratios: Floats, count: int) -> Rows:
    """The places of the lowest, in order; ties go to the earlier word. A ratio of 1 or more is no anomaly."""
    lowest = np.argsort(log_ratios, kind="stable")[:count]
    return lowest[log_ratios[lowest] < 0]


def _score_fold(
    words: pl.DataFrame,
    context: pl.DataFrame,
    folds: Folds,
    settings: ProsodySettings,
    top: int,
    digest: str,
    fold: int,
) -> HeldOutScores:
    is_held_out = folds.of_row == fold
    model = cached(
        "prosody",
        [digest, vars(settings), fold],
        lambda: fit_on_rows(words, context, np.flatnonzero(~is_held_out), settings, AcousticSettings()),
        save=ProsodyModel.save,
        load=lambda path: ProsodyModel.from_stored(read_model_file(path)),
    )
    events = model.events(words, context)
    rows = scored_rows(events)
    batch = model.batch(events, rows := rows[is_held_out[rows]])
    logs = model.log_probabilities(batch)
    probed = np.arange(0, len(rows), words.height // (_MOST_PROBED_WORDS * folds.count) + 1)
    return HeldOutScores(
        rows,
        logs,
        events.prosody[LENGTHENING].to_numpy()[is_held_out],
        rows[probed],
        feature_effects(model, batch.take(probed), logs.log_ratio[probed]),
        [
            Candidate(int(rows[at]), model, batch.take(np.array([at])))
            for at in lowest_ratios(logs.log_ratio, top)
        ],
        model.features,
    )
