"""From the words with the lowest ratios to the cases of the anomaly browser."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from talkbits.features.audio_files import Audio
from talkbits.features.excerpts import excerpts
from talkbits.features.prosodic_context import FEATURES
from talkbits.models.prosody.attribution import feature_factors
from talkbits.models.prosody.mixture import Batch
from talkbits.models.prosody.model import ProsodyModel
from talkbits.models.vocabulary import SYMBOLS
from talkbits.studies.anomaly_cases import AnomalyCase, Factor, FavouredWord, NearbyWord, UsualContext
from talkbits.studies.anomaly_contexts import in_words

_SECONDS_BEFORE, _SECONDS_AFTER = 5.0, 2.5
_FAVOURED_WORDS, _USUAL_CONTEXTS, _LEAST_USUAL_Z = 6, 4, 2.0
_RESTS = {
    "ward": "from the normalisation: what this context did to all other words",
    "learned": "the learned model's normalisation is already part of each factor",
}


@dataclass(frozen=True)
class Candidate:
    """A row of the table, with the held-out model that scored it."""

    row: int
    model: ProsodyModel
    word: Batch


def explain(
    words: pl.DataFrame,
    values: pl.DataFrame,
    candidates: Sequence[Candidate],
    counts: pl.DataFrame,
    audio: Audio,
    *,
    clips: bool,
) -> list[AnomalyCase]:
    """`values` holds each row's features, `ratio_prosody` and `surprisal_prosody`; `counts` is `context_counts`."""
    rows = [candidate.row for candidate in candidates]
    if not rows:
        return []
    timed = words.select(
        "recording", "speaker", "word", "start", pl.max_horizontal("end", "start")
    ).with_row_index()
    timed = timed.filter(pl.col("recording").is_in(words["recording"].gather(rows).implode()))
    counts = counts.filter(pl.col("z") >= _LEAST_USUAL_Z).sort("z", descending=True, maintain_order=True)
    cases: list[AnomalyCase] = []
    for candidate, excerpt in zip(candidates, excerpts(words, rows, audio, clips=clips), strict=True):
        word, measured = words.row(candidate.row, named=True), values.row(candidate.row, named=True)
        usual = counts.filter(token=word["token"]).head(_USUAL_CONTEXTS)
        cases.append(
            AnomalyCase(
                rank=len(cases) + 1,
                **{name: word[name] for name in ("recording", "speaker", "position", "word", "start")},
                end=max(word["end"] or 0, word["start"]),
                ratio=measured["ratio_prosody"],
                surprisal=measured["surprisal_prosody"],
                nearby=_nearby(timed, candidate.row, word["recording"], word["start"]),
                factors=_factors(candidate, measured),
                favoured=_favoured(candidate),
                usual=[
                    UsualContext(*row) for row in usual.select("context", "times_as_common", "count").rows()
                ],
                flags=list(excerpt.flags),
                excerpt=excerpt,
            )
        )
    return cases


def _nearby(timed: pl.DataFrame, row: int, recording: str, onset: float) -> list[NearbyWord]:
    near = timed.filter(
        pl.col("recording") == recording,
        pl.col("end") >= onset - _SECONDS_BEFORE,
        pl.col("start") <= onset + _SECONDS_AFTER,
    ).sort("start", "index")
    return [
        NearbyWord(*each)
        for each in near.select("speaker", "word", "start", "end", pl.col("index") == row).rows()
    ]


def _factors(candidate: Candidate, measured: dict[str, float | None]) -> list[Factor]:
    method = candidate.model.settings.method
    factors, rest = feature_factors(candidate.model, candidate.word)

    def described(name: str) -> str:
        if method == "ward" and FEATURES[name].is_local and measured["place_in_utterance"] == 0:
            return "not used for the first word of an utterance"
        return in_words(name, measured[FEATURES[name].column])

    named = [Factor(FEATURES[name].label, described(name), factor) for name, factor in factors.items()]
    return [*named, Factor("normalisation", _RESTS[method], rest)]


def _favoured(candidate: Candidate) -> list[FavouredWord]:
    """Those that gained the most probability, since a rare word's large ratio takes little from others."""
    gain = pl.col("probability") * (1 - 1 / pl.col("ratio"))
    words = candidate.model.distribution_of(candidate.word)
    words = words.filter(pl.col("ratio") > 1, ~pl.col("token").is_in(SYMBOLS))
    best = words.sort(gain, descending=True, maintain_order=True).head(_FAVOURED_WORDS)
    return [FavouredWord(*row) for row in best.select("token", "ratio", "probability").rows()]
