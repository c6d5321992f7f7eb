import math
from functools import cache

import pytest

TRAINING_TEXT = [
    "so um i think we should probably start with the buttons again",
    "and then we went to the other place yeah that's what i was gonna say",
    'She said, "Bring an umbrella," and it is there; he could (quickly) - jump at a quiz.',
]
ARCHITECTURE_SETTINGS = {
    "gpt_neo": {"attention_types": [[["global", "local"], 1]], "window_size": 4},
    "opt": {"ffn_dim": 64, "word_embed_proj_dim": 16, "init_std": 0.2},
}


def train_tokenizer(style, special):
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers
    from transformers import PreTrainedTokenizerFast

    if style == "bytes":
        tokenizer, alphabet = Tokenizer(models.BPE()), pre_tokenizers.ByteLevel.alphabet()
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    else:
        tokenizer, alphabet = Tokenizer(models.BPE(unk_token="<unk>")), []
        tokenizer.pre_tokenizer = {
            "sentencepiece": pre_tokenizers.Metaspace(prepend_scheme="first"),
            "sentencepiece without a first space": pre_tokenizers.Metaspace(prepend_scheme="never"),
            "spaceless": pre_tokenizers.Whitespace(),
        }[style]
    trainer = trainers.BpeTrainer(
        vocab_size=len(alphabet) + 90,
        special_tokens=["<unk>", "<s>", "</s>"],
        initial_alphabet=alphabet,
        show_progress=False,
    )
    tokenizer.train_from_iterator(TRAINING_TEXT, trainer)
    tokens = {"bos_token": "<s>", "eos_token": "</s>"}
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, unk_token="<unk>", **{name: tokens[name] for name in special}
    )


@pytest.fixture(scope="session")
def transformers():
    pytest.importorskip("torch")
    return pytest.importorskip("transformers")


@pytest.fixture(scope="session")
def tiny(transformers, tmp_path_factory):
    """Make the folder of a small model with random weights, large enough for context to matter."""
    import torch

    @cache
    def make(architecture="gpt2", style="bytes", special=("bos_token", "eos_token"), **settings):
        folder, tokenizer = tmp_path_factory.mktemp("model"), train_tokenizer(style, special)
        defaults = {
            "vocab_size": len(tokenizer) + 3,
            "hidden_size": 32,
            "intermediate_size": 64,
            "num_hidden_layers": 2,
            "num_attention_heads": 4,
            "num_key_value_heads": 2,
            "max_position_embeddings": 128,
            "initializer_range": 0.2,
            "bos_token_id": tokenizer.bos_token_id,
            "eos_token_id": tokenizer.eos_token_id,
        }
        config = transformers.AutoConfig.for_model(
            architecture, **defaults | ARCHITECTURE_SETTINGS.get(architecture, {}) | settings
        )
        torch.manual_seed(0)
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return make


@pytest.fixture(scope="session")
def by_formula(transformers):
    """One word's bits, from whole strings and one pass of the unchanged model, in double precision."""
    import torch

    @cache
    def load(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        begins = [id for piece, id in tokenizer.get_vocab().items() if piece[0] in "Ġ▁"]
        return tokenizer, transformers.AutoModelForCausalLM.from_pretrained(name).double().eval(), begins

    def bits(name, context, word, window=None):
        tokenizer, model, begins = load(name)
        before = tokenizer.encode(" ".join(context), add_special_tokens=False)
        ids = tokenizer.encode(" ".join([*context, word]), add_special_tokens=False)
        assert ids[: len(before)] == before
        length = len(ids) - len(before)
        while window and 1 + len(ids) > window:
            ids = ids[window // 2 :]
        start = tokenizer.eos_token_id if tokenizer.bos_token is None else tokenizer.bos_token_id
        with torch.no_grad():
            p = model(torch.tensor([[start, *ids]])).logits[0].softmax(1)[-length - 1 :]
        pieces = math.prod(p[step, id].item() for step, id in enumerate(ids[-length:]))
        space, end = p[:, begins].sum(1), p[:, tokenizer.eos_token_id]
        divisor = space[0] + end[0] if ids[-length] in begins else 1 - space[0]
        return -math.log2(pieces * (space[-1] + end[-1]) / divisor)

    return bits


@pytest.fixture(scope="session")
def scores():
    """Bits for each row of a table, as a list."""
    from talkbits.models.base import ScoreOptions
    from talkbits.models.neural.model import NeuralModel

    def score(model, words, context="sentence", **options):
        model = model if isinstance(model, NeuralModel) else NeuralModel(model, **options)
        return model.score_rows(words, ScoreOptions(context=context))["surprisal_{}"].to_list()

    return score


@pytest.fixture(scope="session")
def written():
    """An untimed word table from sentences."""
    import polars as pl

    from talkbits.words import as_words

    def table(*sentences):
        rows = [(number, word) for number, sentence in enumerate(sentences) for word in sentence.split()]
        return as_words(pl.DataFrame(rows, schema=["sentence", "word"], orient="row"))

    return table
