"""The processes that a launcher started for one run. Without a launcher, a group of one."""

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
        """`work(items)`, with each member doing a part and all getting the whole."""
        parts = self.each(lambda: work(items[self.rank :: self.size]))
        return [parts[index % self.size][index // self.size] for index in range(len(items))]

    def on_main(self, work: Callable[[], object]) -> None:
        def done() -> None:  # its result stays here, since it might not pickle
            if self.is_main:
                work()

        self.each(done)

    def each(self, work: Callable[[], Result]) -> list[Result]:
        """One member's error is raised by all, so that none is left waiting."""
        try:
            own: Result | CosyError = work()
        except CosyError as error:
            own = error
        results = self.gather(own)
        for result in results:
            if isinstance(result, CosyError):
                raise result
        return results


_ALONE = ProcessGroup(0, 1, lambda value: [value])
_current = ContextVar("group", default=_ALONE)


def current_group() -> ProcessGroup:
    return _current.get()


@contextmanager
def joined(group: ProcessGroup) -> Iterator[None]:
    previous = _current.set(group)
    try:
        yield
    finally:
        _current.reset(previous)
