"""The duration study in plain sentences, each computed from its results and settings."""

from talkbits.studies.durations import DurationStudy
from talkbits.studies.effects import DEFAULT, FEW_SPEAKERS, OVER_NGRAM, ROBUSTNESS, Effect, Estimate
from talkbits.studies.measures import BACKGROUND_NGRAM, NGRAM, Measure
from talkbits.studies.regression import AS_SPECIFIED
from talkbits.wording import counted, listed, number, p_value, percent

_LOW_COVERAGE = 0.8
_AMPLE_ROWS = 10_000


def duration_findings(study: DurationStudy, *, hidden_pauses: bool = False) -> list[str]:
    """An overall sentence, one finding for each surprisal, a sentence for each group, and the unit."""
    findings = [overall_finding(study)]
    if not any(effect.estimate for effect in study.find(DEFAULT)):
        return findings
    findings += [measure_finding(study, measure) for measure in study.measures]
    findings += [
        f"Where {study.settings.by} is {group}: {overall_finding(study, group)}" for group in study.groups
    ]
    if (speakers := study.data.table["speaker"].n_unique()) == 1:
        findings.append("With one speaker, these results hold for that speaker only.")
    elif speakers < FEW_SPEAKERS:
        findings.append(
            f"The tests ask about speakers in general, and with {speakers} they can show only a large effect."
        )
    if not study.data.is_duration:
        return [*findings, f"Effects are in the unit of the column {study.settings.response}."]
    median = 1000 * study.data.table.select("duration").median().item()
    unit = f"Milliseconds are for a word of median duration, about {median:.0f} ms."
    hidden = (
        " This corpus hides pauses inside words, so the response is duration including any following pause."
    )
    return [*findings, unit + hidden * hidden_pauses]


def overall_finding(study: DurationStudy, group: str | None = None) -> str:
    effects, response = study.find(DEFAULT, group=group), study.settings.response
    estimates = [effect.estimate for effect in effects if effect.estimate]
    if not estimates:
        obstacle = "The data are too few" if study.data.table.height < _AMPLE_ROWS else "It was not possible"
        return f"{obstacle} to test whether surprisal predicts {response}. {effects[0].reason}"
    more, less = (
        ("longer", "shorter") if study.data.is_duration else (f"higher in {response}", f"lower in {response}")
    )
    reliable = [more if estimate.per_bit > 0 else less for estimate in estimates if estimate.is_significant]
    tested = counted(len(estimates), "measure")
    verdicts = [
        f"by {reliable.count(way)} of {tested}, surprising words were {way}"
        for way in (more, less)
        if way in reliable
    ]
    verdict = "; ".join(verdicts) or f"no measure of surprisal had a reliable effect on {response}"
    sizes = sorted(estimate.regression.model.n for estimate in estimates)
    words = " to ".join(f"{size:,}" for size in dict.fromkeys([sizes[0], sizes[-1]]))
    speakers = max(study.data.table["speaker"].filter(each.regression.rows).n_unique() for each in estimates)
    return f"{verdict[0].upper()}{verdict[1:]} (with controls; {words} content words, {counted(speakers, 'speaker')})."


def measure_finding(study: DurationStudy, measure: Measure, group: str | None = None) -> str:
    (effect,) = study.find(DEFAULT, measure=measure, group=group)
    lead = f"{measure.label} surprisal" if measure.name != measure.label else f"Surprisal “{measure.label}”"
    if (estimate := effect.estimate) is None:
        return f"{lead} was not tested. {effect.reason}"
    if not estimate.regression.model.converged:
        return f"{lead}: the model did not converge, so there is no result to rely on."
    if not estimate.is_significant:
        verdict = "no reliable effect"
    elif study.data.is_duration:
        verdict = f"more surprising words were {'longer' if estimate.per_bit > 0 else 'shorter'}"
    else:
        verdict = f"more surprising words had {'higher' if estimate.per_bit > 0 else 'lower'} {study.settings.response}"
    sentences = [f"{lead}: {verdict}, {_size(study, estimate)}."]
    sentences += _stability(estimate, study.find(*ROBUSTNESS, measure=measure, group=group))
    sentences += [
        _beyond_ngram(study, estimate, over) for over in study.find(OVER_NGRAM, measure=measure, group=group)
    ]
    if estimate.coverage < _LOW_COVERAGE:
        sentences.append(f"It scores only {percent(estimate.coverage, 0)} of the words studied.")
    tests = dict(
        zip(
            ("Random effects", "Over the n-gram"),
            study.find(DEFAULT, OVER_NGRAM, measure=measure, group=group),
            strict=False,
        )
    )
    statuses = {name: test.estimate.regression.status for name, test in tests.items() if test.estimate}
    sentences += [f"({name}: {status}.)" for name, status in statuses.items() if status != AS_SPECIFIED]
    return " ".join(sentences)


def _size(study: DurationStudy, estimate: Estimate) -> str:
    per_bit, low, high = (
        number(value, 2, signed=True) for value in (estimate.per_bit, estimate.low, estimate.high)
    )
    return f"{per_bit}{' ms' * study.data.is_duration} per bit (95% interval {low} to {high}, p {p_value(estimate.p)})"


def _stability(estimate: Estimate, effects: list[Effect]) -> list[str]:
    others = {effect.specification.name: effect.estimate for effect in effects if effect.estimate}
    others = {name: other for name, other in others.items() if other.regression.model.converged}
    reversed_in = [f"“{name}”" for name, other in others.items() if other.per_bit * estimate.per_bit < 0]
    if reversed_in:
        which = (
            listed(reversed_in)
            if len(reversed_in) < 3
            else f"{len(reversed_in)} of {len(others)} specifications"
        )
        return [f"The sign is not stable: it reverses under {which}."]
    if len(others) > 1 and estimate.is_significant:
        weak = [f"“{name}”" for name, other in others.items() if not other.is_significant]
        but = f", but it is not reliable under {listed(weak) if len(weak) < 3 else f'{len(weak)} of them'}"
        return [f"The sign is the same in all {len(others)} specifications{but * bool(weak)}."]
    return []


def _beyond_ngram(study: DurationStudy, alone: Estimate, effect: Effect) -> str:
    estimate, adjective = effect.estimate, effect.measure.adjective
    if estimate is None or not estimate.regression.model.converged:
        return f"It could not be tested over the n-gram. {effect.reason or 'The model did not converge.'}"
    own = f"called {adjective}" if adjective else "credited to this model"
    size = _size(study, estimate)
    ngram = {NGRAM: "the in-domain n-gram", BACKGROUND_NGRAM: "the background n-gram"}.get(
        effect.measure.ngram or "", "its own n-gram"
    )
    if not estimate.is_significant:
        return f"Over {ngram} it adds nothing reliable, {size}, so no effect can be {own}."
    if not alone.is_significant:
        return f"It does have an effect with {ngram} held fixed, {size}; as it has none alone, read that with care."
    if estimate.per_bit * alone.per_bit < 0:
        return f"Over {ngram} its sign reverses, {size}, so the effect cannot be {own}."
    return f"It holds over {ngram} too, {size}, so the effect can be {own}."
