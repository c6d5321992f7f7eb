"""Opening models, and refusing those that would give wrong numbers or run code."""

import json
import pickle
import shutil
import subprocess
import sys

import pytest

from talkbits import TalkbitsError, load_model
from talkbits.models.neural.model import NeuralModel


@pytest.fixture
def folder(tiny, tmp_path):
    return shutil.copytree(tiny(), tmp_path / "model")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_without_the_extra_the_message_gives_the_install_command():
    script = """
import sys
sys.modules["torch"] = sys.modules["transformers"] = None
import talkbits
try:
    talkbits.load_model("hf:gpt2")
except talkbits.TalkbitsError as error:
    print(error)
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert 'pip install ".[neural]"' in printed.stdout


def test_a_used_model_pickles_small_and_scores_the_same(tiny, scores, written):
    model, words = load_model(f"hf:{tiny()}"), written("so we start")
    bits = scores(model, words)
    assert len(sent := pickle.dumps(model)) < 1000
    assert scores(pickle.loads(sent), words) == bits
    assert scores(model, words.clear()) == []


def test_identity_follows_the_files_and_the_window(folder, scores, written):
    model = NeuralModel(folder)
    assert NeuralModel(folder).identity == model.identity != NeuralModel(folder, window=32).identity
    edit_config(folder, layer_norm_epsilon=0.1)
    assert NeuralModel(folder).identity != model.identity
    with pytest.raises(TalkbitsError, match="has changed since"):
        scores(model, written("so"))


def test_half_precision_weights_are_run_in_full_precision(transformers, folder, by_formula, scores, written):
    transformers.AutoModelForCausalLM.from_pretrained(folder).bfloat16().save_pretrained(folder)
    assert scores(folder, written("so we"))[1] == pytest.approx(by_formula(folder, ["so"], "we"), abs=1e-3)


@pytest.mark.parametrize("architecture", ["bert", "roberta", "distilbert", "t5", "bart", "vit"])
def test_masked_and_encoder_decoder_models_are_refused(transformers, tmp_path, architecture):
    transformers.AutoConfig.for_model(architecture).save_pretrained(tmp_path)
    with pytest.raises(TalkbitsError, match="not a causal language model"):
        NeuralModel(tmp_path)


def test_a_model_that_looks_ahead_despite_its_settings_is_refused(tiny, scores, written):
    with pytest.raises(TalkbitsError, match="not a causal language model"):
        scores(tiny("bert-generation"), written("so we"))


def test_a_models_own_code_is_never_run(folder, tmp_path):
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    edit_config(folder, model_type="own", auto_map={"AutoConfig": "own.Config"})
    with pytest.raises(TalkbitsError, match="code of its own"):
        NeuralModel(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda at: (at / "model.safetensors").rename(at / "pytorch_model.bin"), "Pickled weights"),
        (lambda at: (at / "model.safetensors").write_bytes(b"cut"), "could not be loaded"),
        (lambda at: (at / "config.json").write_text("{"), "could not be loaded"),
        (lambda at: (at / "config.json").unlink(), "has no config.json"),
        (lambda at: [path.unlink() for path in at.glob("tokenizer*")], "tokenizer"),
        (lambda at: edit_config(at, n_layer=3), "lacks weights"),
        (lambda at: edit_config(at, layer_norm_epsilon=-1e9), "not numbers"),
        (lambda at: edit_config(at, quantization_config={"quant_method": "gptq"}), "is quantised"),
        (shutil.rmtree, "no such folder"),
    ],
)
def test_a_bad_folder_is_named_with_its_fault(folder, scores, written, damage, message):
    damage(folder)
    with pytest.raises(TalkbitsError, match=message) as raised:
        scores(folder, written("so we"))
    assert str(folder) in str(raised.value)


def test_unusable_tokenizers_are_refused(tiny):
    with pytest.raises(TalkbitsError, match="does not mark where words begin"):
        NeuralModel(tiny(style="spaceless"))
    with pytest.raises(TalkbitsError, match="no token for the start or end"):
        NeuralModel(tiny(special=()))


def test_a_tokenizer_too_large_for_its_model_is_refused(tiny):
    with pytest.raises(TalkbitsError, match="does not belong"):
        NeuralModel(tiny(vocab_size=100))


@pytest.mark.parametrize(("window", "message"), [(129, "at most 128"), (0, "at least 16")])
def test_an_impossible_window_is_refused(tiny, window, message):
    with pytest.raises(TalkbitsError, match=message):
        NeuralModel(tiny(), window=window)
