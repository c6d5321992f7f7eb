"""Any causal language model of transformers, as a talkbits model. Importing this needs no torch."""

import hashlib
import json
import os
import threading
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.files import PathLike
from talkbits.models.base import Model, ScoreOptions
from talkbits.models.neural.source import find_source
from talkbits.models.neural.texts import spellings, texts
from talkbits.models.neural.tree import UNSCORED, build_tree

DEFAULT_WINDOW, SMALLEST_WINDOW = 1024, 16

# One call uses all cores and sets switches that are global to torch, so a worker's threads take turns.
_one_at_a_time = threading.Lock()


class NeuralModel(Model):
    """Word surprisal in bits, with the word-boundary correction (Pimentel and Meister 2024).

    `name_or_folder` is a folder, a name on the Hugging Face Hub, or `NAME@REVISION`. `window` is the most
    tokens read at once; by default 1,024, or the model's own limit if that is lower. `fast=False` forces the
    plain path. Weights are loaded on first use, once in each process.
    """

    kind = "neural"
    costly = True
    threaded = True

    def __init__(self, name_or_folder: PathLike, *, window: int | None = None, fast: bool = True) -> None:
        if not (find_spec("torch") and find_spec("transformers")):
            raise TalkbitsError(
                f"hf:{name_or_folder} needs the extra neural. "
                'In the talkbits folder, run: pip install ".[neural]"'
            )
        self.source = find_source(os.fspath(name_or_folder))
        from talkbits.models.neural.loading import read_config, read_splitter

        config = read_config(self.source)
        # Refuses a model that cannot be used now, and not after the other stages of a long run.
        read_splitter(self.source, config)
        self.architecture: str = config.model_type
        self.window = _choose_window(window, config.get_text_config(), self.source.name)
        self.fast = fast

    def score_rows(self, words: pl.DataFrame, options: ScoreOptions) -> pl.DataFrame:
        from talkbits.models.neural.loading import exact_arithmetic, load_network

        stretches = list(texts(words, options.context))
        forms, marks = (column.to_list() for column in spellings(words))
        with _one_at_a_time, exact_arithmetic():
            network = load_network(self.source, self.window, self.fast)
            splitter = network.splitter
            tree = build_tree(
                stretches, splitter.split(forms, marks), start_token=splitter.start_token, window=self.window
            )
            bits = pl.Series(self.columns[0], network.surprisal(tree))
        if not bits.filter(tree.last != UNSCORED).is_finite().all():
            raise TalkbitsError(f"{self.source.name}: gives scores that are not numbers. Check its weights.")
        return bits.fill_nan(None).to_frame()

    def remarks(self, words: pl.DataFrame, scores: pl.DataFrame) -> dict[str, int]:
        why = f"the tokenizer cannot spell them, or needs over {self.window // 4} tokens to"
        return {f"words have no score, as {why}": scores[self.columns[0]].null_count()}

    def describe(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "name": self.source.name,
            "revision": self.source.revision,
            "architecture": self.architecture,
            "window": self.window,
            "precision": "fp32",
            "word_boundary_correction": True,
            **{library: version(library) for library in ("torch", "transformers", "tokenizers")},
        }

    @property
    def identity(self) -> str:
        return hashlib.sha256(json.dumps([self.describe(), self.fast], sort_keys=True).encode()).hexdigest()


def _choose_window(asked: int | None, config: Any, name: str) -> int:
    limits = (getattr(config, key, None) for key in ("max_position_embeddings", "max_seq_len"))
    limit: int | None = next((limit for limit in limits if limit and limit > 0), None)
    window = min(DEFAULT_WINDOW, limit or DEFAULT_WINDOW) if asked is None else asked
    if window < SMALLEST_WINDOW:
        raise TalkbitsError(f"{name}: the window must be at least {SMALLEST_WINDOW} tokens, not {window}.")
    if limit and window > limit:
        raise TalkbitsError(f"{name}: reads at most {limit} tokens, so the window cannot be {window}.")
    return window
