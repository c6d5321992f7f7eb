"""Model files written in format 1 keep opening, with the scores that they gave then. Never remake them."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import talkbits

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize("name", ["ngram", "semantic", "syntax", "ward", "learned"])
def test_a_released_model_keeps_its_scores(name):
    table = talkbits.read(SAVED / "scores.parquet")
    words = table.drop(pl.selectors.starts_with("surprisal_", "ratio_"))
    scored = talkbits.score(words, {name: SAVED / f"{name}.model"})
    assert scored[f"surprisal_{name}"].count() > 50
    assert_frame_equal(scored, table.select(scored.columns), abs_tol=1e-4)
