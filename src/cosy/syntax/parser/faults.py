"""Telling a text that a parser cannot manage from a machine on which it cannot run."""

import re

from cosy.errors import CosyError, first_line
from cosy.syntax.parse import Parse
from cosy.syntax.parser.base import Parser

_FAULTS = (ArithmeticError, LookupError, MemoryError, RuntimeError, ValueError)
# torch raises a bare RuntimeError for most of these, so only its words tell.
_OF_THE_MACHINE = re.compile(
    r"memory|alloc|could not create a primitive|\b(cuda|cudnn|cublas|hip|mps|nccl)", re.IGNORECASE
)
_HARMLESS_TEXT = "The dog sleeps."


def parse_what_can_be(parser: Parser, texts: list[str], faults: list[Exception]) -> list[Parse]:
    """A text that is itself at fault is left out, and its error added to `faults`.

    A failed batch is halved, which finds such a text, and also needs less memory.
    """
    try:
        return parser.parse(texts)
    except _FAULTS as fault:
        if len(texts) == 1:
            _require_sound_machine(parser, fault)
            faults.append(fault)
            return []
    half = len(texts) // 2
    return [
        parse
        for part in (texts[:half], texts[half:])
        for parse in parse_what_can_be(parser, part, faults)
    ]


def _require_sound_machine(parser: Parser, fault: Exception) -> None:
    if not _OF_THE_MACHINE.search(f"{type(fault).__name__} {fault}"):
        try:
            parser.parse([_HARMLESS_TEXT])
            return
        except _FAULTS:
            pass
    raise CosyError(
        f"The parser cannot run on this machine ({first_line(fault)}). Free some memory, or "
        "choose another device. Parses that were cached so far are kept."
    ) from fault
