"""Caches the output of an encoder's lowest layers, so that they need not run again.

Training fills it from the frozen layers. In prediction, a parser that shares those layers does.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from cosy.arrays import Ints
from cosy.text.features import Features

_MOST_OFFERED_TOKENS = 30_000


@dataclass
class StateCache:
    """The states stay on the host. With `single_use`, each is dropped once it has been read."""

    layers: int
    single_use: bool = False
    states: dict[bytes, Tensor] = field(default_factory=dict)

    def offer(self, rows: Sequence[Ints], states: Sequence[Tensor]) -> None:
        """Add the `[tokens, width]` states of single texts, given by their token ids."""
        if sum(map(len, list(self.states.values()))) > _MOST_OFFERED_TOKENS:
            self.states.clear()  # they were never read
        self.states |= zip((ids.tobytes() + bytes(len(ids)) for ids in rows), states, strict=True)

    def get(self, rows: Sequence[Features], compute: Callable[[list[Features]], Tensor]) -> Tensor:
        """Return the rows' `[real tokens, width]` states, and `compute` the missing ones."""
        read = self.states.pop if self.single_use else self.states.get
        cached = [read(cache_key(row), None) for row in rows]
        missing = [row for row, states in zip(rows, cached, strict=True) if states is None]
        if len(missing) == len(rows):
            return compute(missing)
        fresh = iter(torch.split(compute(missing).cpu(), [*map(len, missing)]) if missing else ())
        return torch.cat([next(fresh) if states is None else states for states in cached])


def cache_key(row: Features) -> bytes:
    return row.frame.ids.tobytes() + row.frame.type_ids.tobytes()
