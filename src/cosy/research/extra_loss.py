"""A researcher's own loss, named by the `extra_loss` setting. Only training imports it."""

import inspect
import reprlib
import runpy
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from torch import Tensor

from cosy.errors import CosyError, first_line

# Takes the factual features, the counterfactual ones, the mask and the logits.
ExtraLoss = Callable[[Tensor, list[Tensor], Tensor, Tensor], Tensor]

_ARGUMENTS = ("factual", "counterfactuals", "mask", "logits")


def import_loss(name: str) -> ExtraLoss:
    """`file.py:function` or `module:function`."""
    home, _, attribute = name.rpartition(":")
    if not home or not attribute.isidentifier():
        raise CosyError(f"extra_loss is {name!r}, but must be FILE.py:FUNCTION or MODULE:FUNCTION.")
    function = _contents(home).get(attribute)
    if not callable(function):
        raise CosyError(f"extra_loss: {home} has no function {attribute!r}.")
    try:
        inspect.signature(function).bind(*_ARGUMENTS)
    except TypeError:
        raise CosyError(f"extra_loss: {name} must take ({', '.join(_ARGUMENTS)}).") from None

    def checked(*arguments: object) -> Tensor:
        loss = function(*arguments)
        if not isinstance(loss, Tensor) or loss.ndim:
            found = f"shape {list(loss.shape)}" if isinstance(loss, Tensor) else reprlib.repr(loss)
            raise CosyError(f"extra_loss: {name} gave {found}. Return a tensor of one number.")
        return loss

    return checked


def _contents(home: str) -> dict[str, object]:
    """The command, unlike `python`, does not look in the working folder for modules."""
    path = Path(home if home.endswith(".py") else f"{home.replace('.', '/')}.py").expanduser()
    try:
        if path.is_file() or home.endswith(".py"):
            return runpy.run_path(str(path))
        return vars(import_module(home))
    except (ImportError, OSError, SyntaxError) as error:
        raise CosyError(f"extra_loss: cannot import {home} ({first_line(error)}).") from None
