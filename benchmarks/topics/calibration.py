"""How often the study's tests find an effect of surprisal where the mean effect is zero."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from benchmarks.harness import Bench, Row
from talkbits.execution.workers import single_threaded_algebra
from talkbits.folds import make_folds
from talkbits.models.options import NgramSettings, SemanticSettings
from talkbits.studies.duration_data import select_rows, study_data
from talkbits.studies.duration_settings import DurationSettings
from talkbits.studies.effects import DEFAULT, OVER_NGRAM, Specification, estimate_effect
from talkbits.studies.language_models import held_out_surprisals
from talkbits.studies.measures import NGRAM, find_measures
from talkbits.studies.word_columns import add_controls
from tests.simulation import dialogues, with_durations

TESTS = ("default model", "without word slopes", "semantic over the n-gram", "three speakers")
_SEMANTIC = "surprisal_semantic"
_WITHOUT_WORD_SLOPES = Specification("no word slopes", word_slopes=False)


def null_p_values(seeds: Iterable[int]) -> Iterator[tuple[float, ...]]:
    """For each simulated corpus, the p of `TESTS`, from the steps that `analyze` takes.

    Speakers and words have their own intercepts and slopes. For the third test the n-gram has a real
    effect, and the slopes are on what the semantic model adds to it.
    """
    for seed in seeds:
        words = _scored(dialogues(speakers=20, sentences_each=50, seed=seed))
        three = _scored(dialogues(speakers=3, sentences_each=300, seed=seed))
        varying = with_durations(words, words[NGRAM], slope_sd=0.05, seed=seed)
        added = with_durations(words, words[_SEMANTIC] - words[NGRAM], slope_sd=0.3, seed=seed)
        added = added.with_columns(pl.col("duration") * (0.02 * pl.col(NGRAM).fill_null(0)).exp())
        yield (
            *_p_values(varying, NGRAM, DEFAULT, _WITHOUT_WORD_SLOPES),
            *_p_values(added, _SEMANTIC, OVER_NGRAM),
            *_p_values(with_durations(three, three[NGRAM], slope_sd=0.02, seed=seed), NGRAM, DEFAULT),
        )


def _scored(words: pl.DataFrame) -> pl.DataFrame:
    return words.hstack(held_out_surprisals(words, make_folds(words), NgramSettings(), SemanticSettings()))


def _p_values(words: pl.DataFrame, column: str, *specifications: Specification) -> list[float]:
    settings = DurationSettings()
    words = add_controls(words, make_folds(words), settings)
    measures = find_measures(words, {}, [NGRAM, _SEMANTIC])
    data = study_data(words, select_rows(words, settings)[0], measures, settings)
    measure = next(each for each in measures if each.column == column)
    with single_threaded_algebra():
        return [
            estimate_effect(data, pl.lit(True), measure, each, None).estimate.p for each in specifications
        ]


def run(bench: Bench) -> Iterator[Row]:
    if bench.size == "real":
        rates = (np.array(list(null_p_values(range(1000, 1200)))) < 0.05).mean(axis=0)
        for test, rate in zip(TESTS, rates, strict=True):
            yield Row(
                "False positives at p < 0.05", "200 simulated corpora", "Python", None, f"{test}: {rate:.1%}"
            )
