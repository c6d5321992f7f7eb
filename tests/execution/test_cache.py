import polars as pl
import pytest

import talkbits
from talkbits.execution import cache
from talkbits.models import scoring
from talkbits.models.base import Model
from tests.simulation import dialogues


class Lengths(Model):
    kind, costly, identity = "lengths", True, "first"

    def __init__(self, dies_after=None):
        self.calls, self.dies_after = 0, dies_after

    def score_rows(self, words, options):
        if self.calls == self.dies_after:
            raise KeyboardInterrupt
        self.calls += 1
        return words.select(pl.col("word").str.len_chars().cast(pl.Float64).alias("surprisal_{}"))

    def describe(self):
        return {}


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TALKBITS_CACHE", str(tmp_path))
    monkeypatch.setattr(scoring, "_ROWS_PER_COSTLY_PIECE", 500)


def calls(words, model=None, *, keep=True, **options):
    model = model or Lengths()
    with talkbits.running_on(jobs=1, cache=keep):
        scored = talkbits.score(words, model, **options)
    assert (scored["surprisal_lengths"] == words["word"].str.len_chars()).all()
    return model.calls


def test_a_killed_run_goes_on_where_it_stopped():
    words = dialogues()
    everything = calls(words, keep=False)
    with pytest.raises(KeyboardInterrupt):
        calls(words, Lengths(dies_after=4))
    assert (calls(words), calls(words)) == (everything - 4, 0)


def test_a_changed_input_model_setting_or_version_is_computed_anew(monkeypatch):
    words = dialogues()
    everything = calls(words)
    assert calls(words.with_columns(words["word"].clone().scatter(0, "Changed"))) == 1
    assert calls(words, context="speaker") > 0
    monkeypatch.setattr(Lengths, "identity", "second")
    assert calls(words) == everything
    monkeypatch.setattr(cache, "_code_digest", lambda: "another version")
    assert calls(words) == everything


def test_a_damaged_entry_is_computed_anew(tmp_path):
    words = dialogues()
    calls(words)
    entry = next(tmp_path.glob("lengths/*"))
    entry.write_bytes(entry.read_bytes()[:-1])
    assert calls(words) == 1


def test_a_cache_that_cannot_be_written_stops_nothing(tmp_path):
    (tmp_path / "lengths").write_text("in the way")
    assert calls(dialogues()) > 0


def test_clearing_leaves_other_files(tmp_path, talkbits_cli):
    calls(dialogues())
    (tmp_path / "lengths" / "mine.txt").write_text("mine")
    assert "lengths" in talkbits_cli("cache").stdout
    assert "lengths" not in talkbits_cli("cache", "--clear").stdout
    assert [path.name for path in tmp_path.glob("*/*")] == ["mine.txt"]
