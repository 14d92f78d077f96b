"""Requests that arrive together go through the model together."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from cosy.runtime.predictor import Predictor
from cosy.tasks.base import Prediction
from cosy.tasks.examples import Example

MOST_WAITING_ROWS = 4096
MOST_WAITING_CHARACTERS = 8_000_000

_ROWS_PER_BATCH = 256


class Full(Exception):
    pass


class Failed(Exception):
    pass


@dataclass(eq=False)
class _Job:
    examples: Sequence[Example[Any]]
    top_k: int | None
    done: "asyncio.Future[list[Prediction]]"

    @property
    def characters(self) -> int:
        return sum(len(text) for example in self.examples for text in example.texts)


class Batcher:
    """A batch is whatever came in while the last one ran, so a lone request never waits."""

    def __init__(self, model: Predictor, on_batch: Callable[[int], None]) -> None:
        self._model, self._on_batch = model, on_batch
        self._waiting: deque[_Job] = deque()
        self._thread = ThreadPoolExecutor(1)
        self._worker: asyncio.Task[None] | None = None
        self.rows = self._characters = 0  # waiting or running

    async def predict(
        self, examples: Sequence[Example[Any]], top_k: int | None
    ) -> list[Prediction]:
        job = _Job(examples, top_k, asyncio.get_running_loop().create_future())
        rows, characters = self.rows + len(examples), self._characters + job.characters
        if rows > MOST_WAITING_ROWS or characters > MOST_WAITING_CHARACTERS:
            raise Full
        self.rows, self._characters = rows, characters
        self._waiting.append(job)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await asyncio.shield(job.done)

    async def _work(self) -> None:
        while self._waiting:
            jobs = self._next_batch()
            loop = asyncio.get_running_loop()
            results = await loop.run_in_executor(self._thread, self._run, jobs)
            for job, result in zip(jobs, results, strict=True):
                self.rows -= len(job.examples)
                self._characters -= job.characters
                if result is None:
                    job.done.set_exception(Failed())
                else:
                    job.done.set_result(result)

    def _next_batch(self) -> list[_Job]:
        jobs = [self._waiting.popleft()]
        rows = len(jobs[0].examples)
        for job in list(self._waiting):
            if job.top_k == jobs[0].top_k and rows + len(job.examples) <= _ROWS_PER_BATCH:
                self._waiting.remove(job)
                jobs.append(job)
                rows += len(job.examples)
        self._on_batch(rows)
        return jobs

    def _run(self, jobs: list[_Job]) -> list[list[Prediction] | None]:
        """If a batch fails, each request is tried alone, so that it spoils no other."""
        examples = [example for job in jobs for example in job.examples]
        try:
            found = iter(list(self._model.stream(examples, jobs[0].top_k, store=False)))
        except Exception as error:
            if len(jobs) > 1:
                return [self._run([job])[0] for job in jobs]
            # Its message might quote the user's text.
            logging.getLogger("cosy").error("A request failed with %s.", type(error).__name__)
            return [None]
        return [[next(found) for _ in job.examples] for job in jobs]
