"""Progress bars and notes, both on stderr. Bars show only inside `showing_progress`."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")

logger = logging.getLogger("talkbits")
_displays: list["Progress"] = []


def note(message: str) -> None:
    """Tell the user something that bears on the result. Reports repeat it."""
    logger.warning(message)


@contextmanager
def collecting_notes() -> Iterator[list[str]]:
    """Gather the distinct notes given inside the block; they still reach the user."""
    notes: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        is_new = record.getMessage() not in notes
        if is_new:
            notes.append(record.getMessage())
        return is_new

    logger.addFilter(keep)
    try:
        yield notes
    finally:
        logger.removeFilter(keep)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Draw a bar for each running step, and leave a line for each slow one that has ended."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    display = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )

    class ToConsole(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            console.print(("note: " if record.levelno >= logging.WARNING else "") + record.getMessage())

    handler, level = ToConsole(), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    _displays.append(display)
    try:
        yield
    finally:
        if display.live.is_started:
            display.stop()
        _displays.pop()
        logger.removeHandler(handler)
        logger.setLevel(level)


def track(
    items: Iterable[Item],
    description: str,
    total: int | None = None,
    *,
    weight: Callable[[Item], int] = lambda _: 1,
) -> Iterator[Item]:
    """Yield the items, advancing a progress bar by each one's weight."""
    if not _displays:
        yield from items
        return
    display = _displays[-1]
    task = display.add_task(description, total=len(items) if isinstance(items, Sized) else total)
    display.start()
    began, done = time.monotonic(), 0
    try:
        for item in items:
            yield item
            done += weight(item)
            display.update(task, completed=done)
    finally:
        display.remove_task(task)
        # Results go to stdout between steps, and must not be drawn over.
        if not display.tasks and display.live.is_started:
            display.stop()
    if (seconds := time.monotonic() - began) >= 1:
        logger.info(f"{description:<48} {'━' * 16} {done}/{done} {seconds:.0f} s")


@contextmanager
def step(description: str) -> Iterator[None]:
    """Show one piece of work that has no parts to count."""
    for _ in track([None], description):
        yield
