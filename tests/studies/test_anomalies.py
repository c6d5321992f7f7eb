import json
import math

import numpy as np
import polars as pl
import pytest
from scipy.stats import ttest_1samp

from talkbits.errors import TooFewDataError
from talkbits.features.audio_files import find_audio
from talkbits.features.prosodic_context import FEATURES
from talkbits.folds import make_folds
from talkbits.report.anomalies import render_anomalies
from talkbits.studies.anomalies import anomaly_columns, study_anomalies
from talkbits.studies.anomaly_course import dense_stretches, rate_by_part, trend
from talkbits.studies.anomaly_gains import Estimate
from talkbits.studies.anomaly_settings import AnomalySettings
from talkbits.words import KEY, build_table
from tests.planted_prosody import LINKS, MISMATCH, planted_words, save_audio


def studied(words, audio=(), **settings):
    return study_anomalies(
        words,
        make_folds(words),
        audio=find_audio(words, audio),
        settings=AnomalySettings(**{"top": 5} | settings),
    )


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    words = planted_words(14, mismatches=4)
    save_audio(words, folder := tmp_path_factory.mktemp("planted"))
    return words, folder


@pytest.fixture(scope="module", params=["ward", "learned"])
def study(request, planted):
    words, folder = planted
    return studied(words, [folder], prosody_method=request.param, top=8)


@pytest.mark.parametrize("feature", LINKS)
def test_each_planted_link_is_recovered(planted, study, feature):
    label = FEATURES[feature].label
    assert study.losses_when_hidden[label].low > 0
    linked = planted[0].hstack(study.columns).filter(token=LINKS[feature])
    ratios = dict(linked.group_by(f"planted_{feature}").agg(pl.col("ratio_prosody").median()).rows())
    assert ratios[True] > 1 > ratios[False]
    assert (
        study.tables["prosody_contexts"]
        .filter(feature=label)["typical_words"]
        .str.contains(LINKS[feature])
        .any()
    )


def test_planted_mismatches_rank_at_the_top(planted, study):
    mismatches = set(planted[0].filter("is_mismatch").select(KEY).rows())
    assert mismatches <= {(case.recording, case.speaker, case.position) for case in study.cases}
    assert planted[0].hstack(study.columns).filter("is_mismatch")["anomaly"].all()
    case = next(case for case in study.cases if case.word == MISMATCH)
    blamed = [factor for factor in case.factors if factor.factor < 0.9]
    assert {factor.feature for factor in blamed} >= {"speaking rate", "volume", "pitch height"}
    assert {"slowly", "quiet", "low"} <= {word for factor in blamed for word in factor.description.split()}
    assert "afterslow" in [word.token for word in case.favoured]
    assert "after high pitch" in [context.description for context in case.usual]


def test_cases_and_figures_agree_with_the_columns(study):
    ratios = study.columns["ratio_prosody"]
    assert study.columns.columns == anomaly_columns(True)
    assert [case.ratio for case in study.cases] == ratios.sort().head(8).to_list()
    assert study.columns["anomaly"].sum() == round(0.002 * ratios.count())
    assert study.fall.value == pytest.approx(1 - math.exp(-ratios.log().mean()))
    assert study.perplexities["prosody"] == pytest.approx(2 ** study.columns["surprisal_prosody"].mean())
    for case in study.cases:
        assert math.prod(factor.factor for factor in case.factors) == pytest.approx(case.ratio)
        assert len({word.speaker for word in case.nearby}) == 2
        assert [word.word for word in case.nearby if word.is_anomaly] == [case.word]
    assert len(json.loads(json.dumps(study.to_json()))["cases"]) == 8


def test_the_section_holds_voices_unless_told_not_to(planted, study):
    assert render_anomalies(study).html.count("data:audio") == 8
    if study.settings.prosody_method == "ward":
        silent = studied(planted[0], [planted[1]], prosody_method="ward", clips=False)
        assert "data:audio" not in render_anomalies(silent).html


def test_no_recording_trains_the_model_that_scores_it():
    words = planted_words(6, 60).select("recording", "speaker", "start", "end", "word")
    is_private = (pl.col("recording") == "call2") & (pl.col("word") == "plaina")
    words = build_table(
        words.with_columns(word=pl.when(is_private).then(pl.lit("<b>secret")).otherwise("word"))
    )
    study = studied(words, prosody_method="ward")
    assert study.columns.columns == anomaly_columns(False)
    assert study.columns["ratio_prosody"].is_null().equals(words["word"] == "<b>secret")
    assert study.columns["anomaly"].is_null().equals(words["word"] == "<b>secret")


@pytest.mark.parametrize("method", ["ward", "learned"])
def test_one_speaker_in_one_recording_without_a_link_is_reported_as_no_gain(method):
    words = planted_words(1, 300).filter(channel=0).select("start", "end", pl.col("word").shuffle(0))
    study = studied(build_table(words), prosody_method=method)
    assert "no clear gain" in study.findings[0]
    assert study.columns["time_since_other"].count() == 0
    assert "blocks of recordings" in render_anomalies(study).html


def test_too_few_words_are_refused():
    with pytest.raises(TooFewDataError, match="200 words with times"):
        studied(planted_words(1, 20))


def test_with_equal_recordings_the_interval_is_that_of_their_means():
    gains = np.random.default_rng(0).normal(0.05, 0.5, (12, 40))
    fall, test = (
        Estimate.of_fall(gains.ravel(), np.repeat(np.arange(12), 40)),
        ttest_1samp(gains.mean(axis=1), 0),
    )
    assert (fall.low, fall.high) == pytest.approx(1 - np.exp(-np.array(test.confidence_interval())))
    assert fall.p == pytest.approx(test.pvalue)


def spread(is_anomaly):
    recording, start = np.divmod(np.arange(len(is_anomaly)), 1000)
    table = pl.DataFrame(
        {"recording": recording.astype(str), "start": start / 2, "word": "so", "anomaly": is_anomaly}
    )
    return table, recording


def test_a_planted_trend_is_measured_and_a_flat_rate_is_rarely_significant():
    random = np.random.default_rng(0)
    rising = spread(random.random(40_000) < np.tile(np.linspace(0, 0.01, 1000), 40))
    assert 0 < trend(*rising).low < 10 < trend(*rising).high
    assert rate_by_part(rising[0])["words"].to_list() == [8000] * 5
    assert sum(trend(*spread(random.random(12_000) < 0.003)).p < 0.05 for _ in range(60)) <= 7


def test_a_planted_cluster_is_the_densest_stretch():
    is_anomaly = np.random.default_rng(0).random(20_000) < 0.002
    is_anomaly[3100:3150:10] = True
    first, *rest = dense_stretches(spread(is_anomaly)[0]).to_dicts()
    assert (first["recording"], first["first"], first["last"], first["anomalies"]) == ("3", 50, 70, 5)
    assert first["corrected_p"] < 0.01 < min(row["corrected_p"] for row in rest)
