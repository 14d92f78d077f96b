"""Draw a progress bar in a notebook, as HTML that needs no widget library."""

import html
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

SECONDS_BETWEEN_UPDATES = 0.5


@contextmanager
def notebook_bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the work just done. Quick work shows no bar at all."""
    from IPython.display import DisplayHandle

    handle, done, is_visible = DisplayHandle(), 0, False
    started = drawn = time.monotonic()

    def advance(amount: int) -> None:
        nonlocal done, drawn, is_visible
        done, now = done + amount, time.monotonic()
        if done and now - drawn >= SECONDS_BETWEEN_UPDATES:
            left = timedelta(seconds=round((now - started) * max(0, total - done) / done))
            status = f"{done / total:.0%}, {left} left"
            bar = f'<progress value="{done}" max="{total}"></progress>'
            content = {
                "text/html": f"{html.escape(title)} {bar} {status}",
                "text/plain": f"{title}: {status}",
            }
            (handle.update if is_visible else handle.display)(content, raw=True)
            drawn, is_visible = now, True

    try:
        yield advance
    finally:
        if is_visible:
            handle.update({"text/html": "", "text/plain": ""}, raw=True)
