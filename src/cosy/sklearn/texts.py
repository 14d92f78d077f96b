"""Read scikit-learn's `X` as texts."""

from collections.abc import Iterable, Mapping
from typing import Any

from scipy import sparse

from cosy.errors import CosyError, quoted
from cosy.io.read.in_memory import items_of

_FIX = "Give a list, array, series or one-column frame of texts, with no vectorizer before it."


def read_texts(X: Any) -> list[str]:
    """Return one text for each row. A missing text is empty, and no text is taken for a path."""
    if not has_rows(X) or sparse.issparse(X):
        raise CosyError(f"X is {quoted(X)}. {_FIX}")
    texts = []
    for index, item in enumerate(items_of(X)):
        cells = list(item.values()) if isinstance(item, Mapping) else item
        text = cells[0] if isinstance(cells, list) and len(cells) == 1 else cells
        if not isinstance(text, str | None):
            raise CosyError(f"X[{index}] is {quoted(item)}, which is not one text. {_FIX}")
        texts.append(text or "")
    return texts


def has_rows(value: object) -> bool:
    """Tell an array, a table or a list from a single value."""
    if (shape := getattr(value, "shape", None)) is not None:
        return len(shape) > 0
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
