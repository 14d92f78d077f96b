"""What the frozen layers make of each row, kept so that they run once and not once an epoch."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from cosy.batching import map_within_budget
from cosy.text.features import Features

_BYTES_PER_NUMBER = 4


class FrozenStates:
    """`compute` gives some rows' states end to end, as `[real tokens, width]`.

    All that fits is worked out at once, in fixed batches, so a resumed run gets the same numbers.
    The states stay on the host, and the rows that do not fit are computed whenever they come up.
    """

    def __init__(
        self,
        compute: Callable[[Sequence[Features]], Tensor],
        rows: Sequence[Features],
        *,
        width: int,
        most_bytes: int,
        tokens_per_pass: int,
    ) -> None:
        self._compute = compute
        fitting: dict[bytes, Features] = {}
        room = most_bytes // (width * _BYTES_PER_NUMBER)
        for row in rows:
            if len(row) > room:
                break
            if fitting.setdefault(_key(row), row) is row:
                room -= len(row)
        states = map_within_budget(self._each, [*fitting.values()], tokens_per_pass, "Encoding")
        self._kept = dict(zip(fitting, states, strict=True))

    def of(self, rows: Sequence[Features]) -> Tensor:
        found = [self._kept.get(_key(row)) for row in rows]
        missing = [row for row, states in zip(rows, found, strict=True) if states is None]
        if len(missing) == len(rows):
            return self._compute(rows)
        fresh = iter(self._each(missing) if missing else ())
        return torch.cat([next(fresh) if states is None else states for states in found])

    def _each(self, rows: Sequence[Features]) -> Sequence[Tensor]:
        return torch.split(self._compute(rows).cpu(), [len(row) for row in rows])


def _key(row: Features) -> bytes:
    return row.frame.ids.tobytes() + row.frame.type_ids.tobytes()
