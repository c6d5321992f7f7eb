import pickle
from collections import Counter

import numpy as np
import polars as pl
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2

import talkbits
from benchmarks.prosody_accuracy import falls
from talkbits.errors import TalkbitsError, TooFewDataError
from talkbits.features.acoustic import speaker_scales
from talkbits.features.audio_files import find_audio
from talkbits.features.timing import timing_features
from talkbits.models.prosody.attribution import feature_factors
from talkbits.models.prosody.network import Network, dropout_masks
from talkbits.words import build_table
from tests.planted_prosody import RATE, perform, planted_words, save_audio

METHODS = ["ward", "learned"]


@pytest.fixture(scope="module")
def training():
    return planted_words(5, 120)


@pytest.fixture(scope="module")
def folder(training, tmp_path_factory):
    save_audio(training, folder := tmp_path_factory.mktemp("training"))
    return folder


@pytest.fixture(scope="module")
def models(training, folder):
    return {method: talkbits.train_prosody(training, method=method, audio=folder) for method in METHODS}


@pytest.fixture(scope="module")
def unseen():
    return planted_words(1, 25, seed=1)


@pytest.mark.parametrize("method", METHODS)
@given(row=st.integers(0, 60))
@settings(max_examples=15)
def test_the_distribution_sums_to_one_and_agrees_with_the_columns(models, unseen, method, row):
    distribution = models[method].distribution(unseen, row)
    assert distribution["probability"].sum() == pytest.approx(1, abs=1e-9)
    assert (distribution["probability"] / distribution["ratio"]).sum() == pytest.approx(1, abs=1e-9)
    _, probability, ratio = distribution.filter(token=unseen["token"][row]).row(0)
    scored = talkbits.score(unseen, {"p": models[method]})["surprisal_p", "ratio_p"].row(row)
    assert scored == pytest.approx((-np.log2(probability), ratio), rel=1e-9)


@pytest.mark.parametrize("method", METHODS)
@given(row=st.integers(0, 60), seed=st.integers(0, 1000))
@settings(max_examples=12)
def test_nothing_from_the_onset_on_changes_the_distribution(
    models, unseen, tmp_path_factory, method, row, seed
):
    random, onset, sound = np.random.default_rng(seed), unseen["start"][row], perform(unseen)

    def heard(words, samples):
        soundfile.write((folder := tmp_path_factory.mktemp("heard")) / "call0.wav", samples, RATE)
        return find_audio(words, folder)

    def distorted(time):
        return pl.when(time > onset).then(onset + (time - onset) * stretch).otherwise(time)

    stretch, is_target = random.uniform(0.3, 0.9), pl.int_range(pl.len()) == row
    # The other's word that is still being said changes its end and its identity too.
    is_unknown = (pl.col("end") > onset) | is_target
    changed = build_table(
        unseen.select(
            "recording",
            "speaker",
            "position",
            "channel",
            start=distorted(pl.col("start")),
            end=distorted(pl.col("end")),
            word=pl.when(is_unknown).then(pl.col("word").shuffle(seed)).otherwise("word"),
        )
    )
    noisy = sound.copy()
    noisy[round(onset * RATE) :] = random.normal(0, 0.1, noisy[round(onset * RATE) :].shape)
    audio = heard(unseen, sound)
    scales = speaker_scales(unseen, audio)
    before = models[method].distribution(unseen, row, audio=audio, scales=scales)
    after = models[method].distribution(changed, row, audio=heard(changed, noisy), scales=scales)
    assert before.equals(after)
    assert row < 3 or not before.equals(models[method].distribution(unseen, row))


def test_ward_matches_the_plain_formula(training, unseen):
    model = talkbits.train_prosody(training, method="ward")
    means = dict(training.group_by("token").agg(pl.col("duration").mean()).rows())
    edges = [0.1, 0.2, 0.3, 0.4, *np.arange(0.5, 9.6, 0.5)]

    def buckets(words):
        for row, found in enumerate(timing_features(words).to_dicts()):
            times = [(name, found[name]) for name in ("time_into_utterance", "time_since_other")]
            own = [(name, sum(time >= edge for edge in edges)) for name, time in times if time is not None]
            if found["place_in_utterance"]:
                rate = words["duration"][row - 1] / means[words["token"][row - 1]]
                own.append(("rate", (rate >= 0.89) + (rate >= 1.11)))
            yield own

    pairs = Counter(
        (b, token) for own, token in zip(buckets(training), training["token"], strict=True) for b in own
    )
    sizes, overall = Counter(b for b, _ in pairs.elements()), Counter(training["token"])

    def factor(bucket, token):
        count, expected = pairs[bucket, token] or 1, sizes[bucket] * overall[token] / training.height
        return (
            1
            if expected < 5
            else (count / expected) ** (0.3 * chi2.cdf((count - expected) ** 2 / expected, 1))
        )

    scored, places = talkbits.score(unseen, {"p": model}), timing_features(unseen)["place_in_utterance"]
    for row, own in list(enumerate(buckets(unseen)))[::4]:
        trigram = dict(model.ngram.distribution(unseen["token"][row - places[row] : row].to_list()).rows())
        del trigram["</s>"]
        boosted = {token: p * np.prod([factor(b, token) for b in own]) for token, p in trigram.items()}
        token = unseen["token"][row]
        probability = boosted[token] / sum(boosted.values())
        expected = -np.log2(probability), probability / (trigram[token] / sum(trigram.values()))
        assert scored["surprisal_p", "ratio_p"].row(row) == pytest.approx(expected, rel=1e-5)


