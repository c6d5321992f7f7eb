"""Training and scoring the n-gram and semantic models, beside KenLM and a plain sum over the vocabulary."""

from collections.abc import Iterator
from importlib.util import find_spec

import numpy as np
import polars as pl

import talkbits
from benchmarks.corpora import ami, background, kenlm_trigram
from benchmarks.harness import TALKBITS, Bench, Row, time_command, time_python
from talkbits.words import is_lexical

_PLAIN_WORDS = 100


def run(bench: Bench) -> Iterator[Row]:
    text, corpus = background(bench), ami(bench)
    models = {kind: bench.scratch / f"{kind}.model" for kind in ("ngram", "semantic")}
    for kind, model in models.items():
        command = time_command([*TALKBITS, "train", kind, text, "-o", model])
        size = f"Wikipedia, {int(command.value.split(': ')[1].split()[0].replace(',', '')) / 1e6:.0f}M words"
        yield Row(f"train {kind}", size, "command", command)
        if bench.size != "tenfold":
            yield Row(f"train {kind}", size, "Python", time_python(_train, kind, text, model))
        if kind == "ngram" and bench.size != "tenfold" and (peer := kenlm_trigram(bench, text)):
            yield Row(
                "train ngram",
                size,
                "lmplz, build_binary",
                peer,
                f"{peer.seconds / command.seconds:.1f} times the command",
            )
    if bench.size == "tenfold":
        for kind, model in models.items():
            getattr(talkbits, f"train_{kind}")(bench.data / "wikipedia").save(model)

    words = pl.read_parquet(corpus, columns=["kind"])
    size, lexical = f"AMI, {words.height / 1e6:.2f}M words", words.select(is_lexical.sum()).item()
    timings = {kind: time_python(_score, corpus, model) for kind, model in models.items()}
    rates = {
        "ngram": lexical / timings["ngram"].seconds,
        "semantic": timings["semantic"].value / timings["semantic"].seconds,
    }
    for kind, unit in (("ngram", "words"), ("semantic", "reweighted words")):
        yield Row(f"score {kind}", size, "Python", timings[kind], f"{rates[kind]:,.0f} {unit}/s")
        command = ["score", corpus, "--model", f"m={models[kind]}", "-o", bench.scratch / "scored.parquet"]
        yield Row(f"score {kind}", size, "command", time_command([*TALKBITS, *command]))
    if (bench.scratch / "kenlm.binary").exists() and find_spec("kenlm"):
        peer = time_python(_kenlm, corpus, bench.scratch / "kenlm.binary")
        yield Row(
            "score ngram",
            size,
            "kenlm module",
            peer,
            f"{peer.seconds / timings['ngram'].seconds:.1f} times ours",
        )
    if bench.size != "tenfold":
        plain = time_python(_plain_sum, models["semantic"])
        rate = _PLAIN_WORDS / plain.seconds
        yield Row(
            "score semantic",
            f"{_PLAIN_WORDS} words",
            "one matrix product each",
            plain,
            f"{rate:.0f} words/s; ours is {rates['semantic'] / rate:,.0f} times that",
        )


def _train(kind, text, model):
    train = getattr(talkbits, f"train_{kind}")
    return lambda: train(text).save(model)


def _score(corpus, path):
    """The work returns the number of content words that have a history."""
    words, model = pl.read_parquet(corpus), talkbits.load_model(path)
    talkbits.score(words.head(100), model)
    reweighted = 0
    if model.kind == "semantic":
        lexical = talkbits.score(words, model.ngram).filter(is_lexical)
        known = (pl.col("kind") == "content") & pl.col("surprisal_ngram").is_not_null()
        reweighted = lexical.select((known & (known.cum_sum().shift(3).over("sentence") > 0)).sum()).item()
    return lambda: talkbits.score(words, model).height and reweighted


def _kenlm(corpus, binary):
    import kenlm

    model, lexical = kenlm.Model(str(binary)), pl.read_parquet(corpus).filter(is_lexical)
    sentences = (
        lexical.group_by("sentence", maintain_order=True)
        .agg(pl.col("token").str.join(" "))["token"]
        .to_list()
    )
    return lambda: len([score for line in sentences for score, _, _ in model.full_scores(line, eos=False)])


def _plain_sum(path):
    """Only the product of the content words' vectors with a history, in single precision."""
    model = talkbits.load_model(path)
    vectors = np.ones((int(model.is_content.sum()), len(model.space.margin)), np.float32)
    histories = np.random.default_rng(0).random((_PLAIN_WORDS, vectors.shape[1]), np.float32)
    return lambda: sum(float((vectors @ history).sum()) for history in histories)
