"""Changing the states inside an encoder, whose own code and saved weights stay as they are."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn


class Edit(NamedTuple):
    """`change` takes and gives the states that enter a layer, `[batch, tokens, width]`."""

    layer: int
    change: Callable[[Tensor], Tensor]


def edited(states: Tensor, layer: int, edits: Sequence[Edit]) -> Tensor:
    for edit in edits:
        if edit.layer == layer:
            states = edit.change(states)
    return states


# Where `transformers` runs the layers, edits reach them through hooks. Threads share an encoder.
_current: ContextVar[tuple[Sequence[Edit], int]] = ContextVar("edits", default=((), 0))


def add_hook(layer: nn.Module, index: int) -> None:
    layer.register_forward_pre_hook(partial(_apply_current, index))


@contextmanager
def through_hooks(edits: Sequence[Edit], tokens: int) -> Iterator[None]:
    before = _current.set((edits, tokens))
    try:
        yield
    finally:
        _current.reset(before)


def _apply_current(index: int, layer: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    (edits, tokens), (states, *rest) = _current.get(), inputs
    if not edits or states.shape[1] == tokens:
        return (edited(states, index, edits), *rest)
    # Some encoders pad a batch further, to whole blocks of attention.
    return (torch.cat([edited(states[:, :tokens], index, edits), states[:, tokens:]], dim=1), *rest)
