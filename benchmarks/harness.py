"""Timing in fresh processes, so that each figure has its own peak memory and a cold cache."""

import multiprocessing
import os
import resource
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
        tempfile.TemporaryDirectory() as cache,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        began = time.perf_counter()
        process = subprocess.Popen(
            [str(argument) for argument in arguments],
            env=os.environ | {"TALKBITS_CACHE": cache},
            preexec_fn=lambda: _pin(cores),
            **({"stdout": out, "stderr": err} | streams),
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        out.seek(0)
        err.seek(0)
        if status:
            raise RuntimeError(f"{arguments} failed:\n{err.read().decode(errors='replace')[-2000:]}")
        return Timing(seconds, usage.ru_maxrss / 1024, out.read().decode(errors="replace"))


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
    return Timing(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, value)


def _pin(cores: int | None) -> None:
    if cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
