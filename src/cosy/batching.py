"""Batches of like length."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from cosy import progress
from cosy.errors import CosyError

Item = TypeVar("Item")
Row = TypeVar("Row", bound=Sized)

_MOST_ROWS_PER_CHUNK = 4096
_MOST_CHARACTERS_PER_CHUNK = 2_000_000
# Sorting within pools, not the whole set, gives a row new batch mates in every epoch.
_MOST_BATCHES_PER_POOL = 100
_FEWEST_POOLS = 3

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
    """One epoch: every index once, in `ceil(len / batch_size)` batches in random order."""
    order = random.permutation(len(lengths)).tolist()
    batches_per_pool = min(_MOST_BATCHES_PER_POOL, len(order) // (batch_size * _FEWEST_POOLS))
    pool_size = batch_size * max(1, batches_per_pool)
    batches = []
    for first in range(0, len(order), pool_size):
        pool = _short_to_long(order[first : first + pool_size], lengths, labels)
        batches += [pool[at : at + batch_size] for at in range(0, len(pool), batch_size)]
    return [batches[index] for index in random.permutation(len(batches))]


def _short_to_long(
    pool: list[int], lengths: Sequence[int], labels: Sequence[str] | None
) -> list[int]:
    """A row is ranked among those of its own label, so every stretch has each label's share.

    Sorting by length alone would make batches of one label wherever length gives the label away.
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
    """Indices, longest first, in groups that hold at most `budget` places once padded."""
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
    """`work(rows)`, done in groups of like length under a progress bar."""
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
) -> Iterator[list[Item]]:
    """A stream in order, in parts large enough to batch well and small enough to hold.

    If it fails, the rows before that still come.
    """
    chunk: list[Item] = []
    size, most = 0, most_characters or _MOST_CHARACTERS_PER_CHUNK
    try:
        for row in rows:
            chunk.append(row)
            size += characters(row)
            is_full = len(chunk) == _MOST_ROWS_PER_CHUNK or size >= most
            if is_full or is_awaited(row):
                yield chunk
                chunk, size = [], 0
    except CosyError:
        yield from filter(None, [chunk])
        raise
    yield from filter(None, [chunk])
