"""Define a training stage: its data, its objective, and which epoch's weights it keeps."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from torch import nn

from cosy.training.schedule import Schedule

Item = TypeVar("Item")


@dataclass(frozen=True, kw_only=True)
class Stage(Generic[Item]):
    """Describes one stage, in which `objective(items)` returns the mean loss of the items.

    The stage keeps the epoch with the highest `dev_score`, or the last if there is no score.
    """

    objective: nn.Module
    items: Sequence[Item]
    lengths: Sequence[int]
    schedule: Schedule
    head: nn.Module | None = None  # the part of the objective that has its own learning rate
    labels: Sequence[str] | None = None  # by which batches are stratified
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
    """Return the epoch with the best dev score. Ties go to the later, which has trained more."""
    return max(history, key=lambda epoch: (epoch.dev_score or 0.0, epoch.number))
