"""The one way to compile a loop: cached on disk, free of the GIL, and announced when it compiles."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from talkbits.progress import logger

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile with exact floating-point arithmetic. Indices are not checked."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def compiled_inline(function: Function) -> Function:
    """As `compiled`, for a small helper of a hot loop: a call that passes arrays costs more than its body."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", inline="always")(function))


def compiled_simd(function: Function) -> Function:
    """As `compiled`, but sums may be reordered so that they vectorise. NaN keeps its meaning."""
    relaxed = {"reassoc", "contract", "nsz", "arcp"}
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=relaxed)(function))


class _Announcer(event.Listener):
    def __init__(self) -> None:
        self.announced: set[str] = set()

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__
        if module.startswith("talkbits.") and module not in self.announced:
            self.announced.add(module)
            logger.info(f"Compiling {module} (first run only)")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())  # type: ignore[no-untyped-call]
