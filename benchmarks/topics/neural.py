"""GPT-2 on AMI sentences, beside minicons. `real` is one meeting, ES2002a."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

import talkbits
from benchmarks.harness import TALKBITS, Bench, Row, time_command, time_python
from talkbits.models.base import Context, ScoreOptions
from talkbits.models.neural.model import NeuralModel
from talkbits.models.neural.texts import spellings

FEATURE, GPT2 = "Neural surprisal", "openai-community/gpt2"
WORDS = {"small": 260, "real": 2_600, "tenfold": 26_000}
# Sentences a batch, and then tokens a batch, which lets short sentences go in larger batches.
BATCHINGS = [(8, "sentences"), (16, "sentences"), (256, "tokens"), (512, "tokens")]


def run(bench: Bench) -> Iterator[Row]:
    if not (find_spec("torch") and find_spec("transformers")):
        return
    ami = talkbits.read(bench.data / "ami.tar.xz").filter(pl.col("recording") >= "ES2002a")
    count = WORDS[bench.size]
    table, sample = bench.scratch / "words.parquet", bench.scratch / "sample.parquet"
    ami.head(count).write_parquet(table)
    ami.head(min(count, WORDS["real"])).write_parquet(sample)
    label = f"{count:,} words of AMI, GPT-2"

    ours = time_python(_talkbits, table, "sentence")
    yield Row(FEATURE, label, "Python", ours, f"{count / ours.seconds:,.0f} words/s")
    output = bench.scratch / "scored.parquet"
    command = time_command([*TALKBITS, "score", table, "--model", f"gpt2=hf:{GPT2}", "-o", output])
    yield Row(FEATURE, label, "command", command, "with start-up and loading the model")

    if find_spec("minicons"):
        trials = {batching: time_python(_minicons, sample, *batching) for batching in BATCHINGS}
        size, unit = best = min(trials, key=lambda batching: trials[batching].seconds)
        peer = time_python(_minicons, table, *best) if bench.size == "tenfold" else trials[best]
        # minicons corrects a first word in another way, and does not count end-of-text as a boundary.
        inner = ami.head(count).select(pl.col("sentence").diff() == 0).to_series().fill_null(False).to_numpy()
        gap = np.median(np.abs(np.array(peer.value) - np.array(ours.value))[inner])
        remark = (
            f"{count / peer.seconds:,.0f} words/s in length-sorted batches of {size} {unit}, its best; "
            f"talkbits is {peer.seconds / ours.seconds:.1f} times as fast; median difference {gap:.4f} bit"
        )
        yield Row(FEATURE, label, "minicons", peer, remark)

    if bench.size != "tenfold":
        for context in ("speaker", "dialogue"):
            timing = time_python(_talkbits, table, context)
            yield Row(
                f"{FEATURE}, {context} context",
                label,
                "Python",
                timing,
                f"{count / timing.seconds:,.0f} words/s",
            )


def _talkbits(table: Path, context: Context) -> Callable[[], list[float]]:
    words, model = pl.read_parquet(table), NeuralModel(GPT2)
    model.score_rows(words.head(5), ScoreOptions())
    return lambda: talkbits.score(words, {"gpt2": model}, context=context)["surprisal_gpt2"].to_list()


def _minicons(table: Path, size: int, unit: str) -> Callable[[], list[float]]:
    from minicons.scorer import IncrementalLMScorer

    words = pl.read_parquet(table)
    forms = words.with_columns(spellings(words)).group_by("sentence", maintain_order=True).agg("form")["form"]
    sentences = forms.list.join(" ").to_list()
    scorer = IncrementalLMScorer(GPT2, "cpu")
    options = {"surprisal": True, "base_two": True, "bos_token": True, "bow_correction": True}
    scorer.token_score(sentences[:1], **options)
    # Not timed: sorting, and finding where each word's tokens end.
    pieces = [
        [len(scorer.tokenizer.encode(" " * bool(at) + form)) for at, form in enumerate(sentence)]
        for sentence in forms.to_list()
    ]
    batches: list[list[int]] = [[]]
    for index in sorted(range(len(sentences)), key=lambda index: sum(pieces[index])):
        weight = 1 + sum(pieces[index]) if unit == "tokens" else 1
        if batches[-1] and (len(batches[-1]) + 1) * weight > size:
            batches.append([])
        batches[-1].append(index)

    def work() -> list[float]:
        bits: dict[int, list[float]] = {}
        for batch in batches:
            scored = scorer.token_score([sentences[index] for index in batch], **options)
            for index, tokens in zip(batch, scored, strict=True):
                starts = np.cumsum([1, *pieces[index][:-1]])
                bits[index] = np.add.reduceat([value for _, value in tokens], starts).tolist()
        return [value for index in sorted(bits) for value in bits[index]]

    return work
