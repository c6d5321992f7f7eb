"""Training and scoring with the prosody models, the anomaly study, and `replicate ward`. No peer does these."""

from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

import talkbits
from benchmarks.harness import TALKBITS, Bench, Row, time_command, time_python

_WORDS = {"small": 20_000, "real": 650_000, "tenfold": 1_500_000}


def run(bench: Bench) -> Iterator[Row]:
    words = talkbits.read(bench.data / "switchboard.tar.xz")
    words = words.filter(pl.col("recording").is_in(words["recording"].head(_WORDS[bench.size]).implode()))
    whole = _saved(words, bench.scratch / "switchboard.parquet")
    if bench.size == "tenfold":
        # Ten times a corpus that is itself a tenth of all that there is.
        tenth = _saved(words.filter(pl.col("recording").rle_id() % 10 == 0), bench.scratch / "tenth.parquet")
        for corpus, name in (tenth, whole):
            command = [*TALKBITS, "analyze", corpus, "--only", "anomalies", "-o", bench.scratch / "anomalies"]
            yield Row("analyze --only anomalies", name, "command", time_command(command))
        return
    corpus, name = whole
    for method in ("ward", "learned"):
        model = bench.scratch / f"{method}.model"
        timing = time_command([*TALKBITS, "train", "prosody", corpus, "--method", method, "-o", model])
        yield Row(f"train prosody --method {method}", name, "command", timing)
        command = [
            *TALKBITS,
            "score",
            corpus,
            "--model",
            f"p={model}",
            "-o",
            bench.scratch / "scored.parquet",
        ]
        yield Row(f"score, prosody ({method})", name, "command", time_command(command))
        yield Row(f"score, prosody ({method})", name, "Python", time_python(_scoring, corpus, model))
    timing = time_command([*TALKBITS, "replicate", "ward", corpus, "-o", bench.scratch / "ward"])
    yield Row("replicate ward", name, "command", timing)


def _saved(words: pl.DataFrame, path: Path) -> tuple[Path, str]:
    words.write_parquet(path)
    return path, f"Switchboard, {words.height:,} words"


def _scoring(corpus: Path, path: Path) -> Callable[[], int]:
    words, model = talkbits.read(corpus), talkbits.load_model(path)
    talkbits.score(words.head(100), model)
    return lambda: talkbits.score(words, model).height
