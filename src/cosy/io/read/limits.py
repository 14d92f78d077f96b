"""Sizes far above real use. Past one, a file is refused before it can exhaust memory."""

from cosy.errors import CosyError

# A whole SQuAD file or JSON array is often one line.
MOST_DOCUMENT_CHARACTERS = 500_000_000
MOST_TABLE_ROW_CHARACTERS = 30_000_000
MOST_TEXT_CHARACTERS = 10_000_000
MOST_JSON_DEPTH = 100
BYTES_OF_A_CELL = 200  # about what one takes once it is read, besides its text

_EXPANSION_ALWAYS_ALLOWED = 1 << 30
_MOST_EXPANSION_RATIO = 100


def most_expanded_bytes(compressed_bytes: int) -> int:
    return max(_EXPANSION_ALWAYS_ALLOWED, _MOST_EXPANSION_RATIO * compressed_bytes)


def expands_too_far(name: str, most_bytes: int) -> CosyError:
    return CosyError(
        f"{name} expands to more than {most_bytes:,} bytes. "
        "If that is right, unpack it, or save it as JSON Lines."
    )
