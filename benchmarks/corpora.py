"""The real corpora at each size."""

import lzma
import shutil
from pathlib import Path

import polars as pl

import talkbits
from benchmarks.harness import Bench, Timing, time_command
from talkbits.formats.options import ReadOptions
from talkbits.models.options import NgramSettings, SampleSettings
from talkbits.models.training_text import training_input
from talkbits.models.vocabulary import END, START

_ROTATED = b"bcfgkmpvwy"


def background(bench: Bench) -> Path:
    """A twentieth of Wikipedia, all of it, or ten copies.

    Each copy rotates ten letters differently, so it brings new words and n-grams: more than real text would.
    """
    folder = bench.data / "wikipedia"
    if bench.size != "tenfold":
        return folder / "part-19.txt.xz" if bench.size == "small" else folder
    copies = bench.scratch / "wikipedia"
    copies.mkdir(exist_ok=True)
    for part in sorted(folder.iterdir()):
        text = lzma.decompress(part.read_bytes())
        for turn in range(10):
            letters = _ROTATED[turn:] + _ROTATED[:turn]
            table = bytes.maketrans(_ROTATED + _ROTATED.upper(), letters + letters.upper())
            (copies / f"{turn}-{part.stem}").write_bytes(text.translate(table))
    return copies


def ami(bench: Bench) -> Path:
    """As Parquet: eight meetings, all, or ten copies of each, in which speakers have new names."""
    words = talkbits.read(bench.data / "ami.tar.xz")
    if bench.size == "small":
        words = words.filter(pl.col("recording").str.contains("^ES200[2-9]a"))
    elif bench.size == "tenfold":
        # Each copy has other words shuffled, or the copies would be taken for readings of one text.
        moved = pl.col("word", "token", "kind")
        words = pl.concat(
            words.with_columns(
                pl.when(pl.col("position") % 4 == 1)
                .then(moved.shift(1000 * copy + 1, fill_value="content"))
                .otherwise(moved),
                pl.col("recording", "speaker").str.replace("^", str(copy)),
                pl.col("sentence") + copy * 1_000_000,
            )
            for copy in range(10)
        )
    words.write_parquet(bench.scratch / "ami.parquet")
    return bench.scratch / "ami.parquet"


def kenlm_trigram(bench: Bench, text: Path) -> Timing | None:
    """Time `lmplz` and `build_binary`. Their input is decompressed and tokenised for them, off the clock."""
    if not (shutil.which("lmplz") and shutil.which("build_binary")):
        return None
    with training_input(text, ReadOptions()) as source:
        sequences = source.read(SampleSettings(), NgramSettings().min_count).sequences
    tokens = sequences.vocabulary.tokens.clone().scatter([0, END], ["RARE", "\n"])
    plain, arpa = bench.scratch / "tokens.txt", bench.scratch / "kenlm.arpa"
    plain.write_text(tokens.gather(sequences.ids[sequences.ids != START]).str.join(" ").item().rstrip(" "))
    estimate = [
        "lmplz",
        "-o",
        3,
        "-S",
        "4G",
        "-T",
        bench.scratch,
        "--discount_fallback",
        "--text",
        plain,
        "--arpa",
        arpa,
    ]
    steps = [time_command(estimate), time_command(["build_binary", arpa, bench.scratch / "kenlm.binary"])]
    return Timing(sum(step.seconds for step in steps), max(step.peak_mb for step in steps))
