"""The parser: accuracy against speed on one core, beside Roark's tdparse, and the scoring of meetings.

The peer needs `tdparse` and `tdptrain` on PATH, and the `tree.functs.sfile` of its distribution beside them.
Its model is trained as its README says. Both parsers' rates leave out the time to load the model.
"""

import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

import talkbits
from benchmarks.harness import TALKBITS, Bench, Row, time_command, time_python
from talkbits.models.syntax.brackets import parse_trees, read_trees
from talkbits.models.syntax.evaluation import score_brackets
from talkbits.models.syntax.trees import BRACKET_NAMES, Tree

_BEAMS = (8, 10, 12, 14, 16)
_PEER_BEAMS = (8, 12)
_DEFAULT_BEAM = 12
_MEETINGS = {"small": 1, "real": 10, "tenfold": 100}


def run(bench: Bench) -> Iterator[Row]:
    treebank, gold = bench.data / "gum" / "train.trees", bench.data / "gum" / "test.trees"
    if bench.size == "small":
        treebank = _first_lines(treebank, 1000, bench.scratch)
        gold = _first_lines(bench.data / "gum" / "dev.trees", 100, bench.scratch)
        yield from _accuracy(bench, treebank, gold)
    elif bench.size == "real":
        yield from _accuracy(bench, treebank, gold)
        # Trained on the small treebank, the peer fails.
        yield from _peer(bench, treebank, gold)
    else:
        tenfold = bench.scratch / "tenfold.trees"
        tenfold.write_bytes(treebank.read_bytes() * 10)
        timing = time_command([*TALKBITS, "train", "syntax", tenfold, "-o", bench.scratch / "tenfold.model"])
        yield Row("train syntax", "GUM ten times over", "command", timing)
    yield from _meetings(bench, treebank)


def _first_lines(path: Path, count: int, folder: Path) -> Path:
    (folder / path.name).write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:count]))
    return folder / path.name


def _accuracy(bench: Bench, treebank: Path, gold: Path) -> Iterator[Row]:
    model, trees = bench.scratch / "written.model", read_trees(gold)
    timing = time_command([*TALKBITS, "train", "syntax", treebank, "--as-written", "-o", model], cores=1)
    yield Row("train syntax", f"GUM, {len(read_trees(treebank)):,} trees, 1 core", "command", timing)
    for beam in _BEAMS:
        timing = time_python(_parsing, model, beam, [tree.words() for tree in trees], cores=1)
        yield Row(
            _name(beam),
            f"GUM {gold.stem}, 1 core",
            "Python",
            timing,
            _result(trees, timing.value, timing.seconds),
        )


def _parsing(path: Path, beam: float, sentences: list[list[str]]) -> Callable[[], list[Tree]]:
    model = talkbits.load_model(path).with_beam(beam)
    model.parse("Compile first.")
    return lambda: model.parse_all(sentences, split=False)


def _peer(bench: Bench, treebank: Path, gold: Path) -> Iterator[Row]:
    parser, trainer = shutil.which("tdparse"), shutil.which("tdptrain")
    if not parser or not trainer or not (features := Path(trainer).with_name("tree.functs.sfile")).is_file():
        return
    training, model, text, empty, output = (
        bench.scratch / f"peer.{part}" for part in ("trees", "model", "txt", "none", "out")
    )
    trees, escapes = read_trees(gold), str.maketrans(BRACKET_NAMES)
    training.write_text("".join(f"{tree._replace(label='TOP')}\n" for tree in read_trees(treebank)), "utf-8")
    text.write_text("".join(" ".join(tree.words()).translate(escapes) + "\n" for tree in trees), "utf-8")
    empty.touch()
    timing = time_command(
        [trainer, "-t0.05", "-p", "-s(SINV(S", "-F", model, "-m", features, training], cores=1
    )
    yield Row("train syntax", f"GUM, {len(read_trees(treebank)):,} trees, 1 core", "tdptrain", timing)
    loading = time_command([parser, "-F", output, model, empty], cores=1).seconds
    for beam in _PEER_BEAMS:
        timing = time_command([parser, f"-t{beam}", "-F", output, model, text], cores=1)
        parsed = parse_trees(re.sub(r"(?m)^[^(]*", "", output.read_text("utf-8")))
        yield Row(
            _name(beam),
            f"GUM {gold.stem}, 1 core",
            "tdparse",
            timing,
            _result(trees, parsed, timing.seconds - loading),
        )


def _name(beam: float) -> str:
    return f"parse, beam {beam}" + " (default)" * (beam == _DEFAULT_BEAM)


def _result(gold: list[Tree], parsed: list[Tree], seconds: float) -> str:
    tokens = sum(len(tree.words()) for tree in gold)
    return f"F1 {score_brackets(gold, parsed).f1:.1f}, {tokens / seconds:,.0f} tokens/s"


def _meetings(bench: Bench, treebank: Path) -> Iterator[Row]:
    model, table, count = (
        bench.scratch / "spoken.model",
        bench.scratch / "meetings.parquet",
        _MEETINGS[bench.size],
    )
    # In other processes, since a child's peak memory starts from its parent's.
    time_command([*TALKBITS, "train", "syntax", treebank, "-o", model])
    time_command([*TALKBITS, "convert", bench.data / "ami.tar.xz", "-o", bench.scratch / "ami.parquet"])
    meetings = pl.scan_parquet(bench.scratch / "ami.parquet")
    chosen = meetings.select(pl.col("recording").unique().sort().head(count)).collect().to_series().to_list()
    meetings.filter(pl.col("recording").is_in(chosen)).sink_parquet(table)
    words = pl.scan_parquet(table).select(pl.len()).collect().item()
    name = f"AMI, {count} of the meetings, {words:,} words"
    command = [
        *TALKBITS,
        "score",
        table,
        "--model",
        f"syntax={model}",
        "-o",
        bench.scratch / "scored.parquet",
    ]
    timing = time_command(command)
    yield Row("score syntax", name, "command", timing, f"{words / timing.seconds:,.0f} words/s")
    for cores in (1, 2) if bench.size != "tenfold" else ():
        timing = time_python(_scoring, model, table, cores=cores)
        yield Row(
            "score syntax",
            f"{name}, on {cores} of the cores",
            "Python",
            timing,
            f"{words / timing.seconds:,.0f} words/s",
        )


def _scoring(path: Path, table: Path) -> Callable[[], int]:
    model, words = talkbits.load_model(path), pl.read_parquet(table)
    model.parse("compile first")
    return lambda: talkbits.score(words, model).height
