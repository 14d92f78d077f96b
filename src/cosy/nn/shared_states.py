"""Share pretrained layers' output between the runs of one process, as cross-validation needs.

A `StateCache` belongs to one run. This cache outlives runs, so its keys also name the weights.
"""

import random
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from cosy.nn.packing import Packing
from cosy.text.tokens import Tokenizer

_KEPT_TOKENIZERS = 2  # a run may compare two encoders, or join them


class BoundedStates:
    """Holds tensors on the host, within a number of bytes.

    Cross-validation scans its rows in a cycle. If they do not all fit, evicting the least recently
    used would miss every time, so a random entry is evicted.
    """

    def __init__(self) -> None:
        self.size = 0
        self._states: dict[Hashable, Tensor] = {}
        self._keys: list[Hashable] = []
        self._random, self._lock = random.Random(0), threading.Lock()

    def get(self, key: Hashable) -> Tensor | None:
        return self._states.get(key)

    def add(self, key: Hashable, states: Tensor, most_bytes: int) -> None:
        with self._lock:
            if key in self._states or states.nbytes > most_bytes:
                return
            while self.size + states.nbytes > most_bytes:
                self._evict()
            self._states[key] = states.to("cpu", copy=True)  # a view would keep its whole batch
            self._keys.append(key)
            self.size += states.nbytes

    def _evict(self) -> None:
        keys, index = self._keys, self._random.randrange(len(self._keys))
        keys[index], keys[-1] = keys[-1], keys[index]
        self.size -= self._states.pop(keys.pop()).nbytes


_cache = BoundedStates()
# `read_tokenizer` reuses a tokenizer that is still alive, and a large one is slow to build.
_tokenizers: deque[Tokenizer] = deque(maxlen=_KEPT_TOKENIZERS)
_budget = ContextVar("shared_states_budget", default=0)


@contextmanager
def sharing_states(most_bytes: int) -> Iterator[None]:
    """Make the encoders that are opened in this block use the cache, for as long as they live."""
    previous = _budget.set(most_bytes)
    try:
        yield
    finally:
        _budget.reset(previous)


@dataclass(frozen=True)
class SharedStates:
    """Gives one encoder access to the cache."""

    identity: Hashable
    most_bytes: int

    @classmethod
    def of(cls, folder: Path, tokenizer: Tokenizer) -> Self | None:
        """Return access for the encoder in that folder, but only inside `sharing_states`."""
        if not (most_bytes := _budget.get()):
            return None
        if tokenizer not in _tokenizers:
            _tokenizers.append(tokenizer)
        files = {path.resolve(): path.stat() for path in folder.iterdir() if path.is_file()}
        versions = ((path, stat.st_size, stat.st_mtime_ns) for path, stat in files.items())
        return cls(frozenset(versions), most_bytes)

    def get(
        self,
        variant: Hashable,
        compute: Callable[[Tensor, Tensor, Packing], Tensor],
        ids: Tensor,
        type_ids: Tensor,
        mask: Tensor,
    ) -> Tensor:
        """Return a batch's `[real tokens, width]` states, and `compute` only its new rows.

        `variant` tells apart the computations of one encoder, such as those of different depths.
        """
        device = ids.device.type
        precision = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else None
        lengths = mask.sum(dim=1).tolist()
        tokens = torch.stack([ids, type_ids], dim=2).cpu().numpy()
        keys = [
            (self.identity, variant, device, precision, row[:length].tobytes())
            for row, length in zip(tokens, lengths, strict=True)
        ]
        states = {key: cached for key in keys if (cached := _cache.get(key)) is not None}
        if missing := {key: index for index, key in enumerate(keys) if key not in states}:
            rows = list(missing.values())
            packing = Packing.in_graph(mask[rows], mask[rows].flatten().nonzero()[:, 0])
            computed = compute(ids[rows], type_ids[rows], packing).cpu()
            parts = torch.split(computed, [lengths[index] for index in rows])
            for key, part in zip(missing, parts, strict=True):
                _cache.add(key, part, self.most_bytes)
                states[key] = part
        return torch.cat([states[key] for key in keys]).to(ids.device)
