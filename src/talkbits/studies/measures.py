"""The surprisal columns that a study compares, and how well each predicts the words."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.words import is_lexical

PREFIX = "surprisal_"
NGRAM, BACKGROUND_NGRAM = "surprisal_ngram", "surprisal_background_ngram"
IN_DOMAIN = (NGRAM, "surprisal_semantic")

_OWN = {
    NGRAM: ("In-domain n-gram", None),
    "surprisal_semantic": ("In-domain semantic", NGRAM),
    BACKGROUND_NGRAM: ("Background n-gram", None),
    "surprisal_background_semantic": ("Background semantic", BACKGROUND_NGRAM),
}
_ADJECTIVES = {"semantic": "semantic", "neural": "neural"}
_PARTS = ("_structural", "_lexical")


@dataclass(frozen=True)
class Measure:
    column: str
    label: str
    ngram: str | None
    """The n-gram column that it must add to, before its effect is called its own."""
    adjective: str | None
    """What its effect is then called, where the kind of model is known."""
    is_part: bool = False
    """A part of a surprisal, which has no perplexity."""

    @property
    def name(self) -> str:
        return self.column.removeprefix(PREFIX)


def find_measures(words: pl.DataFrame, kinds: Mapping[str, str], trained: list[str]) -> list[Measure]:
    """Every `surprisal_*` column but a prosody model's, which is itself computed from durations.

    `kinds` gives the kind of model behind a column, where known; `trained` are the study's own columns.
    """
    columns = [column for column in words.columns if column.startswith(PREFIX)]
    own = [column for column in _OWN if column in trained]
    measures = [
        Measure(column, *_OWN[column], "semantic" if column.endswith("semantic") else None) for column in own
    ]
    for column in columns:
        name = column.removeprefix(PREFIX)
        if column in own or f"ratio_{name}" in words.columns:
            continue
        if not words[column].dtype.is_numeric() and words[column].count():
            raise TalkbitsError(f"The column {column} must hold numbers, in bits. Mend or rename it.")
        is_part = any(column.endswith(part) and column.removesuffix(part) in columns for part in _PARTS)
        kind = kinds.get(column, "")
        ngram: str | None = BACKGROUND_NGRAM if BACKGROUND_NGRAM in own else NGRAM
        if kind == "semantic":
            ngram = f"{column}_ngram"
        elif kinds.get(column.removesuffix("_ngram")) == "semantic":
            ngram = None
        # Most of a parser's surprisal is lexical.
        adjective = "syntactic" if kind == "syntax" and column.endswith(_PARTS[0]) else _ADJECTIVES.get(kind)
        measures.append(Measure(column, name, ngram, adjective, is_part))
    return measures


def has_score(*columns: str) -> pl.Expr:
    return pl.all_horizontal(
        pl.col(column).cast(pl.Float64).is_finite().fill_null(False) for column in columns
    )


def perplexities(words: pl.DataFrame, measures: list[Measure]) -> pl.DataFrame:
    """Each model beside its n-gram, on the words that both score. Sentence ends are not words."""
    lexical = words.select("kind", *(measure.column for measure in measures)).filter(is_lexical)
    labels = {measure.column: measure.label for measure in measures}
    rows = []
    for measure in measures:
        for words_of, among in (("all", lexical), ("content", lexical.filter(kind="content"))):
            shared = among.filter(has_score(measure.column, measure.ngram or measure.column))
            if measure.is_part or not shared.height:
                continue
            own, ngram = (
                shared.select(pl.lit(2.0).pow(pl.col(column).mean())).item() if column else None
                for column in (measure.column, measure.ngram)
            )
            fall = 100 * (1 - own / ngram) if own and ngram else None
            coverage = 100 * shared.height / among.height
            rows.append(
                (
                    measure.label,
                    words_of,
                    shared.height,
                    coverage,
                    own,
                    labels.get(measure.ngram or ""),
                    ngram,
                    fall,
                )
            )
    schema = {
        "model": pl.String,
        "words": pl.String,
        "n": pl.Int64,
        "coverage_percent": pl.Float64,
        "perplexity": pl.Float64,
        "compared_with": pl.String,
        "its_perplexity": pl.Float64,
        "fall_percent": pl.Float64,
    }
    return pl.DataFrame(rows, schema, orient="row").sort("words", maintain_order=True)
