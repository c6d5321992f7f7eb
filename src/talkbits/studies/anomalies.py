"""The anomaly study: how well prosody predicts held-out words, and the words that it predicts worst."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from talkbits.errors import TooFewDataError
from talkbits.features.acoustic import OWN_FEATURES
from talkbits.features.audio_files import Audio
from talkbits.features.prosodic_context import LENGTHENING, WARD_FEATURES, prosodic_context
from talkbits.folds import Folds
from talkbits.studies.anomaly_cases import AnomalyCase
from talkbits.studies.anomaly_contexts import context_counts, typical_words
from talkbits.studies.anomaly_course import dense_stretches, rate_by_part, trend
from talkbits.studies.anomaly_explanations import explain
from talkbits.studies.anomaly_gains import ALL_ACOUSTIC, Clusters, Estimate, falls_table
from talkbits.studies.anomaly_scores import HeldOutScores, held_out_scores, lowest_ratios
from talkbits.studies.anomaly_settings import AnomalySettings
from talkbits.tables import table_digest
from talkbits.wording import SIGNIFICANCE, counted, number, p_value, percent

FEWEST_RECORDINGS = 5
_FEWEST_WORDS = 200
# Leaning a little towards a second network gains about 0.1% even if its features are shuffled.
_LEAST_CLEAR_FALL = 0.003


@dataclass(frozen=True, repr=False)
class AnomalyStudy:
    """All figures are held out, and count the known words that have a start time."""

    settings: AnomalySettings
    folds: Folds
    corpus_id: str
    recordings: int
    with_audio: int
    columns: pl.DataFrame
    """`anomaly_columns`, a row for each word."""
    perplexities: dict[str, float]
    fall: Estimate
    """In perplexity: against the control for `learned`, and against the trigram for `ward`."""
    control_fall: Estimate | None
    """Of the control against the trigram."""
    share_improved: float
    losses_when_hidden: dict[str, Estimate]
    trend: Estimate | None
    cases: list[AnomalyCase]
    tables: dict[str, pl.DataFrame]

    @property
    def scored(self) -> int:
        return self.columns["ratio_prosody"].count()

    @property
    def has_audio(self) -> bool:
        return self.with_audio > 0

    @property
    def findings(self) -> list[str]:
        """The results in plain sentences."""
        source = "Prosody" if self.has_audio else "Timing alone (no audio was found)"
        against = "a control that sees the same words" if self.control_fall else "the trigram"
        anomalies, doubt = self.columns.filter("anomaly")["ratio_prosody"].to_numpy(), self._doubt
        if doubt is None:
            findings = [
                f"{source} lowers held-out perplexity by {self.fall.in_words} against {against}, and makes "
                f"{percent(self.share_improved, 0)} of {counted(self.scored, 'word')} more probable."
            ]
        else:
            findings = [
                f"{source} gives no clear gain in predicting these {counted(self.scored, 'word')}: against "
                f"{against}, the fall in held-out perplexity is {self.fall.in_words}{doubt}. The lowest "
                "ratios are therefore weak evidence of anomalies."
            ]
        findings += [self._acoustics_in_words] if self.has_audio else []
        if doubt is None and len(anomalies) > 1:
            findings.append(
                f"Prosody makes the {len(anomalies):,} anomalies {number(1 / anomalies.max())} to "
                f"{number(1 / anomalies.min())} times less likely. {self.trend_in_words}"
            )
        return findings

    @property
    def _doubt(self) -> str | None:
        """None if the gain is clear; or else a clause that says why not, where the interval does not."""
        if not self.fall.low > 0:
            return ""
        if self.perplexities["prosody"] >= self.perplexities["trigram"]:
            return ", but both are worse than the plain trigram"
        if self.fall.low <= _LEAST_CLEAR_FALL:
            return f", and up to {percent(_LEAST_CLEAR_FALL)} can arise without any link to the words"
        return None

    @property
    def _acoustics_in_words(self) -> str:
        loss = self.losses_when_hidden[ALL_ACOUSTIC]
        verdict = "The model relies on pitch and volume"
        if not loss.low > _LEAST_CLEAR_FALL:
            verdict = "Pitch and volume " + (
                "make predictions worse" if loss.high < 0 else "add little or nothing"
            )
        partly = f" Only {self.with_audio} of {self.recordings} recordings have audio."
        return (
            f"{verdict}: against the same model with them hidden, the fall in perplexity is "
            f"{loss.in_words}.{partly * (self.with_audio < self.recordings)}"
        )

    @property
    def trend_in_words(self) -> str:
        if self.trend is None:
            return "They are too few to show a trend over the course of a recording."
        change = f"{number(self.trend.value, 2, signed=True)} per 1,000 words, p {p_value(self.trend.p)}"
        if not self.trend.p < SIGNIFICANCE:
            return f"Their rate shows no clear trend from the start of a recording to its end ({change})."
        direction = "rises" if self.trend.value > 0 else "falls"
        return f"Their rate {direction} from the start of a recording to its end ({change})."

    def to_json(self) -> dict[str, Any]:
        estimates = {"fall": self.fall, "control_fall": self.control_fall, "trend_per_1000_words": self.trend}
        return {
            "method": self.settings.prosody_method,
            "folds": self.folds.count,
            "recordings_with_audio": self.with_audio,
            "scored_words": self.scored,
            "anomalies": int(self.columns["anomaly"].sum()),
            "perplexities": self.perplexities,
            **{name: asdict(estimate) if estimate else None for name, estimate in estimates.items()},
            "share_improved": self.share_improved,
            "losses_when_hidden": {name: asdict(fall) for name, fall in self.losses_when_hidden.items()},
            "stretches": self.tables["anomaly_stretches"].to_dicts(),
            "cases": [_case_as_json(case) for case in self.cases],
        }


def anomaly_columns(has_audio: bool) -> list[str]:
    """The columns that the study adds to the word table."""
    features = [feature.column for feature in WARD_FEATURES.values() if has_audio or not feature.needs_audio]
    return [*features, *OWN_FEATURES * has_audio, "surprisal_prosody", "ratio_prosody", "anomaly"]


def study_anomalies(
    words: pl.DataFrame, folds: Folds, *, audio: Audio, settings: AnomalySettings
) -> AnomalyStudy:
    """Study a timed word table. `audio` is from `find_audio`, and may be empty."""
    if (timed := words["start"].count()) < _FEWEST_WORDS:
        raise TooFewDataError(f"That takes {_FEWEST_WORDS} words with times, and the corpus has {timed}.")
    context = prosodic_context(words, audio)
    merged = folds.merged(settings.prosody_folds)
    scores = held_out_scores(words, context, merged, settings.of_model(), settings.top)
    values = _with_scores(context, scores, settings.anomaly_share)
    rows, logs, clusters = scores.rows, scores.logs, clusters_of(words, folds)
    scored = words.select("recording", "start", "word", "token", values["anomaly"])[rows]
    counts = context_counts(scored["token"], values[rows], scores.features)
    cases = explain(words, values, scores.lowest, counts, audio, clips=settings.clips)

    has_control = settings.prosody_method == "learned"
    compared = {
        "trigram": logs.trigram,
        **({"control": logs.control} if has_control else {}),
        "prosody": logs.model,
    }
    perplexities = {name: float(np.exp(-each.mean())) for name, each in compared.items()}
    falls = {
        f"{name} against {other}": Estimate.of_fall(compared[name] - compared[other], clusters[rows])
        for name, other in (("prosody", "control"), ("control", "trigram"), ("prosody", "trigram"))
        if name in compared and other in compared
    }
    losses_when_hidden = {
        each.name: Estimate.of_fall(each.to_numpy(), clusters[scores.probed]) for each in scores.effects
    }
    return AnomalyStudy(
        settings=settings,
        folds=merged,
        corpus_id=corpus_id(words),
        recordings=words["recording"].n_unique(),
        with_audio=len(audio),
        columns=values.select(anomaly_columns(bool(audio))),
        perplexities=perplexities,
        fall=next(iter(falls.values())),
        control_fall=falls.get("control against trigram"),
        share_improved=float((logs.log_ratio > 0).mean()),
        losses_when_hidden=losses_when_hidden,
        trend=trend(scored, clusters[rows]),
        cases=cases,
        tables={
            "prosody_gain": falls_table("comparison", falls),
            "prosody_features": falls_table("feature", losses_when_hidden, "loss_when_hidden_percent"),
            "prosody_contexts": typical_words(counts),
            "anomaly_course": rate_by_part(scored),
            "anomaly_stretches": dense_stretches(scored),
        },
    )


def _with_scores(context: pl.DataFrame, scores: HeldOutScores, share: float) -> pl.DataFrame:
    is_anomaly = np.zeros(context.height, np.bool_)
    is_anomaly[scores.rows[lowest_ratios(scores.logs.log_ratio, max(round(share * len(scores.rows)), 1))]] = (
        True
    )
    columns = scores.logs.columns(scores.rows, context.height).rename(lambda name: name.format("prosody"))
    return context.hstack(columns).with_columns(
        pl.Series(LENGTHENING, scores.lengthening, nan_to_null=True),
        anomaly=pl.when(pl.col("ratio_prosody").is_not_null()).then(pl.Series(is_anomaly)),
    )


def corpus_id(words: pl.DataFrame) -> str:
    """Stays the same over runs on the same recordings, so that the browser keeps a reader's tags."""
    return table_digest(words.group_by("recording", maintain_order=True).len())[:16]


def clusters_of(words: pl.DataFrame, folds: Folds) -> Clusters:
    """Recordings; or where they are too few for an interval, their parts in each fold."""
    recording = words["recording"].rle_id().to_numpy().astype(np.int64)
    return recording * folds.count + folds.of_row if recording[-1] + 1 < FEWEST_RECORDINGS else recording


def _case_as_json(case: AnomalyCase) -> dict[str, Any]:
    facts = {name: value for name, value in vars(case).items() if name not in ("excerpt", "nearby")}
    return facts | {name: [asdict(each) for each in facts[name]] for name in ("factors", "favoured", "usual")}
