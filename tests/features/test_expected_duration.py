import ctypes.util

import numpy as np
import polars as pl
import pytest

import talkbits
from talkbits.features import flite
from talkbits.features.expected_duration import expected_durations
from talkbits.folds import make_folds
from tests.simulation import dialogues, untimed, with_durations


@pytest.mark.parametrize("speakers", [2, 20])
@pytest.mark.parametrize("column", ["speaker", "token"])
def test_no_value_depends_on_its_own_speakers_or_its_own_words_durations(speakers, column):
    words = dialogues(speakers=speakers)
    words = with_durations(words, pl.zeros(words.height, eager=True))
    own = words[column] == words.filter(kind="content")[column].mode().min()
    halved = words.with_columns(duration=pl.when(own).then(pl.col("duration") / 2).otherwise("duration"))
    before, after = (expected_durations(table, make_folds(words)).to_numpy() for table in (words, halved))
    np.testing.assert_allclose(before[own], after[own], rtol=1e-9)
    assert not np.allclose(before, after)
    assert np.corrcoef(np.log(before), np.log(words["duration"]))[0, 1] > 0.6


def test_correlates_with_amis_content_words(data):
    words = talkbits.read(data / "ami.tar.xz")
    rows = words.with_columns(expected_durations(words, make_folds(words))).filter(
        pl.col("duration") <= 2, kind="content"
    )
    assert rows.select(pl.corr(pl.col("duration").log(), pl.col("expected_duration").log())).item() >= 0.57


@pytest.mark.skipif(not ctypes.util.find_library("flite"), reason="libflite is not installed")
def test_flite_times_each_token_within_its_sentence():
    words = untimed([["cat", "1998", "日本", "nineteen", "ninety", "eight", "a", "cat"], ["cat"] * 400])
    cat, year, silent, *spelled, article, last_cat = flite.flite_durations(words).head(8)
    assert silent is None
    assert year == pytest.approx(sum(spelled), rel=0.25)
    assert article < min(cat, last_cat) < max(cat, last_cat) < year
    assert flite.flite_durations(words).null_count() == 1


def test_without_flite_the_message_names_the_package(monkeypatch):
    monkeypatch.setattr(ctypes.util, "find_library", lambda name: None)
    flite._library.cache_clear()
    with pytest.raises(talkbits.TalkbitsError, match="libflite1"):
        flite.require_flite()
