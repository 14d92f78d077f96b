"""Predict for a stream of rows in order, giving each invalid row an error in its place."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cosy import progress
from cosy.batching import in_chunks
from cosy.errors import CosyError, RowError, check_positive
from cosy.io.read.rows import MissingColumn, Row
from cosy.io.read.sources import Reader
from cosy.io.write.sheets import write_sheet
from cosy.runtime.predictor import Predictor
from cosy.tasks.examples import Example, Prediction
from cosy.tasks.registry import make_reader
from cosy.tasks.task import Task

RowPrediction = tuple[Row, Prediction]


@dataclass(frozen=True)
class PredictOptions:
    top_k: int | None = None
    min_score: float = 0.0
    min_familiarity: float = 0.0

    def check(self, task: Task[Any]) -> None:
        check_positive("top_k", self.top_k)
        for name in ("min_score", "min_familiarity"):
            if not 0 <= (value := getattr(self, name)) <= 1:
                raise CosyError(f"{name} is {value}, but must be a probability, from 0 to 1.")
        if self.min_familiarity and not task.decoder.has_familiarity:
            fix = "Train it again, or leave" if task.has_classes else "Leave"
            raise CosyError(f"This model has no familiarity. {fix} out min_familiarity.")

    def result(
        self, task: Task[Any], row: Row, item: Example[Any] | RowError, stream: Iterator[Prediction]
    ) -> Prediction:
        """Return the row's error, or else the next prediction with the thresholds applied."""
        if isinstance(item, RowError):
            name = row.id if row.has("id") else row.position
            return {"id": name, **task.decoder.empty_prediction(), "error": str(item)}
        return task.decoder.thresholded(next(stream), self.min_score, self.min_familiarity)


def reader_for(
    model: Predictor,
    lang: str | None = None,
    column: Mapping[str, str | Sequence[str]] | None = None,
    map_label: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Reader:
    reader = make_reader(lang, column, map_label, encoding)
    return reader.for_columns(model.task.schema.columns, model.columns)


def example_of(task: Task[Any], row: Row) -> Example[Any] | RowError:
    try:
        example = task.schema.example(row)
    except RowError as error:
        return error
    return example if any(map(str.strip, example.texts)) else row.error("the text is empty.")


def predict_rows(
    model: Predictor, rows: Iterable[Row], options: PredictOptions, *, store: bool = False
) -> Iterator[RowPrediction]:
    task, valid, invalid = model.task, 0, 0
    options.check(task)
    pairs = ((row, example_of(task, row)) for row in rows)
    for chunk in in_chunks(pairs, lambda pair: _length(pair[0]), lambda pair: pair[0].is_awaited):
        examples = [item for _, item in chunk if isinstance(item, Example)]
        valid, invalid = valid + len(examples), invalid + len(chunk) - len(examples)
        # If no row has the column, the call is wrong rather than the rows.
        if not valid and (errors := [item for _, item in chunk if isinstance(item, MissingColumn)]):
            raise errors[0]
        predictions = model.stream(examples, options.top_k, store=store)
        for row, item in chunk:
            yield row, options.result(task, row, item, predictions)
    if invalid:
        progress.warn(f"Rows with no prediction, each with its reason in 'error': {invalid:,}.")


def _length(row: Row) -> int:
    return sum(len(cell) for cell in row.fields.values() if isinstance(cell, str | list))


def write_predictions(
    path: Path, task: Task[Any], rows: Iterable[RowPrediction], options: PredictOptions
) -> None:
    """Write rows with their predictions. A table has the `scores` only if `top_k` is given."""
    is_table, with_scores = path.suffix.lower() != ".jsonl", bool(options.top_k)

    def added(result: Prediction) -> dict[str, Any]:
        cells = task.decoder.cells(result, with_scores=with_scores) if is_table else result
        return {key: value for key, value in cells.items() if key != "id"}

    columns = list(added(task.decoder.empty_prediction()))
    write_sheet(path, ((row.original_cells, added(result)) for row, result in rows), columns)
