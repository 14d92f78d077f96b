"""The processes that a launcher started for one run. Without a launcher, a team of one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from cosy.errors import CosyError

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Team:
    """Every member must call the same methods in the same order."""

    rank: int
    size: int
    gather: Callable[[Any], list[Any]]  # each member's value, by rank

    @property
    def is_leader(self) -> bool:
        return self.rank == 0

    def share_out(
        self, work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]
    ) -> list[Result]:
        """`work(items)`, with each member doing a part and all getting the whole."""
        parts = self.each(lambda: work(items[self.rank :: self.size]))
        return [parts[index % self.size][index // self.size] for index in range(len(items))]

    def on_leader(self, work: Callable[[], object]) -> None:
        self.each(lambda: work() if self.is_leader else None)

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


_ALONE = Team(0, 1, lambda value: [value])
_current = ContextVar("team", default=_ALONE)


def current_team() -> Team:
    return _current.get()


@contextmanager
def working_in(team: Team) -> Iterator[None]:
    previous = _current.set(team)
    try:
        yield
    finally:
        _current.reset(previous)
