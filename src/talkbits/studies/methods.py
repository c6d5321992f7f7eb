"""A methods paragraph, made from the settings and models of one analysis."""

from collections.abc import Mapping
from typing import Any

from talkbits.folds import Folds
from talkbits.studies.durations import DurationStudy
from talkbits.studies.effects import DEFAULT, FEW_SPEAKERS, OVER_NGRAM
from talkbits.studies.provenance import Provenance
from talkbits.wording import listed

BACKGROUND = "--background"
"""The key of the background's model among the language models, which no name of a user's can equal."""

_NAMED_FACTS = ("name", "source", "revision", "context", "method", "order", "words", "trees", "beam")
_EXPECTED = {
    "regression": "a ridge regression on spelling and place in the sentence, fitted on held-out data",
    "flite": "the Flite synthesiser (voice kal16), a whole sentence at a time",
}


def methods_paragraph(
    provenance: Provenance, folds: Folds | None, study: DurationStudy | None, *, has_anomalies: bool
) -> str:
    settings = provenance.settings
    sentences = [
        f"The {'synthetic ' * provenance.synthetic}corpus ({provenance.corpus}) was analysed with talkbits "
        f"{provenance.versions['talkbits']}.",
        *([f"In-domain models scored held-out data only. {folds.description}"] if folds else []),
    ]
    lexical = [
        f"Surprisal, in bits, came from an interpolated modified Kneser-Ney {settings['order']}-gram and from "
        f"its semantic reweighting (Sayeed, Fischer and Demberg 2015; composition: {settings['composition']}; up to "
        f"{settings['dimensions']:,} context words within {settings['window']} words; "
        f"smoothing {settings['smoothing']:g}).",
        f"Both skipped fillers and fragments, and words seen fewer than {settings['min_count']} times in training "
        "were left unscored.",
    ]
    sentences += lexical if folds and settings["only"] != "anomalies" else []
    sentences += [_model_sentence(name, facts) for name, facts in provenance.language_models.items()]
    sentences += _regression_sentences(study) if study and study.regressions else []
    if has_anomalies:
        sentences.append(
            "Each word's probability given the prosody before it was compared with its probability without "
            f"(after Ward, Vega and Novick; method: {settings['prosody_method']}); anomalies are the lowest ratios."
        )
    return " ".join(sentences)


def _model_sentence(name: str, facts: Mapping[str, Any]) -> str:
    if name == BACKGROUND:
        return f"Out-of-domain models of the same kind were trained on {facts['words']:,} words of background text."
    details = [f"{key} {facts[key]}" for key in _NAMED_FACTS if key in facts]
    apart = " It takes no part in the regressions, being computed from durations." * (
        facts["kind"] == "prosody"
    )
    return f"“{name}” was a further {facts['kind']} model{f' ({listed(details)})' * bool(details)}.{apart}"


def _regression_sentences(study: DurationStudy) -> list[str]:
    settings, table = study.settings, study.data.table
    controls = [name.replace("_", " ") for name in study.data.controls if table[name].n_unique() > 1]
    rows = (
        f"of more than 0 and at most {settings.longest_duration:g} s"
        if study.data.is_duration
        else f"with a value of {settings.response}"
    )
    response = "Log duration" if study.data.is_duration else f"The column {settings.response}"
    sentences = [
        f"We studied the {table.height:,} content words {rows}; each model used those that its surprisals score.",
        f"{response} was regressed on each surprisal in a linear mixed model, fitted by maximum likelihood, with "
        "random intercepts and surprisal slopes for speakers and for words.",
        "Continuous variables were centred and scaled.",
        f"The controls were {listed([*controls, 'both neighbours’ surprisal'])}; "
        "a missing control was set to its "
        "mean and given an indicator.",
    ]
    if "log expected duration" in controls:
        source = _EXPECTED.get(settings.expected_duration, f"the column {settings.expected_duration}")
        sentences.append(f"Expected duration came from {source}.")
    main = [effect.estimate.regression for effect in study.find(DEFAULT, OVER_NGRAM) if effect.estimate]
    if simplified := [regression for regression in main if regression.simplified]:
        changes = sorted({change for regression in simplified for change in regression.simplified})
        sentences.append(
            f"In {len(simplified)} of {len(main)} models the random effects were simplified ({'; '.join(changes)})."
        )
    capped = " (at most one fewer than the speakers)" * (1 < table["speaker"].n_unique() < FEW_SPEAKERS)
    return [
        *sentences,
        "Each surprisal but an n-gram's own was also tested with the matching n-gram as a further control, "
        "and with the random slopes on the part of it that the n-gram does not predict.",
        f"P-values and 95% intervals use Satterthwaite's degrees of freedom{capped}, "
        "and are not corrected for multiple tests.",
    ]
