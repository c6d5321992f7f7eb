import numpy as np
import polars as pl
import pytest

import talkbits
from benchmarks.topics.calibration import null_p_values
from talkbits.folds import make_folds
from talkbits.models.options import NgramSettings, SemanticSettings
from talkbits.studies.duration_settings import DurationSettings
from talkbits.studies.language_models import held_out_surprisals
from talkbits.studies.regression import regress
from talkbits.studies.word_columns import add_controls
from talkbits.words import build_table
from tests.simulation import dialogues, markov_sentences, untimed, with_durations

QUICK = {"only": "durations", "robustness": False}


def held_out(words):
    return held_out_surprisals(words, make_folds(words), NgramSettings(), SemanticSettings())


@pytest.fixture(scope="module")
def words():
    return dialogues(speakers=24, sentences_each=60)


@pytest.fixture(scope="module")
def bits(words):
    return held_out(words)["surprisal_ngram"]


def effect(results, surprisal="In-domain n-gram", test="all controls", table="effects"):
    return results.tables[table].filter(surprisal=surprisal, test=test).row(0, named=True)


def test_a_planted_effect_is_recovered_in_milliseconds_under_every_specification(words, bits):
    results = talkbits.analyze(with_durations(words, bits, slope=0.02, slope_sd=0.005), only="durations")
    median = results.words.filter(pl.col("duration") <= 2, kind="content")["duration"].median()
    planted, found = 1000 * median * np.expm1(0.02), effect(results)
    assert 0 < found["low_95"] < planted < found["high_95"]
    specifications = results.tables["robustness"].filter(surprisal="In-domain n-gram")
    assert specifications["ms_per_bit"].to_list() == pytest.approx([planted] * 7, rel=0.3)
    assert results.tables["held_out_gain"]["low_95"][0] > 0
    assert "more surprising words were longer" in results.findings[1]
    assert "no effect can be called semantic" in results.findings[2]


def test_no_effect_is_found_where_none_was_planted(words, bits):
    results = talkbits.analyze(with_durations(words, bits, slope_sd=0.01), only="durations")
    assert results.tables["effects"]["p"].min() > 0.05
    assert results.tables["held_out_gain"]["low_95"].max() < 0
    assert results.findings[0].startswith("No measure of surprisal had a reliable effect")


def test_the_default_model_keeps_its_false_positive_rate():
    default, without_slopes, over_ngram, few_speakers = np.array(list(null_p_values(range(30)))).T
    assert (default < 0.05).sum() <= 4
    assert (few_speakers < 0.05).sum() <= 4
    assert (over_ngram < 0.05).sum() <= 4
    assert (without_slopes < 0.05).sum() > (default < 0.05).sum() + 2


def test_an_effect_of_word_identity_alone_is_called_unstable(words):
    """Between words, more bits go with longer durations; within each word, with shorter ones."""
    rng = np.random.default_rng(3)
    between = pl.Series(rng.normal(0, 2, 1000)).gather(words["token"].rank("dense"))
    within = rng.normal(0, 1, words.height)
    timed = with_durations(words, between * 0.08 - 0.03 * pl.Series(within), slope=1)
    results = talkbits.analyze(timed.with_columns(surprisal_mine=8 + between + within), only="durations")
    assert "shorter" in results.findings[3]
    assert "The sign is not stable: it reverses under “paper's model”" in results.findings[3]


def test_spillover_from_the_previous_word_is_not_taken_for_the_words_own_effect(words):
    rng = np.random.default_rng(5)
    drifting = pl.Series(rng.normal(8, 3, words.height)).rolling_mean(3, min_samples=1)
    table = words.with_columns(surprisal_mine=drifting)
    earlier = pl.col("surprisal_mine").shift().over("sentence").fill_null(8)
    table = table.with_columns(time=300 + 10 * earlier + rng.normal(0, 20, words.height))
    assert effect(talkbits.analyze(table, response="time", **QUICK), "mine")["per_bit"] == pytest.approx(
        0, abs=1.5
    )


def test_groups_and_another_response(words, bits):
    is_fast = words["speaker"] < "s012"
    noise = np.random.default_rng(1).normal(0, 20, words.height)
    table = words.with_columns(fast=is_fast, **{"reading time": 300 + 5 * bits * is_fast + noise})
    groups = talkbits.analyze(table, response="reading time", by="fast", **QUICK).tables["groups"]
    slow, fast = groups.filter(surprisal="In-domain n-gram").sort("group")["per_bit"]
    assert (slow, fast) == pytest.approx((0, 5), abs=0.5)


