import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import talkbits
from talkbits.models import scoring
from tests.simulation import dialogues


@pytest.fixture(scope="module")
def model():
    return talkbits.train_semantic(dialogues(seed=1))


def test_pieces_workers_and_the_command_line_give_one_table(model, monkeypatch, tmp_path, talkbits_cli):
    words = dialogues().with_columns(mine=pl.int_range(pl.len()))
    whole = talkbits.score(words, {"a": model, "b": model.ngram})
    assert_frame_equal(whole.select(words.columns), words)
    monkeypatch.setattr(scoring, "_ROWS_PER_PIECE", 300)
    with talkbits.running_on(jobs=3):
        assert_frame_equal(talkbits.score(words, {"a": model, "b": model.ngram}), whole, check_exact=True)
    talkbits.write(words, tmp_path / "in.parquet")
    model.save(tmp_path / "a")
    model.ngram.save(tmp_path / "b")
    models = ["--model", f"a={tmp_path / 'a'}", "--model", f"b={tmp_path / 'b'}"]
    assert talkbits_cli("score", tmp_path / "in.parquet", *models, "-o", tmp_path / "out.parquet").status == 0
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), whole)


def test_a_pandas_frame_needs_only_words(model):
    scored = talkbits.score(pd.DataFrame({"word": ["The", "zebra", "of"]}), model)
    assert scored["surprisal_semantic"].is_null().to_list() == [False, True, False]


def test_no_column_is_overwritten(model):
    with pytest.raises(talkbits.TalkbitsError, match="surprisal_m would be overwritten"):
        talkbits.score(dialogues().with_columns(surprisal_m=1.0), {"m": model})


def test_scoring_the_training_data_is_pointed_out(model, caplog):
    talkbits.score(dialogues(), model)
    assert "training data" not in caplog.text
    talkbits.score(dialogues(seed=1).with_columns(pl.col("recording") + "-renamed"), model)
    assert "10 of these recordings were in its training data" in caplog.text


def test_the_output_may_not_be_an_input(model, tmp_path, talkbits_cli):
    corpus = tmp_path / "in.csv"
    corpus.write_text("word\nthe\n")
    model.save(tmp_path / "m")
    for place in (corpus, tmp_path):
        outcome = talkbits_cli("score", place, "--model", f"m={tmp_path / 'm'}", "-o", corpus)
        assert (outcome.status, corpus.read_text()) == (1, "word\nthe\n")
