"""The regressions of Sayeed, Fischer and Demberg (2015), as the paper specifies them."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from talkbits.errors import TooFewDataError
from talkbits.execution.workers import map_locally, single_threaded_algebra
from talkbits.features.controls import log_frequency
from talkbits.features.expected_duration import LONGEST_DURATION
from talkbits.progress import track
from talkbits.stats.fitting import fit_model
from talkbits.stats.smooth import Smooth, smooth
from talkbits.studies.duration_data import select_rows
from talkbits.studies.duration_settings import DurationSettings
from talkbits.studies.measures import has_score
from talkbits.studies.regression import FEWEST_ROWS, Regression, formula, scaled, usable_groupings
from talkbits.studies.sayeed_published import (
    BACKGROUND_FREQUENCY,
    FREQUENCY,
    IN_DOMAIN,
    SEMANTIC,
    SPLIT_BITS,
    STRUCTURAL,
    SYNTAX,
    SYNTHESISER,
    TRIGRAM,
)
from talkbits.words import PUNCTUATION, is_lexical

_NEEDS = {
    TRIGRAM: "It needs --background.",
    SEMANTIC: "It needs --background.",
    SYNTAX: "It needs a syntax model, given with --model.",
    STRUCTURAL: "It needs a syntax model, given with --model.",
    "native": "It needs a column native_language.",
}


@dataclass(frozen=True)
class Recipe:
    """A model of log duration: the paper's controls and `surprisals`, of which `slopes` also vary by speaker."""

    surprisals: tuple[str, ...]
    slopes: tuple[str, ...]
    rows: pl.Expr = field(default_factory=lambda: pl.lit(True))
    then: str | None = None
    """A surprisal to regress this model's residuals on."""


_PARSED = pl.col(SYNTAX).is_not_null()
RECIPES = {
    "Table 1": Recipe((TRIGRAM,), (TRIGRAM,)),
    "Table 2": Recipe((TRIGRAM, IN_DOMAIN), (TRIGRAM, IN_DOMAIN)),
    "Table 3, all": Recipe((TRIGRAM,), (TRIGRAM,), then=IN_DOMAIN),
    "Table 3, low": Recipe((TRIGRAM,), (TRIGRAM,), pl.col(IN_DOMAIN) < SPLIT_BITS, IN_DOMAIN),
    "Table 3, high": Recipe((TRIGRAM,), (TRIGRAM,), pl.col(IN_DOMAIN) >= SPLIT_BITS, IN_DOMAIN),
    "Table 4": Recipe((SEMANTIC,), (SEMANTIC,)),
    "background, low": Recipe((), (), pl.col(SEMANTIC) < SPLIT_BITS, SEMANTIC),
    "background, high": Recipe((), (), pl.col(SEMANTIC) >= SPLIT_BITS, SEMANTIC),
    "trigram and semantic": Recipe((TRIGRAM, SEMANTIC), (TRIGRAM,)),
    "semantic and trigram": Recipe((SEMANTIC, TRIGRAM), (SEMANTIC,)),
    "semantic, on Table 5's rows": Recipe((SEMANTIC,), (SEMANTIC,), _PARSED),
    "Table 5": Recipe((SYNTAX, SEMANTIC), (SEMANTIC,), _PARSED),
    "Table 5, structural part only": Recipe((STRUCTURAL, SEMANTIC), (SEMANTIC,), _PARSED),
    "trigram and syntax": Recipe((TRIGRAM, SYNTAX), (TRIGRAM,), _PARSED),
    "trigram, syntax and semantic": Recipe((TRIGRAM, SYNTAX, SEMANTIC), (TRIGRAM,), _PARSED),
    "Table 6, native": Recipe((SYNTAX, SEMANTIC), (SEMANTIC,), _PARSED & pl.col("native")),
    "Table 6, non-native": Recipe((SYNTAX, SEMANTIC), (SEMANTIC,), _PARSED & ~pl.col("native")),
}


@dataclass(frozen=True)
class SayeedFits:
    table: pl.DataFrame
    """A row for each word in the models."""
    exclusions: pl.DataFrame
    regressions: dict[str, Regression]
    untestable: dict[str, str]
    """Why each of the other recipes could not be fitted."""
    curves: dict[str, tuple[Smooth, tuple[float, float]]]
    """The paper's figures, each with the central 98% of its surprisals."""


def is_clean(words: pl.DataFrame) -> pl.Series:
    """The paper's cleaning: no interjection, no fragment, and no sentence that lacks its closing punctuation.

    A recording in which under half the sentences are closed is taken to be unpunctuated, and keeps them all.
    """
    written = pl.concat_str(
        [name for name in ("word", PUNCTUATION) if name in words.columns], ignore_nulls=True
    )
    closed = written.last().over("sentence").str.contains(r"[.?!…]\W*$")
    first = pl.col("sentence").is_first_distinct()
    table = words.with_columns(__closed=closed)
    punctuated = pl.col("__closed").filter(first).mean().over("recording") >= 0.5
    return table.select(clean=is_lexical & (pl.col("__closed") | ~punctuated)).to_series()


