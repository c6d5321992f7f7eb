import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from talkbits.errors import TooFewDataError
from talkbits.folds import make_folds
from talkbits.words import build_table
from tests.simulation import dialogues


def folds_per(words, folds, column):
    return words.with_columns(fold=folds.of_row).group_by(column).agg(pl.col("fold").n_unique())["fold"].max()


@given(
    st.lists(st.tuples(st.integers(0, 14), st.integers(0, 30), st.integers(1, 9)), min_size=2, max_size=40)
)
def test_folds_keep_together_what_their_scheme_says(sentences):
    rows = [
        (f"r{r}", f"s{s}", n, f"w{n}") for n, (r, s, length) in enumerate(sentences) for _ in range(length)
    ]
    words = build_table(pl.DataFrame(rows, ["recording", "speaker", "sentence", "word"], orient="row"))
    folds = make_folds(words)
    whole = {"speakers": ["speaker", "recording"], "recordings": ["recording"], "blocks": ["sentence"]}
    assert all(folds_per(words, folds, column) == 1 for column in whole[folds.scheme])
    assert 2 <= folds.count <= 10
    assert np.bincount(folds.of_row).all()


def test_one_interviewer_in_every_recording_leaves_folds_of_recordings():
    words = dialogues()
    assert make_folds(words).scheme == "speakers"
    host = pl.when(pl.col("speaker").str.contains("[02468]$")).then(pl.lit("host")).otherwise("speaker")
    assert make_folds(words.with_columns(speaker=host)).scheme == "recordings"


def test_one_recording_is_cut_into_contiguous_blocks():
    folds = make_folds(dialogues(speakers=1))
    assert (folds.scheme, folds.count) == ("blocks", 10)
    assert (np.diff(folds.of_row) >= 0).all()


@pytest.mark.parametrize("consecutive", [False, True])
def test_a_copy_of_a_recording_shares_its_fold(consecutive):
    words = dialogues().drop("position")
    copy = words.filter(recording="r000").with_columns(
        pl.lit("z").alias("recording"), pl.col("speaker") + "z", pl.col("sentence") + 10_000
    )
    both = build_table(pl.concat([words, copy]))
    folds = make_folds(both, consecutive=consecutive)
    assert len(set(folds.of_row[both["recording"].is_in(["r000", "z"])])) == 1


def test_one_sentence_is_too_few():
    with pytest.raises(TooFewDataError):
        make_folds(dialogues(speakers=1, sentences_each=1))
