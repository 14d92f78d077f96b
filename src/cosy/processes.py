"""Coordinate the processes of a distributed run. Without a launcher, the group has one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from cosy.errors import CosyError

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class ProcessGroup:
    """Every member must call the same methods in the same order."""

    rank: int
    size: int
    gather: Callable[[Any], list[Any]]  # each member's value, by rank

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def split_work(
        self, work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]
    ) -> list[Result]:
        """Return `work(items)` on every process, with each process computing one shard."""
        parts = self.each(lambda: work(items[self.rank :: self.size]))
        return [parts[index % self.size][index // self.size] for index in range(len(items))]

    def on_main(self, work: Callable[[], object]) -> None:
        def run() -> None:  # The result is dropped, because it might not pickle.
            if self.is_main:
                work()

        self.each(run)

    def each(self, work: Callable[[], Result]) -> list[Result]:
        """Run `work` on every process and gather the results. If one raises, they all do."""
        try:
            outcome: Result | CosyError = work()
        except CosyError as error:
            outcome = error
        results = self.gather(outcome)
        for result in results:
            if isinstance(result, CosyError):
                raise result
        return results


_SINGLE_PROCESS = ProcessGroup(0, 1, lambda value: [value])
_current = ContextVar("group", default=_SINGLE_PROCESS)


def current_group() -> ProcessGroup:
    return _current.get()


@contextmanager
def joined(group: ProcessGroup) -> Iterator[None]:
    previous = _current.set(group)
    try:
        yield
    finally:
        _current.reset(previous)
