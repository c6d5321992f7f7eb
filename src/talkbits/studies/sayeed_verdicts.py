"""Our figures beside those of Sayeed, Fischer and Demberg (2015), and a verdict on each of their claims."""

import re

import polars as pl

from talkbits.stats.comparison import likelihood_ratio
from talkbits.stats.model import FittedModel, Term
from talkbits.studies import sayeed_published as paper
from talkbits.studies.measures import BACKGROUND_NGRAM, NGRAM, has_score
from talkbits.studies.sayeed import SayeedFits
from talkbits.wording import SIGNIFICANCE, number, p_value

REPLICATES, DOES_NOT, NOT_TESTABLE = "replicates", "does not replicate", "not testable"
_UNDECIDED = "The interval holds both 0 and the paper's effect."

Verdict = tuple[str, str | None, str]
"""The paper's figure, ours or the reason that there is none, and the verdict."""

# Each claim holds if the term is significant with that sign in each of the models; 0 is "not significant".
_SIGN_CLAIMS = {
    "Words are longer where the synthesiser makes them longer": (paper.SYNTHESISER, 1, "Table 1"),
    "Words frequent in the corpus are shorter": (paper.FREQUENCY, -1, "Table 1"),
    "Words frequent in the background are shorter": (paper.BACKGROUND_FREQUENCY, -1, "Table 1"),
    "Trigram surprisal lengthens words": (paper.TRIGRAM, 1, "Table 1"),
    "Long, frequent words are shorter still": (paper.INTERACTION, -1, "Table 1"),
    "In-domain semantic surprisal has a negative effect": (paper.IN_DOMAIN, -1, "Table 2"),
    "In-domain, it is negative at low surprisal": (paper.IN_DOMAIN, -1, "Table 3, low"),
    "In-domain, it is positive at high surprisal": (paper.IN_DOMAIN, 1, "Table 3, high"),
    "Out-of-domain semantic surprisal lengthens words": (paper.SEMANTIC, 1, "Table 4"),
    "Out-of-domain, it is positive at low surprisal": (paper.SEMANTIC, 1, "background, low"),
    "Out-of-domain, it is positive at high surprisal": (paper.SEMANTIC, 1, "background, high"),
    "Semantic surprisal lengthens native speakers' words": (paper.SEMANTIC, 1, "Table 6, native"),
    "It has no significant effect for non-native speakers": (paper.SEMANTIC, 0, "Table 6, non-native"),
}
# Each holds if the term improves the fit and is positive, as the paper's hypothesis demands.
_GAIN_CLAIMS = {
    "Semantic surprisal adds to the trigram": (paper.SEMANTIC, "Table 1", "trigram and semantic"),
    "Syntactic surprisal adds to semantic": (paper.SYNTAX, "semantic, on Table 5's rows", "Table 5"),
    "Semantic surprisal adds to syntax and trigram": (
        paper.SEMANTIC,
        "trigram and syntax",
        "trigram, syntax and semantic",
    ),
}


