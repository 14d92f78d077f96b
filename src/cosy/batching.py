"""Group rows of similar length into batches, to reduce padding."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from cosy import progress
from cosy.errors import CosyError

Item = TypeVar("Item")
Row = TypeVar("Row", bound=Sized)

_MAX_CHUNK_ROWS = 4096
_MAX_CHUNK_CHARACTERS = 2_000_000
# Sorting within pools, not the whole set, changes the batches in every epoch.
_MAX_BATCHES_PER_POOL = 100
_MIN_POOLS = 3

# The server sets this, so that the passes of a long text take turns with other requests.
pass_runner: ContextVar[Callable[..., Any] | None] = ContextVar("pass_runner", default=None)


def run_pass(forward: Callable[..., Item], *arguments: Any) -> Item:
    """Run one forward pass, through `pass_runner` if one is set."""
    runner = pass_runner.get()
    result: Item = runner(forward, *arguments) if runner else forward(*arguments)
    return result


def shuffled_batches(
    lengths: Sequence[int],
    batch_size: int,
    random: np.random.Generator,
    labels: Sequence[str] | None = None,
) -> list[list[int]]:
    """Return one epoch: every index once, in `ceil(len / batch_size)` shuffled batches."""
    order = random.permutation(len(lengths)).tolist()
    batches_per_pool = min(_MAX_BATCHES_PER_POOL, len(order) // (batch_size * _MIN_POOLS))
    pool_size = batch_size * max(1, batches_per_pool)
    batches = []
    for first in range(0, len(order), pool_size):
        pool = _stratified_sort(order[first : first + pool_size], lengths, labels)
        batches += [pool[start : start + batch_size] for start in range(0, len(pool), batch_size)]
    return [batches[index] for index in random.permutation(len(batches))]


def _stratified_sort(
    pool: list[int], lengths: Sequence[int], labels: Sequence[str] | None
) -> list[int]:
    """Sort by length within each label, and interleave the labels in proportion.

    Sorting by length alone would make batches of one label wherever length predicts the label.
    """
    by_label = defaultdict(list)
    for index in sorted(pool, key=lengths.__getitem__):
        by_label[labels[index] if labels else None].append(index)
    ranks = {
        index: (rank + 0.5) / len(group)
        for group in by_label.values()
        for rank, index in enumerate(group)
    }
    return sorted(pool, key=ranks.__getitem__)


def within_budget(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Yield groups of indices, longest first, whose padded size is at most `budget`."""
    group: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        if group and lengths[group[0]] * (len(group) + 1) > budget:
            yield group
            group = []
        group.append(index)
    if group:
        yield group


def map_within_budget(
    work: Callable[[list[Row]], Sequence[Item]], rows: Sequence[Row], budget: int, title: str
) -> list[Item]:
    """Return `work(rows)`, computed in batches of similar length under a progress bar."""
    lengths = [len(row) for row in rows]
    results: dict[int, Item] = {}
    with progress.bar(title, sum(lengths)) as advance:
        for group in within_budget(lengths, budget):
            outputs = run_pass(work, [rows[index] for index in group])
            results.update(zip(group, outputs, strict=True))
            advance(sum(lengths[index] for index in group))
    return [results[index] for index in range(len(rows))]


def in_chunks(
    rows: Iterable[Item],
    characters: Callable[[Item], int],
    is_awaited: Callable[[Item], bool] = lambda row: False,
    most_characters: int | None = None,
    count: Callable[[Item], int] | None = None,
) -> Iterator[list[Item]]:
    """Split a stream, in order, into chunks that batch well and fit in memory.

    `count` gives the number of rows that an item stands for, if that is not one.
    If reading a row fails, the rows before it are yielded before the error is raised.
    """
    chunk: list[Item] = []
    size, length, max_size = 0, 0, most_characters or _MAX_CHUNK_CHARACTERS
    try:
        for row in rows:
            chunk.append(row)
            size += characters(row)
            length += count(row) if count else 1
            if length >= _MAX_CHUNK_ROWS or size >= max_size or is_awaited(row):
                yield chunk
                chunk, size, length = [], 0, 0
    except CosyError:
        yield from filter(None, [chunk])
        raise
    yield from filter(None, [chunk])
