"""A stage of a run: its data, its objective, and its choice of weights."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from torch import nn

from cosy.training.schedule import Schedule

Item = TypeVar("Item")


@dataclass(frozen=True, kw_only=True)
class Stage(Generic[Item]):
    """`objective(items)` is their mean loss.

    The stage leaves the weights of the epoch with the highest `dev_score`, or with none the last.
    """

    objective: nn.Module
    items: Sequence[Item]
    lengths: Sequence[int]
    schedule: Schedule
    head: nn.Module | None = None  # the part of the objective that has a rate of its own
    labels: Sequence[str] | None = None  # to keep mixed in each batch
    dev_score: Callable[[], float] | None = None
    dev_metric: str = "score"

    @property
    def steps(self) -> int:
        return self.schedule.total_steps(len(self.items))


class Epoch(NamedTuple):
    number: int
    steps: int
    loss: float
    dev_score: float | None


def best_epoch(history: Iterable[Epoch]) -> Epoch:
    """Ties go to the later epoch, which has had more training at no measured cost."""
    return max(history, key=lambda epoch: (epoch.dev_score or 0.0, epoch.number))