def sayeed_tables(fits: SayeedFits, cleaned: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """`cleaned` holds the words that the cleaning kept."""
    perplexities = _perplexities(cleaned)
    claims = {claim: _sign_verdict(fits, *test) for claim, test in _SIGN_CLAIMS.items()}
    claims |= {claim: _gain_verdict(fits, *test) for claim, test in _GAIN_CLAIMS.items()}
    claims["Semantic surprisal fits better than the trigram"] = _aic_verdict(fits)
    claims["The in-domain trigram is the better language model"] = _perplexity_verdict(perplexities)
    sizes = cleaned.height, cleaned["token"].n_unique(), fits.table.height, fits.table["speaker"].n_unique()
    return {
        "claims": pl.DataFrame(
            [(claim, *verdict) for claim, verdict in claims.items()],
            ["claim", "paper", "ours", "verdict"],
            orient="row",
        ),
        **{f"table_{n}": _beside(fits, f"Table {n}") for n in range(1, 7)},
        "comparisons": _comparisons(fits),
        "perplexities": perplexities,
        "sizes": pl.DataFrame(
            {"count": list(paper.SIZES), "paper": list(paper.SIZES.values()), "ours": sizes}
        ),
        "exclusions": fits.exclusions,
    }


def _terms(model: FittedModel) -> dict[str, Term]:
    return {re.sub(r"scale\((\w+)\)", r"\1", name): term for name, term in model.terms.items()}


def _obstacle(fits: SayeedFits, *names: str, term: str = paper.INTERCEPT) -> str | None:
    """Why the named models, the last of which has `term`, allow no verdict."""
    for name in names:
        if name in fits.untestable:
            return fits.untestable[name]
        if not fits.regressions[name].model.converged:
            return "The model did not converge."
    return (
        None
        if term in _terms(fits.regressions[names[-1]].model)
        else "The predictor is collinear with others."
    )


def _coefficient(estimate: float, t: float) -> str:
    return f"{estimate:.3f} (t {t:.1f})".replace("-", "−")


def _sign_verdict(fits: SayeedFits, term: str, sign: int, name: str) -> Verdict:
    published = paper.COEFFICIENTS.get(name, {}).get(term)
    theirs = _coefficient(*published) if published else "positive" if sign else "not significant"
    if obstacle := _obstacle(fits, name, term=term):
        return theirs, obstacle, NOT_TESTABLE
    ours = _terms(fits.regressions[name].model)[term]
    found = 0 if ours.p >= SIGNIFICANCE else 1 if ours.estimate > 0 else -1
    # The claim of no effect is set against the effect in the whole corpus.
    at_stake = (
        published
        or paper.COEFFICIENTS["Table 5" if term in paper.COEFFICIENTS["Table 5"] else "Table 1"][term]
    )
    if found == 0 and _allows(ours, at_stake[0]):
        return theirs, f"{_coefficient(ours.estimate, ours.t)}. {_UNDECIDED}", NOT_TESTABLE
    return theirs, _coefficient(ours.estimate, ours.t), REPLICATES if found == sign else DOES_NOT


def _allows(term: Term, value: float) -> bool:
    low, high = term.interval()
    return low <= value <= high


def _gain_verdict(fits: SayeedFits, term: str, smaller: str, larger: str) -> Verdict:
    theirs = f"χ² {paper.CHI_SQUARES[smaller, larger]}"
    if obstacle := _obstacle(fits, smaller, larger, term=term):
        return theirs, obstacle, NOT_TESTABLE
    chi_square, _, p = likelihood_ratio(fits.regressions[smaller].model, fits.regressions[larger].model)
    added = _terms(fits.regressions[larger].model)[term]
    estimate = added.estimate
    ours = f"χ² {chi_square:.1f} (p {p_value(p)}), coefficient {number(estimate, 2, signed=True)}"
    if p >= SIGNIFICANCE and _allows(added, paper.COEFFICIENTS["Table 5"][term][0]):
        return theirs, f"{ours}. {_UNDECIDED}", NOT_TESTABLE
    return theirs, ours, REPLICATES if p < SIGNIFICANCE and estimate > 0 else DOES_NOT


def _aic_verdict(fits: SayeedFits) -> Verdict:
    theirs = f"AIC lower by {paper.AIC['Table 1'] - paper.AIC['Table 4']:.0f}"
    if obstacle := _obstacle(fits, "Table 1", "Table 4"):
        return theirs, obstacle, NOT_TESTABLE
    fall = fits.regressions["Table 1"].model.aic - fits.regressions["Table 4"].model.aic
    return (
        theirs,
        f"AIC {'lower' if fall > 0 else 'higher'} by {abs(fall):.0f}",
        NOT_TESTABLE if abs(fall) <= 2 else REPLICATES if fall > 0 else DOES_NOT,
    )


def _perplexity_verdict(perplexities: pl.DataFrame) -> Verdict:
    rows = perplexities.filter(words="all")
    theirs, ours = (" against ".join(map(number, rows[column])) for column in ("paper", "ours"))
    if rows["ours"].has_nulls():
        return (
            theirs,
            "It needs --background." if rows["n"][0] else "No word is known to both trigrams.",
            NOT_TESTABLE,
        )
    return theirs, ours, REPLICATES if rows["ours"][0] < rows["ours"][1] else DOES_NOT


def _perplexities(cleaned: pl.DataFrame) -> pl.DataFrame:
    """Of both trigrams, on the words that both score."""
    columns = {
        name: column
        for name, column in (("In-domain", NGRAM), ("Background", BACKGROUND_NGRAM))
        if column in cleaned.columns
    }
    shared = cleaned.select("kind", *columns.values()).filter(has_score(*columns.values()))
    rows = []
    for (model, words), published in paper.PERPLEXITIES.items():
        among = shared if words == "all" else shared.filter(kind="content")
        ours = (
            among.select(pl.lit(2.0).pow(pl.col(columns[model]).mean())).item() if model in columns else None
        )
        rows.append((model, words, published, ours, among.height))
    return pl.DataFrame(rows, ["trigram", "words", "paper", "ours", "n"], orient="row")


def _beside(fits: SayeedFits, table: str) -> pl.DataFrame:
    rows = []
    for name in (name for name in paper.COEFFICIENTS if name.startswith(table)):
        regression, published = fits.regressions.get(name), paper.COEFFICIENTS[name]
        terms = _terms(regression.model) if regression else {}
        for term in published | terms:
            ours = (terms[term].estimate, terms[term].t, terms[term].p) if term in terms else (None,) * 3
            fit = (regression.model.n, regression.status) if regression else (None, fits.untestable[name])
            rows.append((name, term, *published.get(term, (None, None)), *ours, *fit))
    numbers = dict.fromkeys(("paper", "paper_t", "ours", "our_t", "p"), pl.Float64)
    return pl.DataFrame(
        rows,
        {"model": pl.String, "term": pl.String, **numbers, "n": pl.Int64, "fit": pl.String},
        orient="row",
    )


def _comparisons(fits: SayeedFits) -> pl.DataFrame:
    rows: list[tuple[str, float | None, float | None, float | None]] = [
        (
            f"AIC: {name}",
            published,
            fits.regressions[name].model.aic if name in fits.regressions else None,
            None,
        )
        for name, published in paper.AIC.items()
    ]
    for (smaller, larger), chi_square in paper.CHI_SQUARES.items():
        ours = p = None
        if not _obstacle(fits, smaller, larger) and len(fits.regressions[larger].model.terms) > len(
            fits.regressions[smaller].model.terms
        ):
            ours, _, p = likelihood_ratio(fits.regressions[smaller].model, fits.regressions[larger].model)
        rows.append((f"Chi-square: {larger} over {smaller}", chi_square, ours, p))
    return pl.DataFrame(
        rows, {"figure": pl.String, **dict.fromkeys(("paper", "ours", "p"), pl.Float64)}, orient="row"
    )


def sayeed_findings(claims: pl.DataFrame) -> list[str]:
    """A count of the verdicts, and then each claim that failed."""
    counts = [(claims["verdict"] == verdict).sum() for verdict in (REPLICATES, DOES_NOT, NOT_TESTABLE)]
    overall = "Of the paper's {} claims: {} replicated, {} not replicated, {} not testable.".format(
        claims.height, *counts
    )
    failed = claims.filter(verdict=DOES_NOT).iter_rows()
    untested = claims.filter(verdict=NOT_TESTABLE).group_by("ours", maintain_order=True).agg("claim")
    return [
        overall,
        *(
            f"Does not replicate: “{claim}”. The paper has {theirs}; we find {ours}."
            for claim, theirs, ours, _ in failed
        ),
        *(
            f"Not testable, {f'“{own[0]}”' if len(own) == 1 else f'{len(own)} claims'}: {reason.rstrip('.')}."
            for reason, own in untested.iter_rows()
        ),
    ]
