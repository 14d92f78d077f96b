"""Modify an encoder's hidden states without changing its code or its saved weights."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn


class Edit(NamedTuple):
    """`change` transforms the `[batch, tokens, width]` hidden states that enter `layer`."""

    layer: int
    change: Callable[[Tensor], Tensor]


def edited(states: Tensor, layer: int, edits: Sequence[Edit]) -> Tensor:
    for edit in edits:
        if edit.layer == layer:
            states = edit.change(states)
    return states


# Where `transformers` runs the layers, hooks apply the edits. Threads share an encoder.
_current: ContextVar[tuple[Sequence[Edit], int]] = ContextVar("edits", default=((), 0))


def add_hook(layer: nn.Module, index: int) -> None:
    layer.register_forward_pre_hook(partial(_apply_current, index))


@contextmanager
def hooked_edits(edits: Sequence[Edit], tokens: int) -> Iterator[None]:
    previous = _current.set((edits, tokens))
    try:
        yield
    finally:
        _current.reset(previous)


def _apply_current(index: int, layer: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    (edits, tokens), (states, *rest) = _current.get(), inputs
    if not edits or states.shape[1] == tokens:
        return (edited(states, index, edits), *rest)
    # Some encoders pad a batch further, to whole blocks of attention.
    return (torch.cat([edited(states[:, :tokens], index, edits), states[:, tokens:]], dim=1), *rest)
