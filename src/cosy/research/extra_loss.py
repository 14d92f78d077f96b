"""Import the custom loss that the `extra_loss` setting names. Only training does this."""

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
    """Import and check a loss that is named as `file.py:function` or `module:function`."""
    module, _, attribute = name.rpartition(":")
    if not module or not attribute.isidentifier():
        raise CosyError(f"extra_loss is {name!r}, but must be FILE.py:FUNCTION or MODULE:FUNCTION.")
    function = _namespace(module).get(attribute)
    if not callable(function):
        raise CosyError(f"extra_loss: {module} has no function {attribute!r}.")
    try:
        inspect.signature(function).bind(*_ARGUMENTS)
    except TypeError:
        raise CosyError(f"extra_loss: {name} must take ({', '.join(_ARGUMENTS)}).") from None

    def checked(*arguments: object) -> Tensor:
        loss = function(*arguments)
        if not isinstance(loss, Tensor) or loss.ndim:
            result = f"shape {list(loss.shape)}" if isinstance(loss, Tensor) else reprlib.repr(loss)
            raise CosyError(f"extra_loss: {name} gave {result}. Return a scalar tensor.")
        return loss

    return checked


def _namespace(module: str) -> dict[str, object]:
    """Load a file or module, also from the working folder, which is not on the command's path."""
    path = Path(module if module.endswith(".py") else f"{module.replace('.', '/')}.py").expanduser()
    try:
        if path.is_file() or module.endswith(".py"):
            return runpy.run_path(str(path))
        return vars(import_module(module))
    except (ImportError, OSError, SyntaxError) as error:
        raise CosyError(f"extra_loss: cannot import {module} ({first_line(error)}).") from None
