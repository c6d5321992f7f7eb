"""Reading corpora: whole from Python, through `convert`, and in batches, beside lhotse's reader for AMI."""

import logging
import os
import shutil
import tarfile
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

from benchmarks.harness import TALKBITS, Bench, Row, time_command, time_python


def run(bench: Bench) -> Iterator[Row]:
    ami = _ami_folder(bench)
    inputs = {"AMI, a folder": ami}
    if bench.size == "real":
        inputs |= {
            "AMI, tar.xz": bench.data / "ami.tar.xz",
            "Switchboard, tar.xz": bench.data / "switchboard.tar.xz",
        }
    for name, path in inputs.items():
        timing = time_python(_read, path)
        yield Row("read", name, "Python", timing, f"{timing.value:,} words")
    if bench.size != "tenfold":
        peer = time_python(_lhotse, ami) if find_spec("lhotse") else None
        yield Row("read", "AMI, a folder", "lhotse", peer, "" if peer else "not installed")
    table = bench.scratch / "ami.parquet"
    yield Row("convert", "AMI, a folder", "command", time_command([*TALKBITS, "convert", ami, "-o", table]))
    csv = bench.scratch / "ami.csv"
    yield Row("copy in batches", "AMI, Parquet to CSV", "Python", time_python(_copy, table, csv))
    yield Row("copy in batches", "AMI, CSV to Parquet", "Python", time_python(_copy, csv, table))
    if bench.size != "tenfold":
        grids = bench.scratch / "textgrids"
        yield Row(
            "convert",
            "AMI, to TextGrids",
            "command",
            time_command([*TALKBITS, "convert", table, "--to", "textgrid", "-o", grids]),
        )
        yield Row("read", "AMI, TextGrids", "Python", time_python(_read, grids))


def _ami_folder(bench: Bench) -> Path:
    """Four meetings, all of them, or all of them under ten sets of names."""
    place = bench.scratch / "reading"
    shutil.rmtree(place, ignore_errors=True)
    with tarfile.open(bench.data / "ami.tar.xz") as archive:
        for member in archive:
            if bench.size != "small" or "ES2002" in member.name or "corpusResources" in member.name:
                archive.extract(member, place, filter="data")
    folder = place / "ami"
    if bench.size == "tenfold":
        listing = folder / "corpusResources/meetings.xml"
        meetings = listing.read_bytes()
        for copy in range(1, 10):
            other = place / f"copy{copy}"
            (other / "words").mkdir(parents=True)
            shutil.copytree(listing.parent, other / "corpusResources")
            renamed = meetings.replace(b'observation="', f'observation="{copy}'.encode())
            (other / "corpusResources/meetings.xml").write_bytes(renamed)
            for file in (folder / "words").iterdir():
                os.link(file, other / "words" / f"{copy}{file.name}")
        return place
    return folder


def _read(path: Path) -> Callable[[], int]:
    from talkbits.formats.reading import read

    return lambda: read(path).height


def _copy(source: Path, target: Path) -> Callable[[], None]:
    from talkbits.formats.reading import read_batches
    from talkbits.formats.writing import write_batches

    return lambda: write_batches(read_batches(source), target)


def _lhotse(folder: Path) -> Callable[[], int]:
    from lhotse.recipes.ami import parse_ami_annotations

    # Its warning for each punctuation mark would be timed too.
    logging.disable(logging.WARNING)
    return lambda: len(parse_ami_annotations(folder))
