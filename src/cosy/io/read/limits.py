"""Sets size limits far above real use, so that a file is refused before it exhausts memory."""

from cosy.errors import CosyError

# A whole SQuAD file or JSON array is often one line.
MOST_DOCUMENT_CHARACTERS = 500_000_000
MOST_TABLE_ROW_CHARACTERS = 30_000_000
MOST_TEXT_CHARACTERS = 10_000_000
MOST_JSON_DEPTH = 100
BYTES_OF_A_CELL = 200  # the memory that a cell takes, besides its text

_EXPANSION_ALWAYS_ALLOWED = 1 << 30
_MOST_EXPANSION_RATIO = 100


def check_expansion(name: str, compressed_bytes: int, expanded_bytes: int) -> None:
    limit = max(_EXPANSION_ALWAYS_ALLOWED, _MOST_EXPANSION_RATIO * compressed_bytes)
    if expanded_bytes > limit:
        raise CosyError(
            f"{name} expands to more than {limit:,} bytes. "
            "If that is right, unpack it, or save it as JSON Lines."
        )
