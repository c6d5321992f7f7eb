"""The duration study in plain sentences, each computed from its results and settings."""

from talkbits.studies.durations import DurationStudy
from talkbits.studies.effects import DEFAULT, OVER_NGRAM, ROBUSTNESS, Effect, Estimate
from talkbits.studies.measures import Measure
from talkbits.wording import counted, listed, number, p_value, percent

_LOW_COVERAGE = 0.8
_AMPLE_ROWS = 10_000


def duration_findings(study: DurationStudy, *, hidden_pauses: bool = False) -> list[str]:
    """An overall sentence, and then one finding for each surprisal."""
    effects = study.find(DEFAULT)
    estimates = [effect.estimate for effect in effects if effect.estimate]
    if not estimates:
        obstacle = "The data are too few" if study.data.table.height < _AMPLE_ROWS else "It was not possible"
        return [
            f"{obstacle} to test whether surprisal predicts {study.settings.response}. {effects[0].reason}"
        ]
    table = study.data.table
    rising = sum(estimate.is_significant and estimate.per_bit > 0 for estimate in estimates)
    falling = sum(estimate.is_significant and estimate.per_bit < 0 for estimate in estimates)
    more, less = (
        ("longer", "shorter")
        if study.data.is_duration
        else (f"{word} in {study.settings.response}" for word in ("higher", "lower"))
    )
    overall = (
        f"Surprising words were {more} by {rising} of {counted(len(estimates), 'measure')} of surprisal"
        + (f", and {less} by {falling}" if falling else "")
        if rising or falling
        else f"No measure of surprisal had a reliable effect on {study.settings.response}"
    )
    speakers = counted(table["speaker"].n_unique(), "speaker")
    overall += f", over the controls, in {table.height:,} content words from {speakers}."
    findings = [overall, *(measure_finding(study, measure) for measure in study.measures)]
    if study.data.is_duration:
        median = 1000 * table.select("duration").median().item()
        hidden = " This corpus hides pauses inside words, so the response is duration including any following pause."
        findings.append(
            f"Milliseconds are for a word of median duration, about {median:.0f} ms.{hidden * hidden_pauses}"
        )
    return findings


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
    if estimate.regression.status != "as specified":
        sentences.append(f"(Random effects: {estimate.regression.status}.)")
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
        reliable = sum(other.is_significant for other in others.values())
        return [f"The sign is the same in all {len(others)} specifications, and reliable in {reliable}."]
    return []


def _beyond_ngram(study: DurationStudy, alone: Estimate, effect: Effect) -> str:
    estimate, adjective = effect.estimate, effect.measure.adjective
    if estimate is None or not estimate.regression.model.converged:
        return "It could not be tested over the n-gram."
    own = f"called {adjective}" if adjective else "credited to this model"
    size = _size(study, estimate)
    if not estimate.is_significant:
        return f"Over the n-gram it adds nothing reliable, {size}, so no effect can be {own}."
    if not alone.is_significant:
        return f"It does have an effect with the n-gram held fixed, {size}; as it has none alone, read that with care."
    if estimate.per_bit * alone.per_bit < 0:
        return f"Over the n-gram its sign reverses, {size}, so the effect cannot be {own}."
    return f"It holds over the n-gram too, {size}, so the effect can be {own}."
