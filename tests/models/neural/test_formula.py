"""Scores against the plain formula, a published tool's figures, and each other."""

from functools import partial

import polars as pl
import pytest

import talkbits
from talkbits.models.neural.model import NeuralModel

SENTENCES = [
    "so i think we should start",
    "so i think so",
    "so i",
    "so i",
    'She said, "Bring an umbrella," then',
    "i thinks",
]
DISTILGPT2 = "distilbert/distilgpt2"


def expected(by_formula, model, sentences, **options):
    split = [sentence.split() for sentence in sentences]
    return [
        by_formula(model, words[:at], words[at], **options) for words in split for at in range(len(words))
    ]


def path_taken(model):
    from talkbits.models.neural.loading import load_network

    return type(load_network(model.source, model.window, model.fast)).__name__


@pytest.mark.parametrize("fast", [True, False])
@pytest.mark.parametrize("special", [("bos_token", "eos_token"), ("eos_token",)])
@pytest.mark.parametrize("style", ["bytes", "sentencepiece", "sentencepiece without a first space"])
def test_each_kind_of_tokenizer_follows_the_formula(tiny, by_formula, scores, written, style, special, fast):
    folder = tiny("llama", style, special)
    bits = scores(folder, written(*SENTENCES), fast=fast)
    assert bits == pytest.approx(expected(by_formula, folder, SENTENCES), abs=1e-3)


def test_every_packed_architecture_follows_the_formula(tiny, by_formula, scores, written):
    from talkbits.models.neural.packed import ARCHITECTURES

    for architecture in ARCHITECTURES:
        model = NeuralModel(folder := tiny(architecture))
        bits = scores(model, written(*SENTENCES))
        assert path_taken(model) == "PackedNetwork", architecture
        assert bits == pytest.approx(expected(by_formula, folder, SENTENCES), abs=1e-3), architecture


@pytest.mark.parametrize(
    ("architecture", "settings"), [("gpt_neo", {}), ("bloom", {}), ("mistral", {"sliding_window": 12})]
)
def test_other_architectures_take_the_plain_path(tiny, by_formula, scores, written, architecture, settings):
    model = NeuralModel(folder := tiny(architecture, **settings))
    bits = scores(model, written(*SENTENCES))
    assert path_taken(model) == "PlainNetwork"
    assert bits == pytest.approx(expected(by_formula, folder, SENTENCES), abs=1e-3)


def test_a_wrong_fast_path_is_caught_at_load_time(tiny, by_formula, scores, written, monkeypatch):
    monkeypatch.setattr("talkbits.models.neural.packed._log_sum_exp", lambda logits: logits.amax(1))
    model = NeuralModel(tiny(), window=100)
    bits = scores(model, written(*SENTENCES))
    assert path_taken(model) == "PlainNetwork"
    assert bits == pytest.approx(expected(by_formula, tiny(), SENTENCES), abs=1e-3)


@pytest.mark.parametrize("fast", [True, False])
@pytest.mark.parametrize("window", [16, 33])
def test_a_long_text_slides(tiny, by_formula, scores, written, window, fast):
    text = " ".join(["so um i think we should start with the other place and then"] * 6)
    bits = scores(tiny(), written(text), window=window, fast=fast)
    assert bits == pytest.approx(expected(by_formula, tiny(), [text], window=window), abs=1e-3)


def test_bare_punctuation_in_text_is_context_and_is_charged_to_no_word(tiny, by_formula, scores, written):
    first, _, last = expected(by_formula, tiny(), ["so - then"])
    assert scores(tiny(), written("so - then")) == pytest.approx([first, last], abs=1e-3)


def test_unknown_and_endless_words_are_null(tiny, scores, written):
    bits = scores(tiny("llama", "sentencepiece"), written(f"so привет we {'zq' * 200} start"))
    assert [value is None for value in bits] == [False, True, False, True, False]
    assert scores(tiny("llama", "sentencepiece"), written("привет")) == [None]


def test_null_scores_are_counted_for_the_user(tiny, written, caplog):
    scored = talkbits.score(written("so привет we start"), {"tiny": f"hf:{tiny('llama', 'sentencepiece')}"})
    assert scored["surprisal_tiny"].null_count() == 1
    assert "tiny: 1 words have no score" in caplog.text


def test_a_word_spelled_like_a_special_token_is_text(tiny):
    from talkbits.models.neural.loading import read_config, read_splitter

    source = NeuralModel(tiny()).source
    splitter = read_splitter(source, read_config(source))
    (pieces,) = splitter.split(["x<s>"], [""])
    assert pieces.known
    assert splitter.start_token not in pieces.opening + pieces.inner


def test_the_callers_reduced_precision_is_not_used(tiny, scores, written, request):
    import torch

    model, words = NeuralModel(tiny()), written(*SENTENCES)
    exact = scores(model, words)
    switch = torch.backends.mkldnn.matmul
    request.addfinalizer(partial(setattr, switch, "fp32_precision", switch.fp32_precision))
    switch.fp32_precision = "bf16"
    with torch.autocast("cpu"):
        assert scores(model, words) == pytest.approx(exact, abs=1e-5)
    assert switch.fp32_precision == "bf16"


def test_a_real_model_follows_the_formula_in_any_script(transformers, by_formula, scores, written):
    sentences = ["so we we th- went", "so we ordered crème", "Привет 世界"]
    model = NeuralModel(DISTILGPT2)
    bits = scores(model, written(*sentences))
    assert path_taken(model) == "PackedNetwork"
    assert bits == pytest.approx(expected(by_formula, DISTILGPT2, sentences), abs=1e-3)
    assert scores(model, written("so we ordered cre\u0300me")) == pytest.approx(bits[5:9], abs=1e-3)
    revision = model.describe()["revision"]
    assert len(revision) == 40
    assert NeuralModel(f"{DISTILGPT2}@{revision}").identity == model.identity


def test_gpt2_agrees_with_wordsprobability(transformers, data, scores, talkbits_cli, tmp_path):
    reference = pl.read_csv(data / "gpt2-reference.tsv", separator="\t", quote_char=None)
    text, output = tmp_path / "sentences.txt", tmp_path / "scored.parquet"
    text.write_text("\n".join(reference.filter(position=1)["sentence"]), encoding="utf-8")
    outcome = talkbits_cli("score", text, "--model", "gpt2=hf:openai-community/gpt2", "-o", output)
    assert outcome.status == 0, outcome.stderr
    together = pl.read_parquet(output)["surprisal_gpt2"].to_list()
    assert together == pytest.approx(reference["surprisal_bits"].to_list(), abs=0.005)

    model = NeuralModel("openai-community/gpt2")
    alone = [bits for words in talkbits.read(text).partition_by("sentence") for bits in scores(model, words)]
    assert alone == pytest.approx(together, abs=1e-3)
