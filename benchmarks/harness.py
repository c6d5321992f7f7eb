"""Timing in fresh processes, so that each figure has its own peak memory and a cold cache. Linux only."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

Size = Literal["small", "real", "tenfold"]
TALKBITS = [sys.executable, "-m", "talkbits"]

# A process starts with its parent's peak memory, so the parent must be a small one.
_LAUNCHER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
print(time.perf_counter() - began, usage.ru_maxrss, file=open(sys.argv[1], "w"))
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float
    value: Any = None
    """What the function returned, or what the command printed."""


@dataclass(frozen=True)
class Row:
    feature: str
    input: str
    through: str
    """`command`, `Python`, or a peer's name."""
    timing: Timing | None
    remark: str = ""


@dataclass(frozen=True)
class Bench:
    """What a topic's `run(bench)` gets. It yields `Row`s."""

    data: Path
    scratch: Path
    size: Size


def time_command(arguments: Sequence[object], *, cores: int | None = None, **streams: Any) -> Timing:
    """Run a program with an empty talkbits cache, on all cores or the first few."""
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        usage = Path(folder) / "usage"
        process = subprocess.run(
            [sys.executable, "-S", "-c", _LAUNCHER, usage, *map(str, arguments)],
            env=os.environ | {"TALKBITS_CACHE": folder},
            preexec_fn=lambda: _pin(cores),
            **({"stdout": out, "stderr": err} | streams),
        )
        out.seek(0)
        err.seek(0)
        if process.returncode:
            raise RuntimeError(f"{arguments} failed:\n{err.read().decode(errors='replace')[-2000:]}")
        seconds, kilobytes = map(float, usage.read_text().split())
        return Timing(seconds, kilobytes / 1024, out.read().decode(errors="replace"))


def time_python(
    prepare: Callable[..., Callable[[], Any]], *arguments: Any, cores: int | None = None
) -> Timing:
    """In a new process, call the module-level `prepare(*arguments)`, and time the function it returns."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_timed, prepare, arguments, cores).result()


def _timed(
    prepare: Callable[..., Callable[[], Any]], arguments: tuple[Any, ...], cores: int | None
) -> Timing:
    _pin(cores)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TALKBITS_CACHE"] = cache
        work = prepare(*arguments)
        began = time.perf_counter()
        value = work()
        seconds = time.perf_counter() - began
    kilobytes = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return Timing(seconds, int(kilobytes) / 1024, value)


def _pin(cores: int | None) -> None:
    if cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
