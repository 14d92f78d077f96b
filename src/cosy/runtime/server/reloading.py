"""Replace the served model while requests go on."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from queue import SimpleQueue

from cosy import progress
from cosy.errors import CosyError, first_line
from cosy.runtime.server.metrics import ServerMetrics
from cosy.runtime.server.served import Served


class Service:
    """This holds the current model, which is replaced only by one that has loaded and answered."""

    def __init__(self, served: Served) -> None:
        self.served, self.metrics = served, ServerMetrics()
        self.last_reload: str | None = None

    def reload(self, open_model: Callable[[], Served]) -> None:
        gc.collect()  # An earlier model may linger in a reference cycle.
        try:
            self.served = open_model()
        except Exception as error:  # Whatever is wrong with the new model, the old one still works.
            reason = str(error) if isinstance(error, CosyError) else first_line(error)
            result, report = "failed", progress.warn
            message = f"The reload failed, so {self.served.identity} is still served. {reason}"
        else:
            result, report = "ok", progress.note
            message = f"Reloaded. Now serving {self.served.identity}."
        self.last_reload = result
        self.metrics.reloads.labels(result).inc()
        gc.collect()
        with suppress(OSError):  # SIGHUP also comes when the terminal has closed.
            report(message)


class ReloadRequests:
    """Reloads run one at a time, and all the requests that come during one lead to one more."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[bool] = SimpleQueue()  # Unlike a lock, it is safe in a handler.

    def add(self, *signal_arguments: object) -> None:
        self._queue.put(True)

    @contextmanager
    def handled_by(self, reload: Callable[[], None]) -> Iterator[None]:
        # The context holds the console on which the thread reports.
        thread = threading.Thread(target=copy_context().run, args=(self._work, reload))
        thread.start()
        try:
            yield
        finally:
            self._queue.put(False)
            thread.join()

    def _work(self, reload: Callable[[], None]) -> None:
        while self._queue.get() and all(self._queue.get() for _ in range(self._queue.qsize())):
            reload()
