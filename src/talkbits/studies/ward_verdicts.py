"""Our figures beside those of Ward, Vega and Novick, and a verdict on each of their claims."""

import numpy as np
import polars as pl
from scipy.special import chdtrc

from talkbits.features.prosodic_context import WARD_FEATURES
from talkbits.studies.anomaly_gains import falls_table
from talkbits.studies.sayeed_verdicts import DOES_NOT, NOT_TESTABLE, REPLICATES
from talkbits.studies.ward import ANOMALIES, SETTINGS, TEST_WORDS, TRAINING_WORDS, WardReplication
from talkbits.wording import SIGNIFICANCE, listed, number, p_value, percent

_FALL, _IMPROVED = 0.046, 0.65
_LATE_SECONDS = (200, 300)
_LEAST_EXPECTED = 5


def ward_tables(study: WardReplication, starts: pl.Series) -> dict[str, pl.DataFrame]:
    """`starts` is the word table's column."""
    fall, improved = study.fall, study.share_improved
    is_comparable = not missing_features(study) and _size(study, "training") >= 0.9 * TRAINING_WORDS
    shortfall = (
        f", but from {len(study.features)} features and {_size(study, 'training'):,} training words, where the "
        f"paper had 8 and {TRAINING_WORDS:,}"
    )
    claims = {
        "Prosody lowers a trigram's perplexity": (percent(_FALL), fall.in_words, _verdict(fall.low, 0)),
        "Eight features lower it by as much as published": (
            percent(_FALL),
            fall.in_words + shortfall * (not is_comparable),
            _verdict(fall.high, _FALL) if is_comparable else NOT_TESTABLE,
        ),
        "Most words become more probable": (
            percent(_IMPROVED, 0),
            improved.in_words,
            _verdict(improved.low, 0.5),
        ),
        "Anomalies are more common 200 to 300 s into a dialogue": (
            "42% of anomalies, 24% of words, p < 0.005",
            *_late_in_dialogue(study.columns["anomaly"], starts),
        ),
    }
    figures = {
        "training words": (f"about {TRAINING_WORDS:,}", number(_size(study, "training"))),
        "test words": (number(TEST_WORDS), number(_size(study, "test"))),
        "of these, known and timed": (None, number(study.columns["anomaly"].count())),
        "features": (str(len(WARD_FEATURES)), str(len(study.features))),
        "perplexity of the trigram": (None, number(study.perplexities["trigram"], 4)),
        "perplexity with prosody": (None, number(study.perplexities["prosody"], 4)),
        "fall in perplexity": (percent(_FALL), fall.in_words),
        f"the same on the {_size(study, 'spare'):,} spare words": (
            None,
            study.spare_fall.in_words if study.spare_fall else None,
        ),
        "share of words improved": (percent(_IMPROVED, 0), percent(improved.value, 0)),
        "anomalies": (str(ANOMALIES), str(len(study.cases))),
        "how many times less likely they are": ("3.5 to 9.9", _range(study)),
    }
    return {
        "claims": pl.DataFrame(
            [(key, *row) for key, row in claims.items()], ["claim", "paper", "ours", "verdict"], orient="row"
        ),
        "figures": pl.DataFrame(
            [(key, *row) for key, row in figures.items()], ["figure", "paper", "ours"], orient="row"
        ),
        "features_alone": falls_table("feature", study.alone),
    }


def ward_findings(study: WardReplication, claims: pl.DataFrame) -> list[str]:
    counts = {
        verdict: (claims["verdict"] == verdict).sum() for verdict in (REPLICATES, DOES_NOT, NOT_TESTABLE)
    }
    findings = [
        f"Of {claims.height} claims of Ward, Vega and Novick: "
        + ", ".join(f"{name} {n}" for name, n in counts.items())
        + ".",
        *(
            f"{claim}: {verdict}. Ours: {ours}. The paper: {paper}."
            for claim, paper, ours, verdict in claims.rows()
        ),
    ]
    if study.cases:
        findings.append(
            f"The {len(study.cases)} anomalies are {_range(study)} times less likely (the paper: 3.5 to 9.9)."
        )
    if missing := missing_features(study):
        findings.append(f"No audio was found, so these features are missing: {listed(missing)}.")
    return findings


def ward_departures(study: WardReplication, *, hidden_pauses: bool) -> list[str]:
    missing = missing_features(study)
    return [
        *[f"Features: for lack of audio, the model goes without {listed(missing)}."] * bool(missing),
        *["Pitch and volume come from our own tracker, which hears nothing after a word's onset."]
        * (not missing),
        f"Data: the paper does not name its conversations. Our test set is the first of {study.folds.description}",
        f"Baseline: a modified Kneser-Ney trigram of the {SETTINGS.vocabulary_size:,} most frequent words, which "
        "restarts at each utterance. The paper gives neither its smoothing nor its vocabulary.",
        "Perplexities and shares leave out unknown words and the ends of utterances.",
        "Buckets and the chi-square confidence that tempers each factor are the project's choices; the paper "
        f"refers to other work for them. The weight of {SETTINGS.weight} is the paper's.",
        "The paper's ten patterns of anomaly came from listening, and are not tested. The browser lets you tag ours.",
        *["Pauses: this corpus hides them inside words, which distorts the speaking rate."] * hidden_pauses,
    ]


def missing_features(study: WardReplication) -> list[str]:
    return [feature.label for name, feature in WARD_FEATURES.items() if name not in study.features]


def _size(study: WardReplication, part: str) -> int:
    return int((study.columns["part"] == part).sum())


def _verdict(bound: float, threshold: float) -> str:
    return NOT_TESTABLE if np.isnan(bound) else REPLICATES if bound > threshold else DOES_NOT


def _range(study: WardReplication) -> str | None:
    cases = study.cases
    return f"{number(1 / cases[-1].ratio, 2)} to {number(1 / cases[0].ratio, 2)}" if cases else None


def _late_in_dialogue(anomaly: pl.Series, starts: pl.Series) -> tuple[str, str]:
    """The chi-square test of the anomalies' share of that stretch against the test words' share."""
    is_late = starts.is_between(*_LATE_SECONDS, closed="left")
    share = float(is_late.filter(anomaly.is_not_null()).to_numpy().mean())
    total, late = int(anomaly.sum()), int((is_late & anomaly).sum())
    if total * min(share, 1 - share) < _LEAST_EXPECTED:
        return (
            f"{late} of {total} anomalies, {percent(share, 0)} of words: too few for the test",
            NOT_TESTABLE,
        )
    p = float(chdtrc(1, (late - total * share) ** 2 / (total * share * (1 - share))))
    ours = f"{percent(late / total, 0)} of anomalies, {percent(share, 0)} of words, p {p_value(p)}"
    return ours, REPLICATES if late > total * share and p < SIGNIFICANCE else DOES_NOT
