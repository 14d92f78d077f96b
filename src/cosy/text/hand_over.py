"""States that the parser has worked out, kept for the network that shares those layers."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from cosy.arrays import Ints

CHARACTERS_PER_CHUNK = 40_000  # whose states take about 40 MB in XLM-R base

_MOST_TOKENS = 30_000

_kept: ContextVar[dict[bytes, Any] | None] = ContextVar("handed_over", default=None)


@contextmanager
def handing_over() -> Iterator[None]:
    """For one chunk of rows, in one thread."""
    before = _kept.set({})
    try:
        yield
    finally:
        _kept.reset(before)


def offer(rows: list[Ints], states: list[Any]) -> None:
    if (kept := _kept.get()) is not None and sum(map(len, kept.values())) < _MOST_TOKENS:
        kept.update(zip((ids.tobytes() for ids in rows), states, strict=True))


def offered(ids: Ints) -> Any:
    """The states of just those tokens, or None."""
    return (_kept.get() or {}).get(ids.tobytes())