def test_the_gradient_matches_finite_differences(models, unseen):
    model, random = models["learned"], np.random.default_rng(0)
    network, events = model.booster.network, model.events(unseen, model.context(unseen, None))
    batch = model.batch(events, np.arange(unseen.height))
    slopes = Network(np.zeros_like(network.parameters), network.class_of_word, network.scales)
    network.add_gradient(
        batch, model.mixture, np.ones_like(dropout_masks(unseen.height, random)), slopes.layers
    )

    def loss(layer, step):
        moved = Network(network.parameters.copy(), network.class_of_word, network.scales)
        moved.layers[layer][:] += step
        return -model.mixture.log_probabilities(np.exp(moved.log_weights(batch)), batch).mean()

    for layer, slope in enumerate(slopes.layers):
        step = 1e-4 * random.random(slope.shape) * np.sign(slope)
        assert (loss(layer, step) - loss(layer, -step)) / 2 == pytest.approx((slope * step).sum(), rel=0.03)


@pytest.mark.parametrize("method", METHODS)
def test_a_missing_feature_has_a_factor_of_one(models, unseen, method):
    model = models[method]
    events = model.events(unseen, model.context(unseen, None))
    row = unseen.select(pl.arg_where(pl.col("planted_speaking_rate") & (pl.col("token") == "afterslow")))[
        0, 0
    ]
    factors, _ = feature_factors(model, model.batch(events, np.array([row])))
    assert factors["volume"] == factors["own_low_pitch"] == 1
    assert factors["speaking_rate"] > 1


@pytest.mark.parametrize("method", METHODS)
def test_planted_timing_gains_and_shuffled_timing_does_not(method):
    words = planted_words(16, 270)
    is_test = (words["recording"].rle_id() >= 6).to_numpy()
    assert falls(words, ~is_test, is_test, method, shuffled=False)["net"].low > 0.02
    assert falls(words, ~is_test, is_test, method, shuffled=True)["net"].value < 0.003


@pytest.mark.parametrize("seed", range(3))
def test_a_small_corpus_without_a_link_gets_ratios_near_one(seed):
    words = planted_words(6, 100, seed=seed)
    words = build_table(words.select("recording", "speaker", "start", "end", pl.col("word").shuffle(seed)))
    model = talkbits.train_prosody(words.filter(pl.col("recording") != "call0"))
    assert talkbits.score(words.filter(recording="call0"), {"p": model})["ratio_p"].log().abs().max() < 0.1


def test_training_is_the_same_on_any_number_of_cores(training, folder, models):
    with talkbits.running_on(jobs=1):
        assert talkbits.train_prosody(training, audio=folder).identity == models["learned"].identity


@pytest.mark.parametrize("method", METHODS)
def test_the_model_survives_a_file_and_a_pickle(models, training, folder, tmp_path, method):
    models[method].save(tmp_path / "model")
    words = training.filter(recording="call1")
    expected = talkbits.score(words, {"p": models[method]}, audio=folder)
    for copy in (tmp_path / "model", pickle.loads(pickle.dumps(models[method]))):
        assert talkbits.score(words, {"p": copy}, audio=folder).equals(expected)


@pytest.mark.parametrize("method", METHODS)
def test_unknown_and_untimed_words_get_nulls_and_lost_audio_is_noted(models, unseen, method, caplog):
    row = pl.int_range(pl.len())
    words = build_table(
        unseen.select(
            "speaker",
            "position",
            pl.when(row != 9).then(pl.col("start", "end")).name.keep(),
            word=pl.when(row == 4).then(pl.lit("zebra")).otherwise("word"),
        )
    )
    scored = talkbits.score(words, {"p": models[method]})
    for column in scored["surprisal_p", "ratio_p"]:
        assert column.is_null().arg_true().to_list() == [4, 9]
        assert column.is_finite().all()
    assert "trained with audio, but none was found" in caplog.text
    assert talkbits.score(pl.DataFrame({"word": ["plaina"]}), {"p": models[method]})["ratio_p"].to_list() == [
        None
    ]


def test_the_command_trains_a_model_that_scores(training, unseen, tmp_path, talkbits_cli):
    training.write_parquet(tmp_path / "training.parquet")
    unseen.write_parquet(tmp_path / "unseen.parquet")
    trained = talkbits_cli(
        "train", "prosody", tmp_path / "training.parquet", "--vocabulary-size", 9, "-o", tmp_path / "m"
    )
    assert "9 in the vocabulary, timing alone" in trained.stdout
    talkbits_cli(
        "score", tmp_path / "unseen.parquet", "--model", f"p={tmp_path / 'm'}", "-o", tmp_path / "out.csv"
    )
    assert 0 < pl.read_csv(tmp_path / "out.csv")["ratio_p"].count() < unseen.height


def test_bad_input_is_refused(training):
    with pytest.raises(TalkbitsError, match="no word times"):
        talkbits.train_prosody(training.select("word"))
    with pytest.raises(TalkbitsError, match="learned or ward"):
        talkbits.train_prosody(training, method="deep")
    with pytest.raises(TalkbitsError, match="vocabulary_size must be"):
        talkbits.train_prosody(training, vocabulary_size=0)
    with pytest.raises(TooFewDataError, match="No word occurs twice"):
        talkbits.train_prosody(training.head(1))
