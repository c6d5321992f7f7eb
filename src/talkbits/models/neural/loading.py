"""From a model's files to a network that has been checked."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
import torch
import transformers

from talkbits.errors import TalkbitsError
from talkbits.execution.workers import local_jobs
from talkbits.models.neural.network import Network, PlainNetwork
from talkbits.models.neural.packed import PackedNetwork, can_pack
from talkbits.models.neural.pieces import Splitter
from talkbits.models.neural.source import Source, first_line
from talkbits.models.neural.texts import Text
from talkbits.models.neural.tree import Tree, build_tree
from talkbits.progress import logger

_TOLERANCE_BITS = 0.001
_PROBE = ("so we could start again", "so we went there", "it is")
_NOT_CAUSAL = "is not a causal language model: a word's score would see later words. Choose one like GPT-2."


def read_config(source: Source) -> Any:
    """The model's settings, if it is one that can be scored. No weights are read."""
    with _reading(source):
        config = transformers.AutoConfig.from_pretrained(source.settings_folder(), trust_remote_code=False)
    is_masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not getattr(
        config, "is_decoder", False
    )
    if config.is_encoder_decoder or is_masked or type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        raise TalkbitsError(f"{source.name}: this {config.model_type} model {_NOT_CAUSAL}")
    if getattr(config, "quantization_config", None):
        raise TalkbitsError(
            f"{source.name}: is quantised, which can move a word's surprisal by several bits. Use the "
            "model that it was made from."
        )
    return config


def read_splitter(source: Source, config: Any) -> Splitter:
    folder = source.folder()
    with _reading(source):
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        return Splitter(tokenizer, config.get_text_config(), source.name)


@lru_cache(maxsize=2)
def load_network(source: Source, window: int, fast: bool) -> Network:
    """The fast path if it applies and agrees with the plain one on a few sentences, and else the plain."""
    source.check_unchanged()
    config = read_config(source)
    splitter = read_splitter(source, config)
    packs = can_pack(config, window)
    plain = PlainNetwork(_read_weights(source, "sdpa" if packs else "eager"), splitter)
    _check_causal(plain, source)
    if not (fast and packs):
        return plain
    probe = _probe_tree(splitter, window)
    expected = plain.surprisal(probe, quiet=True)
    try:
        packed = PackedNetwork(plain.model, splitter)
        np.testing.assert_allclose(packed.surprisal(probe, quiet=True), expected, 0, _TOLERANCE_BITS)
    except Exception as error:  # It leans on internals of torch and transformers, which may change.
        logger.info(f"{source.name}: using the slower, plain path ({first_line(error)}).")
        return PlainNetwork(_read_weights(source, "sdpa"), splitter)
    return packed


@contextmanager
def exact_arithmetic() -> Iterator[None]:
    """Full fp32 on at most `--jobs` threads, whatever the calling program has asked of torch."""
    backends: Any = torch.backends
    switches = [backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul, backends.mkldnn.conv]
    precisions, threads = [switch.fp32_precision for switch in switches], torch.get_num_threads()
    try:
        for switch in switches:
            switch.fp32_precision = "ieee"
        torch.set_num_threads(min(threads, local_jobs()))
        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            yield
    finally:
        torch.set_num_threads(threads)
        for switch, precision in zip(switches, precisions, strict=True):
            switch.fp32_precision = precision


def _read_weights(source: Source, attention: str) -> Any:
    with _reading(source):
        loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
            source.folder(),
            dtype=torch.float32,
            attn_implementation=attention,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
    model, report = loaded
    # transformers fills these with random numbers.
    if missing := sorted(report["missing_keys"]):
        raise TalkbitsError(
            f"{source.name}: lacks weights that a language model needs, such as {missing[0]}. Use a model "
            "that was saved with its language-modelling head."
        )
    return model.to("cuda" if torch.cuda.is_available() else "cpu").eval().requires_grad_(False)


def _probe_tree(splitter: Splitter, window: int) -> Tree:
    forms: list[str] = []
    texts = []
    for sentence in _PROBE:
        in_turn = list(range(len(sentence.split())))
        texts.append(Text(len(forms), in_turn, in_turn, in_turn))
        forms += sentence.split()
    pieces = splitter.split(forms, [""] * len(forms))
    return build_tree(texts, pieces, start_token=splitter.start_token, window=window)


def _check_causal(network: Network, source: Source) -> None:
    """Settings do not reveal every model that looks ahead, so try one beginning with two endings."""
    start = network.splitter.start_token
    ids = network.tensor(np.array([[start, start], [start, 0 if start else 1]]))
    with _reading(source), torch.inference_mode():
        logits = network.model(input_ids=ids, attention_mask=torch.ones_like(ids), use_cache=False).logits
    if logits[:, 0].log_softmax(1).diff(dim=0).abs().max() > _TOLERANCE_BITS:
        raise TalkbitsError(f"{source.name}: {_NOT_CAUSAL}")


@contextmanager
def _reading(source: Source) -> Iterator[None]:
    """Silence transformers, and turn the many errors that it has for bad files into ours."""
    logging: Any = transformers.logging
    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except TalkbitsError:
        raise
    except Exception as error:
        if "trust_remote_code" in str(error):
            raise TalkbitsError(
                f"{source.name}: needs code of its own, which talkbits never runs. Choose a model that "
                "transformers supports by itself."
            ) from error
        raise TalkbitsError(
            f"{source.name}: could not be loaded ({first_line(error)}). "
            "Fetch it again, or upgrade transformers."
        ) from error
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()
