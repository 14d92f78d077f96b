"""Batch short requests together, and split large requests into slices."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from cosy.batching import within_budget
from cosy.runtime.predictor import Predictor
from cosy.runtime.server.turns import Scheduler
from cosy.tasks.examples import Example, Prediction

MOST_WAITING_ROWS = 4096
MAX_QUEUED_CHARACTERS = 8_000_000

# Bytes follow the number of tokens across scripts more closely than characters do.
_BYTES_PER_TOKEN = 3
_SPECIAL_TOKENS = 2
# Anything larger fills a forward pass well enough alone, and would crowd short requests out.
_SHORT_REQUEST_FRACTION = 0.25


class Full(Exception):
    """The queue has no room for the request."""


class Failed(Exception):
    """The model raised an error on the request."""


@dataclass(frozen=True)
class _Call:
    """Requests share a batch only if they agree in this. During a reload, their models differ."""

    model: Predictor
    top_k: int | None

    @property
    def budget(self) -> int:
        return (self.model.fallback or self.model).backend.tokens_per_pass


@dataclass(eq=False)
class _Job:
    examples: Sequence[Example[Any]]
    call: _Call
    tokens: int
    result: "asyncio.Future[list[Prediction] | None]"


class Batcher:
    """A batch is whatever came in while the last one ran, so a lone request never waits.

    Neither a batch nor a slice holds much more than one forward pass of the model.
    """

    def __init__(self, on_batch: Callable[[int], None]) -> None:
        self._on_batch = on_batch
        self._scheduler = Scheduler()
        self._queue: list[_Job] = []
        self._worker: asyncio.Task[None] | None = None
        self.rows = self._characters = 0  # of requests that are waiting or running

    async def predict(
        self, model: Predictor, examples: Sequence[Example[Any]], top_k: int | None
    ) -> list[Prediction]:
        """Return a prediction for each example. Cancelling this drops the work that is left."""
        characters = sum(len(text) for example in examples for text in example.texts)
        if (
            self.rows + len(examples) > MOST_WAITING_ROWS
            or self._characters + characters > MAX_QUEUED_CHARACTERS
        ):
            raise Full
        self.rows += len(examples)
        self._characters += characters
        try:
            call, lengths = _Call(model, top_k), list(map(_estimated_tokens, examples))
            if sum(lengths) <= call.budget * _SHORT_REQUEST_FRACTION:
                return await self._in_batch(examples, call, sum(lengths))
            return await self._in_slices(examples, call, lengths)
        finally:
            self.rows -= len(examples)
            self._characters -= characters

    async def _in_slices(
        self, examples: Sequence[Example[Any]], call: _Call, lengths: list[int]
    ) -> list[Prediction]:
        by_index: dict[int, Prediction] = {}
        for indices in within_budget(lengths, call.budget):
            work = partial(self._predict, [examples[index] for index in indices], call)
            if lengths[indices[0]] > call.budget:
                predictions = await self._scheduler.run_pass_by_pass(work)
            else:
                predictions = await self._scheduler.run_slice(work)
            if predictions is None:
                raise Failed
            by_index.update(zip(indices, predictions, strict=True))
        return [by_index[index] for index in range(len(examples))]

    async def _in_batch(
        self, examples: Sequence[Example[Any]], call: _Call, tokens: int
    ) -> list[Prediction]:
        job = _Job(examples, call, tokens, asyncio.get_running_loop().create_future())
        self._queue.append(job)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        if (predictions := await job.result) is None:
            raise Failed
        return predictions

    async def _work(self) -> None:
        while self._queue:
            async with self._scheduler.model_lock:
                jobs, self._queue = self._queue, []
                while jobs := [job for job in jobs if not job.result.done()]:
                    await self._run_batch(self._next_batch(jobs))

    def _next_batch(self, jobs: list[_Job]) -> list[_Job]:
        batch, tokens = [], 0
        for job in jobs:
            if job.call == jobs[0].call and tokens + job.tokens <= job.call.budget:
                batch.append(job)
                tokens += job.tokens
        return batch

    async def _run_batch(self, jobs: list[_Job]) -> None:
        """Run the jobs together. If that fails, retry each alone to isolate the failure."""
        examples = [example for job in jobs for example in job.examples]
        work = partial(self._predict, examples, jobs[0].call)
        predictions = await self._scheduler.run(work)
        end = 0
        for job in jobs:
            start, end = end, end + len(job.examples)
            if job.result.cancelled():
                continue
            if predictions is not None:
                job.result.set_result(predictions[start:end])
            elif len(jobs) > 1:
                await self._run_batch([job])
            else:
                job.result.set_result(None)

    def _predict(self, examples: Sequence[Example[Any]], call: _Call) -> list[Prediction] | None:
        """Return None if the model fails."""
        self._on_batch(len(examples))
        try:
            return list(call.model.stream(examples, call.top_k, store=False))
        except Exception as error:
            # Its message might quote the user's text.
            logging.getLogger("cosy").error("A batch failed with %s.", type(error).__name__)
            return None


def _estimated_tokens(example: Example[Any]) -> int:
    size = sum(len(text.encode(errors="replace")) for text in example.texts)
    return size // _BYTES_PER_TOKEN + _SPECIAL_TOKENS
