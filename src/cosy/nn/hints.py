"""Adding to the states inside an encoder, whose own code and saved weights stay as they are."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from torch import Tensor, nn

from cosy.nn.packing import Packing

# From the states that enter a layer, `[batch, tokens, width]`, to what is added to them.
Hint = Callable[[Tensor], Tensor]

_current: ContextVar[Hint | None] = ContextVar("hint", default=None)  # threads share an encoder


def accept(layer: nn.Module) -> None:
    layer.register_forward_pre_hook(_add_current)


@contextmanager
def given(hint: Hint | None) -> Iterator[None]:
    before = _current.set(hint)
    try:
        yield
    finally:
        _current.reset(before)


def for_packed(hint: Hint, packing: Packing) -> Hint:
    return lambda states: packing.pack(hint(packing.unpack(states[0])))[None]


def for_padded(hint: Hint, length: int) -> Hint:
    """Some encoders pad a batch further, to whole blocks of attention."""

    def padded(states: Tensor) -> Tensor:
        if states.shape[1] == length:
            return hint(states)
        return nn.functional.pad(hint(states[:, :length]), (0, 0, 0, states.shape[1] - length))

    return padded


def _add_current(layer: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    hint = _current.get()
    return inputs if hint is None else (inputs[0] + hint(inputs[0]), *inputs[1:])