def fit_sayeed(words: pl.DataFrame, clean: pl.Series, syntax_column: str | None) -> SayeedFits:
    """`words` has its surprisals and expected durations, which are null where it is not `clean`."""
    sources = {
        BACKGROUND_FREQUENCY: "log_background_frequency",
        TRIGRAM: "surprisal_background_ngram",
        IN_DOMAIN: "surprisal_semantic",
        SEMANTIC: "surprisal_background_semantic",
        SYNTAX: syntax_column or "",
        STRUCTURAL: f"{syntax_column}_structural",
    }
    reasons = {"In an incomplete sentence": ~pl.lit(clean)}
    if sources[TRIGRAM] in words.columns:
        reasons["Unknown to the background model"] = ~has_score(sources[TRIGRAM])
    reasons["Unknown to the in-domain model"] = ~has_score(sources[IN_DOMAIN])
    reasons["No expected duration"] = ~has_score("expected_duration")
    studied, exclusions = select_rows(words, DurationSettings(longest_duration=LONGEST_DURATION), reasons)
    native = pl.col("native_language").cast(pl.String).str.strip_chars().str.to_lowercase() == "english"
    table = (
        words.with_columns(__clean=clean)
        .select(
            "duration",
            pl.col("expected_duration").log().alias(SYNTHESISER),
            log_frequency(pl.col("__clean").sum().over("token"), int(clean.sum())).alias(FREQUENCY),
            *(pl.col(column).alias(name) for name, column in sources.items() if column in words.columns),
            *([native.alias("native")] if "native_language" in words.columns else []),
            # The paper's 681 speakers match AMI's pairs of speaker and meeting.
            speaker=pl.concat_str("recording", "speaker", separator="/"),
        )
        .filter(studied)
    )

    def attempt(name: str) -> tuple[Regression, pl.Series | None] | str:
        try:
            return _fit(name, RECIPES[name], table)
        except TooFewDataError as error:
            return str(error)

    with single_threaded_algebra():
        outcomes = dict(
            zip(
                RECIPES,
                list(track(map_locally(attempt, RECIPES), "Fitting the paper's models", len(RECIPES))),
                strict=True,
            )
        )
    fitted = {name: outcome for name, outcome in outcomes.items() if not isinstance(outcome, str)}
    regressions = {name: regression for name, (regression, _) in fitted.items()}
    table = table.with_columns(residuals for _, residuals in fitted.values() if residuals is not None)
    untestable = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, str)}
    return SayeedFits(table, exclusions, regressions, untestable, _curves(table, regressions))


def _fit(name: str, recipe: Recipe, everything: pl.DataFrame) -> tuple[Regression, pl.Series | None]:
    """The model, and the residuals that it took as its response, if it did."""
    for column in (TRIGRAM, *recipe.surprisals, *recipe.rows.meta.root_names()):
        if column not in everything.columns:
            raise TooFewDataError(_NEEDS[column])
    rows = everything.with_columns(rows=recipe.rows.fill_null(False))["rows"]
    table = everything.filter(rows)
    if table.height < FEWEST_ROWS:
        raise TooFewDataError(f"Only {table.height:,} words can be used, and a model needs {FEWEST_ROWS}.")
    fixed = [scaled(column) for column in (SYNTHESISER, FREQUENCY, BACKGROUND_FREQUENCY, *recipe.surprisals)]
    slopes = usable_groupings(
        table, {"speaker": [scaled(column) for column in (SYNTHESISER, *recipe.slopes)]}
    )
    model = fit_model(
        table, formula("scale(log(duration))", [*fixed, f"{fixed[0]}:{fixed[1]}"], slopes), name=name
    )
    if recipe.then is None:
        return Regression(model, rows), None
    response, term = f"residual_{list(RECIPES).index(name)}", scaled(recipe.then)
    second = f"{response} ~ {term}" + f" + (0 + {term} | speaker)" * bool(slopes)
    residuals = pl.repeat(None, len(rows), dtype=pl.Float64, eager=True).scatter(
        rows.arg_true(), model.residuals
    )
    table = table.with_columns(pl.Series(response, model.residuals))
    return Regression(fit_model(table, second, name=name), rows), residuals.alias(response)


def _curves(
    table: pl.DataFrame, regressions: dict[str, Regression]
) -> dict[str, tuple[Smooth, tuple[float, float]]]:
    """Figure 1 smooths the baseline's residuals. Figure 2 smooths Table 4's, with the linear effect put back."""
    curves = {}
    for figure, name, column in (("figure_1", "Table 1", IN_DOMAIN), ("figure_2", "Table 4", SEMANTIC)):
        if name in regressions:
            model, bits = regressions[name].model, table[column].to_numpy()
            slope = model.terms[scaled(column)].estimate if scaled(column) in model.terms else 0
            low, high = np.quantile(bits, [0.01, 0.99])
            partial = model.residuals + slope * (bits - bits.mean()) / bits.std(ddof=1)
            curves[figure] = smooth(bits, partial), (float(low), float(high))
    return curves
