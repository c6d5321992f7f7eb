import numpy as np
import polars as pl
import pytest

import talkbits
from talkbits.lexicon import ENGLISH
from talkbits.models.semantic import reweighting
from tests.simulation import markov_sentences, untimed

TRAINING = markov_sentences(1500, types=120)


def plain_semantic(ngram, sentence, *, composition, dimensions, window=5, smoothing=200.0):
    """The paper's equations with dense vectors, and a sum over the whole vocabulary for each word."""
    tokens = ngram.vocabulary.tokens.to_list()
    index = {token: place for place, token in enumerate(tokens)}
    together = np.zeros((len(tokens), len(tokens)))
    for line in TRAINING:
        for at, word in enumerate(line):
            for neighbour in line[max(at - window, 0) : at] + line[at + 1 : at + 1 + window]:
                together[index.get(word, 0), index.get(neighbour, 0)] += 1
    counts = together[:, 3 : 3 + dimensions]
    p_c = counts.sum(0) / counts.sum()
    vectors = (counts + smoothing * p_c) / (counts.sum(1, keepdims=True) + smoothing) / p_c
    is_content = np.array([token[0] != "<" and token not in ENGLISH.function_words for token in tokens])
    for at, word in enumerate(sentence):
        p = ngram.distribution(sentence[:at])["probability"].to_numpy(writable=True)
        history = None
        for earlier in (index.get(each, 0) for each in sentence[: max(at - 2, 0)]):
            if is_content[earlier]:
                v = vectors[earlier]
                history = v if history is None else history * v if composition == "multiply" else history + v
                history = history / (history @ p_c)
        if history is not None:
            weighted = (p * (vectors @ (history * p_c)))[is_content]
            p[is_content] = weighted / weighted.sum() * p[is_content].sum()
        yield -np.log2(p[index[word]]) if word in index else np.nan


@pytest.mark.parametrize("composition", ["multiply", "add"])
@pytest.mark.parametrize(("dimensions", "fewest_stored"), [(40, 5), (2000, 10_000)])
def test_equals_a_plain_sum_over_the_vocabulary(monkeypatch, composition, dimensions, fewest_stored):
    monkeypatch.setattr(reweighting, "_FEWEST_SUCCESSORS", fewest_stored)
    settings = {"composition": composition, "dimensions": dimensions}
    model = talkbits.train_semantic(untimed(TRAINING), **settings)
    test = markov_sentences(6, types=120, seed=5)
    test[0].insert(2, "zebra")
    scored = talkbits.score(untimed(test), {"s": model, "n": model.ngram})
    expected = [bits for line in test for bits in plain_semantic(model.ngram, line, **settings)]
    np.testing.assert_allclose(scored["surprisal_s"].to_numpy(), expected, atol=1e-5)
    assert (scored["surprisal_s"] - scored["surprisal_n"]).abs().max() > 0.05


@pytest.mark.parametrize("composition", ["multiply", "add"])
@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_probabilities_sum_to_one(composition, order):
    model = talkbits.train_semantic(untimed(TRAINING), composition=composition, order=order)
    for line in markov_sentences(8, types=120, seed=2):
        assert model.distribution(line)["probability"].sum() == pytest.approx(1, abs=1e-5)


def test_an_endless_sentence_stays_finite_and_no_word_sees_a_later_one(tmp_path):
    talkbits.train_semantic(untimed(TRAINING)).save(tmp_path / "m")
    line = [word for sentence in TRAINING[:400] for word in sentence]
    whole, start = (
        talkbits.score(untimed([part]), {"s": tmp_path / "m"})["surprisal_s"] for part in (line, line[:50])
    )
    assert whole.drop_nulls().is_finite().all()
    assert whole.head(50).equals(start)


def test_wikipedia_lowers_content_word_perplexity_on_ami(data):
    model = talkbits.train_semantic(data / "wikipedia")
    scored = talkbits.score(data / "ami.tar.xz", {"s": model, "n": model.ngram}).filter(kind="content")
    assert (
        scored.select(pl.lit(2.0).pow((pl.col("surprisal_s") - pl.col("surprisal_n")).mean())).item() <= 0.92
    )
