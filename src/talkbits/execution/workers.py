"""One ordered, bounded map, on this machine's cores or on a Dask cluster.

Local workers are threads, so a task should spend its time in compiled code that releases the GIL.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from talkbits.errors import TalkbitsError
from talkbits.progress import collecting_notes, note

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class _Resources:
    jobs: int | None = None
    client: Any = None
    cache: bool = True


# A plain stack and not a context variable, because worker threads must see it too.
_resources = [_Resources()]
_on_cluster_worker = threading.local()


@contextmanager
def running_on(
    *, jobs: int | None = None, scheduler: str | None = None, cache: bool = True
) -> Iterator[None]:
    """Within the block, use `jobs` local cores or a Dask `scheduler`, and the cache or not."""
    if jobs is not None and jobs < 1:
        raise TalkbitsError(f"jobs must be at least 1, not {jobs}.")
    with ExitStack() as stack:
        client = stack.enter_context(_connect(scheduler)) if scheduler else None
        _resources.append(_Resources(jobs, client, cache))
        stack.callback(_resources.pop)
        yield


def cache_is_on() -> bool:
    return bool(getattr(_on_cluster_worker, "cache", _resources[-1].cache))


def local_jobs() -> int:
    """How many cores to use on this machine."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _resources[-1].jobs or allowed or 1


@contextmanager
def single_threaded_algebra() -> Iterator[None]:
    """Keep BLAS to one thread, for tasks that run side by side. Sums then do not depend on the cores either."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield


def map_locally(
    task: Callable[[Item], Result], items: Iterable[Item], *, jobs: int | None = None
) -> Iterator[Result]:
    """Yield `task(item)` in order, from threads of this process. Items are drawn only as they are needed."""
    jobs = jobs or local_jobs()
    if jobs == 1:
        yield from map(task, items)
        return
    pool = ThreadPoolExecutor(jobs)
    try:
        yield from _in_order(lambda item: pool.submit(task, item), items, 2 * jobs)
    finally:
        pool.shutdown(cancel_futures=True)


def map_on_workers(
    task: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item], *, threaded: bool = False
) -> Iterator[Result]:
    """Yield `task(shared, item)` in order, from the cluster if there is one and else from local threads.

    `task` is a module-level function, and `shared` reaches each worker once. A `threaded` task uses all
    cores by itself, so locally one runs at a time.
    """
    client = _resources[-1].client
    if client is None:
        yield from map_locally(partial(task, shared), items, jobs=1 if threaded else None)
        return
    # Made by a task and not scattered, so that the scheduler can rebuild it when a worker dies.
    boxed = client.submit(_unchanged, _Box(shared), pure=False)
    slots = max(sum(client.nthreads().values()), local_jobs())
    outcomes = _in_order(
        lambda item: client.submit(_run, task, boxed, _Box(item), cache_is_on(), pure=False), items, 4 * slots
    )
    for result, notes in outcomes:
        for message in notes:
            note(message)
        yield result


def _in_order(submit: Callable[[Item], Any], items: Iterable[Item], most_pending: int) -> Iterator[Any]:
    pending: deque[Any] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) >= most_pending:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


class _Box:
    """Hides a value from Dask, which would search tuples, lists and dataclasses for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unchanged(box: _Box) -> _Box:
    return box


def _run(
    task: Callable[[Any, Any], Result], shared: _Box, item: _Box, cache: bool
) -> tuple[Result, list[str]]:
    _on_cluster_worker.cache = cache
    with collecting_notes() as notes:
        return task(shared.value, item.value), notes


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise TalkbitsError(
            '--scheduler needs the extra cluster. In the talkbits folder, run: pip install ".[cluster]"'
        ) from error
    try:
        return Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise TalkbitsError(f"No Dask scheduler answers at {address} ({error}).") from error
