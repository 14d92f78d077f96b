"""Add predictions to the caller's data frame, of any kind that narwhals knows."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import narwhals.stable.v2 as narwhals
import pyarrow
from narwhals.exceptions import DuplicateError

from cosy.errors import CosyError, as_cosy_error
from cosy.tasks.examples import Prediction
from cosy.tasks.task import Task


def open_frame(rows: Any) -> narwhals.DataFrame[Any]:
    """Wrap a data frame, or a series as a frame of one column."""
    with as_cosy_error(DuplicateError, problem="The frame repeats a column", fix="Rename one."):
        frame = narwhals.from_native(rows, pass_through=True, allow_series=True)
    if isinstance(frame, narwhals.Series):
        return frame.alias(frame.name or "text").to_frame()
    if not isinstance(frame, narwhals.DataFrame):
        raise CosyError(
            f"as_frame needs a pandas or polars data frame, but got a {type(rows).__name__}. "
            "Pass a frame, or leave out as_frame."
        )
    return frame


def with_predictions(
    frame: narwhals.DataFrame[Any],
    task: Task[Any],
    predictions: Sequence[Prediction],
    *,
    has_scores: bool,
) -> Any:
    """Return a frame of the original kind and index, with the columns that `out` would write."""
    cells = partial(task.decoder.cells, with_scores=has_scores)
    rows, usual = list(map(cells, predictions)), cells(task.decoder.empty_prediction())
    for key in dict.fromkeys(key for row in (usual, *rows) for key in row if key != "id"):
        name, values = _unused_name(key, frame.columns), [row.get(key) for row in rows]
        if frame.implementation.is_pandas_like():
            column = narwhals.new_series(name, values, backend=frame.implementation)
        else:  # Arrow infers a nested type from every row, and polars only from the first
            column = narwhals.from_arrow(
                pyarrow.table({name: values}), backend=frame.implementation
            )[name]
        frame = frame.with_columns(column)
    return frame.to_native()


def _unused_name(name: str, columns: Sequence[object]) -> str:
    while name.casefold() in (str(column).strip().casefold() for column in columns):
        name = f"predicted_{name}"
    return name
