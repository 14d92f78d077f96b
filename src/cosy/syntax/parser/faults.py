"""Distinguish a text that the parser fails on from a machine that cannot run the parser."""

import re

from cosy.errors import CosyError, first_line
from cosy.syntax.parse import Parse
from cosy.syntax.parser.base import Parser

_PARSER_ERRORS = (ArithmeticError, LookupError, MemoryError, RuntimeError, ValueError)
# torch raises a bare RuntimeError for most of these, so only the message identifies them.
_HARDWARE_ERROR = re.compile(
    r"memory|alloc|could not create a primitive|\b(cuda|cudnn|cublas|hip|mps|nccl)", re.IGNORECASE
)
_TEST_SENTENCE = "The dog sleeps."


def parse_or_skip(parser: Parser, texts: list[str], faults: list[Exception]) -> list[Parse]:
    """Parse the texts, skipping any that causes an error and adding that error to `faults`.

    A failed batch is bisected, which isolates such a text and also needs less memory.
    """
    try:
        return parser.parse(texts)
    except _PARSER_ERRORS as error:
        if len(texts) == 1:
            _raise_if_hardware_error(parser, error)
            faults.append(error)
            return []
    half = len(texts) // 2
    return [
        parse
        for part in (texts[:half], texts[half:])
        for parse in parse_or_skip(parser, part, faults)
    ]


def _raise_if_hardware_error(parser: Parser, error: Exception) -> None:
    if not _HARDWARE_ERROR.search(f"{type(error).__name__} {error}"):
        try:
            parser.parse([_TEST_SENTENCE])
            return
        except _PARSER_ERRORS:
            pass
    raise CosyError(
        f"The parser cannot run on this machine ({first_line(error)}). Free some memory, or "
        "choose another device. The parses cached so far are kept."
    ) from error