def test_a_missing_control_drops_no_row_and_a_missing_surprisal_only_its_own(words, bits):
    rng = np.random.default_rng(2)
    patchy = pl.Series(np.where(rng.random(words.height) < 0.5, np.nan, rng.random(words.height)))
    timed = with_durations(words, bits).with_columns(age=patchy, surprisal_half=patchy.reverse())
    results = talkbits.analyze(timed, control=["age"], **QUICK)
    scored = results.words.filter(
        pl.col("duration") <= 2, pl.col("surprisal_ngram").is_not_null(), kind="content"
    )
    assert effect(results)["n"] == scored.height
    assert "age_missing" in results.results["models"][0]["terms"]
    assert effect(results, "half", "over the n-gram")["n"] == scored["surprisal_half"].is_not_nan().sum()


def test_nothing_in_a_fold_changes_the_scores_of_its_other_recordings(words):
    """Not even the vocabulary: a word that only this fold has stays unknown."""
    folds = make_folds(words, 5)
    fold = words.filter(folds.of_row == 0)["recording"].unique().sort()
    assert len(fold) > 1
    changed = words.with_columns(
        token=pl.when(pl.col("recording") == fold[0]).then(pl.lit("zebra")).otherwise("token")
    )
    before, after = (
        held_out_surprisals(each, folds, NgramSettings(), SemanticSettings()) for each in (words, changed)
    )
    assert before.filter(words["recording"] == fold[1]).equals(after.filter(words["recording"] == fold[1]))
    assert after.filter(words["recording"] == fold[0]).count().row(0) == (0, 0, 0)
    assert not before.filter(folds.of_row == 1).equals(after.filter(folds.of_row == 1))


def test_only_backward_surprisal_depends_on_later_words(words):
    folds, last = make_folds(words), words.filter(sentence=0).height - 1
    changed = words.with_columns(words["token"].clone().scatter(last, "zebra"))
    before, after = (
        held_out_surprisals(each, folds, NgramSettings(), SemanticSettings()).head(last)
        for each in (words, changed)
    )
    assert [before[name].equals(after[name]) for name in before.columns] == [True, True, False]


def test_a_slope_that_varies_survives_the_dropping_of_one_that_does_not():
    rng = np.random.default_rng(0)
    token, s, noise = rng.integers(0, 40, 300), rng.normal(size=300), rng.normal(size=300)
    one = pl.DataFrame(
        {"token": token, "s": s, "y": noise + rng.normal(size=40)[token] * s + rng.normal(size=40)[token]}
    )
    table = pl.concat(one.with_columns(pl.col("y") + n, speaker=n) for n in range(6))
    fitted = regress("m", table, pl.Series([True]), "y", ["s"], {"speaker": ["s"], "token": ["s"]})
    assert fitted.simplified == ["correlations dropped", "speaker slope dropped"]
    assert fitted.model.formula == "y ~ s + (1 | speaker) + (1 + s || token)"


def test_semantics_lowers_in_domain_perplexity_on_ami(data):
    ami = talkbits.read(data / "ami.tar.xz")
    scores = held_out(ami).filter(ami["kind"] == "content")
    assert 2 ** (scores["surprisal_semantic"] - scores["surprisal_ngram"]).mean() <= 0.97


@pytest.mark.parametrize(
    "layout", ["sentence lists", "one text, cut at each reader's pauses", "reading times"]
)
def test_text_that_all_speakers_read_is_as_surprising_as_if_one_had(layout):
    rng, script = np.random.default_rng(0), markov_sentences(400, types=150)
    rows = []
    for reader in range(12):
        lines = [script[n] for n in rng.permutation(400)[:250]] if layout == "sentence lists" else script
        said = [(n, word) for n, line in enumerate(lines) for word in line]
        if layout.startswith("one text"):
            said = zip(
                np.cumsum(rng.random(len(said)) < 0.1).tolist(), (word for _, word in said), strict=True
            )
        recording = "text" if layout == "reading times" else f"r{reader}"
        rows += [(recording, f"s{reader}", 1000 * reader + n, word) for n, word in said]
    read = build_table(pl.DataFrame(rows, ["recording", "speaker", "sentence", "word"], orient="row"))
    alone = held_out(untimed(script))["surprisal_ngram"].mean()
    assert held_out(read)["surprisal_ngram"].mean() == pytest.approx(alone, abs=0.35)
    assert "share much of their text" in make_folds(read).description


def test_the_speech_rate_does_not_tell_which_words_the_neighbours_are(words):
    """Everyone speaks at one rate, but each word has a length of its own that its spelling hides."""
    own = pl.Series(np.random.default_rng(4).lognormal(-1.3, 0.4, 1000)).gather(words["token"].rank("dense"))
    end = pl.col("duration").cum_sum().over("speaker")
    table = words.with_columns(duration=own).with_columns(start=end - pl.col("duration"), end=end)
    rates = add_controls(table.hstack(held_out(table)), make_folds(table), DurationSettings())["local_rate"]
    assert rates.log().std() < 0.03
