"""Run benchmark topics and print a Markdown table. Peers are used where they are installed."""

import argparse
import os
import pkgutil
import tempfile
from importlib import import_module
from pathlib import Path
from typing import get_args

from benchmarks import topics
from benchmarks.harness import Bench, Size


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(topics.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"any of {', '.join(known)}; default: all")
    parser.add_argument("--size", action="append", choices=get_args(Size), help="repeatable; default: all")
    asked = parser.parse_args()
    if unknown := set(asked.topics) - set(known):
        parser.error(f"no topic {', '.join(unknown)}")
    if not os.environ.get("TALKBITS_TEST_DATA"):
        parser.error("set TALKBITS_TEST_DATA to the folder of real corpora")
    data = Path(os.environ["TALKBITS_TEST_DATA"]).resolve()
    print(
        "| Feature | Input | Through | Seconds | Peak MB | Result |\n| --- | --- | --- | ---: | ---: | --- |"
    )
    for topic in asked.topics or known:
        for size in asked.size or get_args(Size):
            with tempfile.TemporaryDirectory() as scratch:
                for row in import_module(f"benchmarks.topics.{topic}").run(Bench(data, Path(scratch), size)):
                    cost = f"{row.timing.seconds:.2f} | {row.timing.peak_mb:,.0f}" if row.timing else " | "
                    print(
                        f"| {row.feature} | {row.input} | {row.through} | {cost} | {row.remark} |", flush=True
                    )


if __name__ == "__main__":
    main()
