"""Print progress bars and notes on standard error or in a notebook, but only inside `shown()`."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

from rich.console import Console

from cosy.notebook import notebook_bar
from cosy.terminal import without_controls

SECONDS_BETWEEN_LOG_LINES = 30
SECONDS_BEFORE_A_STEP_SHOWS = 0.3
SECONDS_BETWEEN_STEP_LINES = 10
READ_AS = "read as "  # a remark with this prefix is a note, not a warning

_log = logging.getLogger("cosy")
_console: ContextVar[Console | None] = ContextVar("console", default=None)
_has_bars = ContextVar("has_bars", default=True)


def is_main_process() -> bool:
    """Tell whether this process may print. In a distributed run, only rank 0 does."""
    return os.environ.get("RANK", "0") == "0" or "WORLD_SIZE" not in os.environ


def _is_in_notebook() -> bool:
    return Console().is_jupyter


@contextmanager
def shown() -> Iterator[None]:
    """Show progress in this thread. Elsewhere, as in a web service, nothing is printed."""
    plain: dict[str, Any] = {"markup": False, "highlight": False, "emoji": False}
    # A notebook paints standard error red, and rich's own support makes a box of every line.
    plain |= {"stderr": not _is_in_notebook(), "force_jupyter": False}
    console = Console(soft_wrap=True, quiet=not is_main_process(), **plain)
    previous = _console.set(console)
    try:
        yield
    finally:
        _console.reset(previous)


def is_shown() -> bool:
    return _console.get() is not None


def note(message: str) -> None:
    message = without_controls(message)
    if console := _console.get():
        console.print(message)
    else:
        _log.info(message)


def warn(message: str) -> None:
    message = without_controls(message)
    if console := _console.get():
        console.print(f"warning: {message}", style="yellow")
    else:
        _log.warning(message)


def report_remarks(source: str, remarks: Mapping[str, int]) -> None:
    for remark, count in remarks.items():
        report = note if remark.startswith(READ_AS) else warn
        report(remark_line(source, remark, count))


def remark_line(source: str, remark: str, count: int | None) -> str:
    """Format a remark about a source. One with no count applies to the whole source."""
    return f"{source}: {remark}" + (f": {count:,}." if count else ".")


@contextmanager
def hidden() -> Iterator[None]:
    """Hide progress bars, so that small steps inside a bar do not each flash their own."""
    previous = _has_bars.set(False)
    try:
        yield
    finally:
        _has_bars.reset(previous)


@contextmanager
def bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the amount of work just done."""
    console = _console.get()
    if console is None or total == 0 or not _has_bars.get():
        yield lambda amount: None
    elif _is_in_notebook():
        with notebook_bar(title, total) as advance:
            yield advance
    elif console.is_terminal:
        from rich.progress import Progress, TimeElapsedColumn

        with Progress(
            *Progress.get_default_columns(),
            "left,",
            TimeElapsedColumn(),
            "spent",
            console=console,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=2,
            speed_estimate_period=300,
        ) as progress:
            task = progress.add_task(title, total=total)
            yield lambda amount: progress.advance(task, amount)
    else:
        yield _log_lines(console, title, total)


@contextmanager
def step(title: str) -> Iterator[None]:
    """Show that work of an unknown length is going on. A step that ends quickly logs nothing."""
    console = _console.get()
    if console is None or not _has_bars.get():
        yield
    elif console.is_terminal and not _is_in_notebook():
        from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

        columns = SpinnerColumn("line"), "{task.description}", TimeElapsedColumn()
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as spinner:
            spinner.add_task(title, total=None)
            with hidden():
                yield
    else:
        ended = threading.Event()
        logger = threading.Thread(target=_log_step, args=(console, title, ended), daemon=True)
        logger.start()
        try:
            with hidden():
                yield
        finally:
            ended.set()
            logger.join()


def _log_step(console: Console, title: str, ended: threading.Event) -> None:
    started = time.monotonic()
    if not ended.wait(SECONDS_BEFORE_A_STEP_SHOWS):
        console.print(f"{title}.")
    while not ended.wait(SECONDS_BETWEEN_STEP_LINES):
        console.print(f"{title}: {timedelta(seconds=round(time.monotonic() - started))} spent")


def _log_lines(console: Console, title: str, total: int) -> Callable[[int], None]:
    """Return a callback that logs progress, for output that is not a terminal.

    Work can finish in bursts, so the speed is measured up to the previous call, which ended one.
    """
    started = printed = advanced = time.monotonic()
    done = 0

    def advance(amount: int) -> None:
        nonlocal done, printed, advanced
        now = time.monotonic()
        if now - printed >= SECONDS_BETWEEN_LOG_LINES:
            printed = now
            if done and done + amount < total:
                left = max(0, started + (advanced - started) * total / done - now)
                fraction = (done + amount) / total
                console.print(f"{title}: {fraction:.0%}, {timedelta(seconds=round(left))} left")
        done, advanced = done + amount, now

    return advance
