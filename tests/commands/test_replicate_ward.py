import json
import math

import polars as pl
import pytest
from scipy.stats import chisquare

import talkbits
from talkbits.wording import p_value
from tests.planted_prosody import planted_words


@pytest.fixture(scope="module")
def words():
    return planted_words(30, 500).select("recording", "speaker", "start", "end", "word")


def test_the_command_sets_our_figures_beside_the_papers(words, tmp_path, talkbits_cli):
    words.write_parquet(tmp_path / "words.parquet")
    talkbits.train_ngram(planted_words(2, 100, seed=5)).save(tmp_path / "other")
    outcome = talkbits_cli(
        "replicate",
        "ward",
        tmp_path / "words.parquet",
        "--model",
        f"other={tmp_path / 'other'}",
        "-o",
        tmp_path / "out",
    )
    assert "missing: volume, pitch height, pitch range" in outcome.stdout
    results, table = (
        json.loads((tmp_path / "out/results.json").read_text()),
        pl.read_parquet(tmp_path / "out/words.parquet"),
    )
    test = table.filter(part="test")
    assert set(test["recording"]).isdisjoint(table.filter(part="training")["recording"])
    assert table.filter(part="training")["ratio_prosody"].count() == 0
    assert results["fall"]["value"] == pytest.approx(1 - math.exp(-test["ratio_prosody"].log().mean()))
    assert results["lowest_ratios"] == test.filter("anomaly")["ratio_prosody"].sort().to_list()
    assert [claim["verdict"] for claim in results["claims"][:2]] == ["replicates", "not testable"]
    assert results["other_models"][0]["perplexity"] == pytest.approx(2 ** test["surprisal_other"].mean())
    assert "4.6%" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_without_a_link_the_gain_does_not_replicate(words):
    claims = talkbits.replicate_ward(words.with_columns(pl.col("word").shuffle(0))).tables["claims"]
    assert claims["verdict"][0] == "does not replicate"


def test_switchboard_has_the_papers_sizes_and_gains_from_timing(data):
    results = talkbits.replicate_ward(data / "switchboard.tar.xz")
    sizes = dict(results.words["part"].value_counts().rows())
    assert (sizes["training"], sizes["test"]) == pytest.approx((650_000, 29_966), rel=0.01)
    assert results.results["spare_fall"]["value"] >= 0.02
    test = results.words.drop_nulls("anomaly").with_columns(late=pl.col("start").is_between(200, 300, "left"))
    late, share = test.filter("anomaly")["late"].sum(), test["late"].mean()
    p = chisquare([late, 60 - late], [60 * share, 60 * (1 - share)]).pvalue
    assert results.tables["claims"]["ours"][-1].endswith(p_value(p))
