"""Names a network's heads and their outputs. An export reads these without torch."""

import re
from collections.abc import Iterable
from typing import TypeVar

Value = TypeVar("Value")

MAIN_HEAD = "main"  # the head of a model with one task


def head_name(target: str | None) -> str:
    """Return the name of the head that predicts a target's column."""
    return MAIN_HEAD if target is None else "target_" + re.sub(r"\W", "_", target)


def nested(outputs: Iterable[tuple[str, Value]]) -> dict[str, dict[str, Value]]:
    """Group an ONNX graph's outputs, which are named `HEAD.OUTPUT`, by head."""
    heads: dict[str, dict[str, Value]] = {}
    for key, value in outputs:
        head, _, name = key.rpartition(".")
        heads.setdefault(head, {})[name] = value
    return heads
