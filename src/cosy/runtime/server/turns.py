"""Schedule requests on the model, one batch or slice at a time."""

import asyncio
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import Context, copy_context
from functools import partial
from typing import Any, TypeVar

from cosy.batching import pass_runner

Result = TypeVar("Result")

_MAX_CONCURRENT_LONG_ROWS = 4


class Scheduler:
    """The model has one thread, and whoever holds `model_lock` may use it.

    Large requests queue among themselves first. Only one of them at a time holds or awaits
    that lock, so a batch of short requests never has more than one slice ahead of it.
    """

    def __init__(self) -> None:
        self.model_lock = asyncio.Lock()
        self._large_request_lock = asyncio.Lock()
        self._model_thread = ThreadPoolExecutor(1)
        self._long_row_threads = ThreadPoolExecutor(_MAX_CONCURRENT_LONG_ROWS)

    async def run(self, work: Callable[[], Result]) -> Result:
        """Run the work on the model's thread. The caller holds `model_lock`."""
        running = asyncio.wrap_future(self._model_thread.submit(work))
        try:
            return await asyncio.shield(running)
        finally:
            # A thread cannot be cancelled, so the lock is held until the model is free again.
            await asyncio.wait([running])

    async def run_slice(self, work: Callable[[], Result]) -> Result:
        async with self._large_request_lock, self.model_lock:
            return await self.run(work)

    async def run_pass_by_pass(self, work: Callable[[], Result]) -> Result:
        """Run work that cannot be split by rows, with each of its forward passes as a slice."""
        loop = asyncio.get_running_loop()
        abandoned: Future[Any] = Future()

        def scheduled_pass(forward: Callable[..., Any], *arguments: Any) -> Any:
            if not abandoned.done():
                inner = copy_context()
                inner.run(pass_runner.set, None)  # A nested pass already holds the lock.
                in_context = partial(inner.run, forward, *arguments)
                turn = asyncio.run_coroutine_threadsafe(self.run_slice(in_context), loop)
                wait([turn, abandoned], return_when=FIRST_COMPLETED)
                if turn.done() and not turn.cancelled():
                    return turn.result()
                turn.cancel()
            raise asyncio.CancelledError

        context = Context()
        context.run(pass_runner.set, scheduled_pass)
        try:
            return await loop.run_in_executor(self._long_row_threads, context.run, work)
        finally:
            abandoned.set_result(None)
