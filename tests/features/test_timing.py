import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from talkbits.features.timing import timing_features
from talkbits.words import build_table


def table(*rows):
    schema = {"speaker": pl.String, "start": pl.Float64, "end": pl.Float64}
    return build_table(pl.DataFrame(rows, schema, orient="row").with_columns(word=pl.lit("so")))


def meeting(seed):
    random, rows = np.random.default_rng(seed), []
    for speaker in "abc":
        now = 0
        for _ in range(25):
            now += random.choice([0, 0, 0, 20, 120, 400])
            rows.append((speaker, now / 100, (now := now + random.integers(5, 90)) / 100))
    return table(*rows)


def test_known_values():
    words = table(("a", 0, 0.5), ("a", 0.7, 1.0), ("a", 2.2, 2.4), ("a", 2.4, 3.0), ("b", 0.8, 1.5))
    found = timing_features(words).to_dict(as_series=False)
    assert found["time_into_utterance"] == [0, 0.7, 0, 0.2, 0]
    assert found["pause_1"] == [None, 0.2, 1.2, 0, None]
    assert found["duration_1"] == [None, 0.5, 0.3, 0.2, None]
    assert found["duration_2"] == [None, None, 0.5, 0.3, None]
    assert found["time_since_other"] == [None, None, 0.7, 0.9, 0]
    assert found["other_utterance"] == [None, None, 0.7, 0.7, 0.8]
    assert found["other_row"] == [None, None, 4, 4, 0]


@given(st.integers(0, 1000))
def test_the_others_talk_matches_a_plain_count(seed):
    words = meeting(seed)
    for word, found in zip(words.to_dicts(), timing_features(words).to_dicts(), strict=True):
        onset = word["start"]
        others = [w for w in words.rows(named=True) if w["speaker"] != word["speaker"] and w["start"] < onset]
        if not others:
            assert found["time_since_other"] is None
            continue
        talked = {tick for w in others for tick in range(round(w["start"] * 100), round(w["end"] * 100))}
        recent = talked & set(range(round(onset * 100) - 400, round(onset * 100)))
        assert found["other_share_4s"] == pytest.approx(len(recent) / 400, abs=1e-6)
        assert found["time_since_other"] == pytest.approx(
            max(onset - max(w["end"] for w in others), 0), abs=1e-6
        )


def test_a_word_that_runs_into_the_next_is_cut_at_its_onset():
    found = timing_features(table(("a", 0, 0.9), ("a", 0.4, 1.0)))
    assert found["duration_1", "pause_1"].row(1) == (0.4, 0)


def test_untimed_and_empty_words_give_nulls_and_no_nan():
    words = table(
        ("a", 0, 0.4), ("a", None, None), ("a", 1, 1), ("a", 1, None), ("a", 1.5, 1.4), ("b", None, None)
    )
    found = timing_features(words)
    assert not found.select(pl.col(pl.Float64).is_nan().any()).sum_horizontal().item()
    assert found["duration_1"].null_count() == words.height
    assert found["time_into_utterance"].is_null().equals(words["start"].is_null())
