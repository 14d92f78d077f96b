"""Translate between scikit-learn's `y` and cosy's labels, which are always strings."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import regex
from numpy.typing import NDArray
from scipy import sparse

from cosy.errors import CosyError, quoted
from cosy.io.read.in_memory import items_of
from cosy.sklearn.texts import has_rows
from cosy.tasks.labels import normalise_label

Form: TypeAlias = Literal["single", "lists", "dense", "sparse"]

# cosy reads these as they are. It would strip, merge or drop others, such as " a", "1.0" or "#N/A".
_SAFE_NAME = regex.compile(r"(?V1)[0-9]+|(?=.*\p{L})[\p{L}\p{N}][[^\p{C}\p{Z}] ]*(?<! )")
_FIX = "Give one label for each text, a list of labels for each, or a matrix of 0 and 1."


@dataclass(frozen=True)
class Targets:
    """Holds the labels that apply to each row. In an indicator matrix, they are column numbers."""

    form: Form
    rows: list[list[Any]]
    columns: Sequence[object] = ()  # the titles of an indicator matrix's columns
    dtype: Any = None  # of an indicator matrix

    @classmethod
    def read(cls, y: Any) -> Self:
        if not has_rows(y):
            raise CosyError(f"y is {quoted(y)}. {_FIX}")
        if hasattr(y, "toarray"):  # a sparse matrix
            return cls._of_matrix("sparse", y.toarray(), range(y.shape[-1]))
        is_table = len(getattr(y, "shape", ())) > 1
        items = [[*item.values()] if isinstance(item, Mapping) else item for item in items_of(y)]
        if not any(map(has_rows, items)):
            return cls("single", [[_label(item, index)] for index, item in enumerate(items)])
        for index, item in enumerate(items):
            if not has_rows(item):
                raise CosyError(f"y[{index}] is {quoted(item)}, but other rows are lists. {_FIX}")
        rows = list(map(items_of, items))
        if is_table and len(rows[0]) == 1:
            return cls.read([cell for (cell,) in rows])
        if is_table or _are_indicators(rows):
            titles = y.column_names if hasattr(y, "column_names") else getattr(y, "columns", None)
            columns = range(len(rows[0])) if titles is None else titles
            return cls._of_matrix("dense", np.array(rows), columns)
        return cls("lists", [[_label(v, index) for v in row] for index, row in enumerate(rows)])

    @classmethod
    def _of_matrix(cls, form: Form, matrix: NDArray[Any], columns: Iterable[object]) -> Self:
        if matrix.ndim != 2 or not np.isin(matrix, (0, 1)).all():
            raise CosyError(f"y is a matrix with values other than 0 and 1. {_FIX}")
        rows = [np.flatnonzero(row).tolist() for row in matrix]
        return cls(form, rows, list(columns), matrix.dtype)


@dataclass(frozen=True)
class LabelCodec:
    """Remembers the form of `y`, and cosy's name for each class."""

    form: Form
    classes: NDArray[Any]
    names: dict[Any, str]  # in the order of the classes
    dtype: Any

    @classmethod
    def of(cls, targets: Targets) -> Self:
        distinct = {label for row in targets.rows for label in row}
        classes = sorted(distinct, key=lambda label: (isinstance(label, str), label))
        classes = list(range(len(targets.columns))) or classes
        names = dict(zip(classes, _names(targets.columns or classes), strict=True))
        # NumPy would turn a mixture of numbers and strings into strings.
        is_mixed = len({isinstance(label, str) for label in classes}) > 1
        return cls(
            targets.form, np.array(classes, object if is_mixed else None), names, targets.dtype
        )

    @property
    def task(self) -> str:
        return "classify" if self.form == "single" else "multilabel"

    def indicators(self, rows: Sequence[Iterable[str]]) -> NDArray[np.bool_]:
        """Return a `[rows, classes]` matrix from each row's names."""
        flags = [[name in row for name in self.names.values()] for row in map(set, rows)]
        return np.array(flags, bool).reshape(len(rows), len(self.names))

    def decode(self, indicators: NDArray[np.bool_]) -> Any:
        """Return predictions in the form that `y` had."""
        match self.form:
            case "single":
                return self.classes[indicators.argmax(axis=1)]
            case "lists":
                lists = (self.classes[row].tolist() for row in indicators)
                return np.fromiter(lists, object, len(indicators))
            case "dense":
                return indicators.astype(self.dtype)
            case "sparse":
                return sparse.csr_matrix(indicators.astype(self.dtype))


def _are_indicators(rows: list[list[Any]]) -> bool:
    is_rectangle = len(set(map(len, rows))) == 1 and len(rows[0]) > 1
    return is_rectangle and all(cell in (0, 1) for row in rows for cell in row)


def _label(value: object, index: int) -> object:
    if isinstance(value, str) or (isinstance(value, Real) and float(value).is_integer()):
        return value
    if value is None:
        raise CosyError(f"y[{index}] is missing. Label the row, or leave it out.")
    raise CosyError(
        f"y[{index}] is {quoted(value)}, but a label must be a string, an integer or a boolean. "
        'To predict numbers, use cosy.train(task="regress").'
    )


def _names(labels: Sequence[object]) -> list[str]:
    """Keep each label's own name where that is safe, since the model also learns from names."""
    names = [label if isinstance(label, str) else normalise_label(str(label)) for label in labels]
    counts = Counter(names)
    return [
        name
        if counts[name] == 1
        and _SAFE_NAME.fullmatch(name)
        and unicodedata.is_normalized("NFC", name)
        else f"_{index}"
        for index, name in enumerate(names)
    ]
