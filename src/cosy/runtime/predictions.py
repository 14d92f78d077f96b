"""Predict for a stream of rows in order, giving each invalid row an error in its place."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from cosy import progress
from cosy.arrays import Floats
from cosy.batching import in_chunks
from cosy.blocks import Block, equal_stretches
from cosy.errors import CosyError, RowError, check_positive
from cosy.io.read.rows import MissingColumn, Row
from cosy.io.read.runs import Run
from cosy.io.read.sources import Data, Reader
from cosy.io.write.sheets import write_blocks
from cosy.runtime.inputs import Inputs
from cosy.runtime.predictor import Predictor
from cosy.runtime.thresholds import with_saved_thresholds
from cosy.tasks.examples import Example, Prediction
from cosy.tasks.registry import make_reader
from cosy.tasks.task import Task

RunPredictions = tuple[Run, Sequence[Prediction]]


@dataclass(frozen=True)
class PredictOptions:
    top_k: int | None = None
    min_score: float | None = 0.0  # None means the thresholds that were saved with the model
    min_familiarity: float = 0.0

    def check(self, task: Task[Any]) -> None:
        check_positive("top_k", self.top_k)
        for name in ("min_score", "min_familiarity"):
            if not 0 <= (value := getattr(self, name) or 0) <= 1:
                raise CosyError(f"{name} is {value}, but must be a probability, from 0 to 1.")
        if self.min_familiarity and not task.decoder.has_familiarity:
            fix = "Train it anew on labelled rows, or leave" if task.has_classes else "Leave"
            raise CosyError(f"This model has no familiarity. {fix} out min_familiarity.")

    def result(
        self, task: Task[Any], row: Row, item: Example[Any] | RowError, stream: Iterator[Prediction]
    ) -> Prediction:
        """Return the row's error, or else the next prediction with the thresholds applied."""
        if isinstance(item, RowError):
            return _failed(task, row, item)
        return self.thresholded(task, next(stream), lambda: item)

    def uses_saved_thresholds(self, task: Task[Any]) -> bool:
        return self.min_score is None and bool(task.min_scores)

    def thresholded(
        self, task: Task[Any], prediction: Prediction, example: Callable[[], Example[Any]]
    ) -> Prediction:
        if self.uses_saved_thresholds(task):
            prediction = with_saved_thresholds(task, example, prediction)
        return task.decoder.thresholded(prediction, self.min_score or 0, self.min_familiarity)


def _failed(task: Task[Any], row: Row, error: RowError) -> Prediction:
    name = row.id if row.has("id") else row.position
    return {"id": name, **task.decoder.empty_prediction(), "error": str(error)}


def reader_for(
    model: Predictor,
    lang: str | None = None,
    column: Mapping[str, str | Sequence[str]] | None = None,
    map_label: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Reader:
    reader = make_reader(lang, column, map_label, encoding)
    return reader.for_columns(model.task.schema.columns, model.columns)


def input_runs(model: Predictor, reader: Reader, data: Data) -> Iterator[Run]:
    """Read rows to predict. A transformer is slow enough that each answer should come at once."""
    return reader.input_runs(data) if model.is_static else map(Run.of, reader.inputs(data))


def checked_inputs(model: Predictor, runs: Iterable[Run]) -> Iterator[Inputs]:
    """Split the rows into chunks, and report those that are invalid."""
    valid = invalid = 0
    for chunk in in_chunks(runs, attrgetter("characters"), attrgetter("is_awaited"), count=len):
        inputs = Inputs(model.task, chunk, by_column=model.is_static)
        valid, invalid = valid + len(inputs.valid.ids), invalid + len(inputs.errors)
        # If no row has the column, the call is wrong rather than the rows.
        for _, error in () if valid else inputs.errors.values():
            if isinstance(error, MissingColumn):
                raise error
        yield inputs
    if invalid:
        progress.warn(f"Rows with no prediction, each with its reason in 'error': {invalid:,}.")


def predict_runs(
    model: Predictor,
    runs: Iterable[Run],
    options: PredictOptions,
    *,
    store: bool = False,
    with_scores: bool = True,
) -> Iterator[RunPredictions]:
    """Yield each run with its predictions. Without `with_scores`, they may lack the `scores`."""
    task, has_thresholds = model.task, bool(options.min_score or options.min_familiarity)
    has_thresholds |= options.uses_saved_thresholds(task)
    options.check(task)
    predict = partial(model.predict_texts, store=store, with_scores=with_scores or has_thresholds)
    for inputs in checked_inputs(model, runs):
        predictions, end = predict(inputs.valid, options.top_k), 0
        if isinstance(predictions, Block) and not (has_thresholds or inputs.errors):
            yield from ((run, predictions[end : (end := end + len(run))]) for run in inputs.runs)
        else:
            results = _results(task, inputs, iter(predictions), options)
            yield from ((run, list(islice(results, len(run)))) for run in inputs.runs)


def _results(
    task: Task[Any], inputs: Inputs, stream: Iterator[Prediction], options: PredictOptions
) -> Iterator[Prediction]:
    examples = (partial(inputs.valid.example, index) for index in range(inputs.size))
    for index in range(inputs.size):
        if failure := inputs.errors.get(index):
            yield _failed(task, *failure)
        else:
            yield options.thresholded(task, next(stream), next(examples))


def predict_rows(
    model: Predictor, rows: Iterable[Row], options: PredictOptions, *, store: bool = False
) -> Iterator[tuple[Row, Prediction]]:
    results = predict_runs(model, map(Run.of, rows), options, store=store)
    return ((run.first, prediction) for run, (prediction,) in results)


def predict_probabilities(model: Predictor, runs: Iterable[Run]) -> Floats:
    """Return `[rows, labels]` scores, which are NaN for an invalid row."""
    parts: list[Floats] = [np.zeros((0, len(model.labels)))]
    for inputs in checked_inputs(model, runs):
        parts.append(model.probabilities(inputs.valid))
        if inputs.errors:
            places = [index - earlier for earlier, index in enumerate(inputs.errors)]
            parts[-1] = np.insert(parts[-1], places, np.nan, axis=0)
    return np.concatenate(parts, out=np.empty((sum(map(len, parts)), len(model.labels))))


def sheet_has_scores(path: Path, options: PredictOptions) -> bool:
    """A table has the `scores` only if `top_k` is given."""
    return path.suffix.lower() == ".jsonl" or bool(options.top_k)


def write_predictions(
    path: Path, task: Task[Any], results: Iterable[RunPredictions], options: PredictOptions
) -> None:
    """Write rows with their predictions."""
    is_table, with_scores = path.suffix.lower() != ".jsonl", sheet_has_scores(path, options)

    def added(result: Prediction) -> dict[str, Any]:
        cells = task.decoder.cells(result, with_scores=with_scores) if is_table else result
        return {key: value for key, value in cells.items() if key != "id"}

    def blocks() -> Iterator[tuple[Block, Block]]:
        for run, predictions in results:
            if isinstance(predictions, Block) and not task.targets:
                yield run.cells, Block(added({**predictions.columns}), len(run))
                continue
            rows = list(map(added, predictions))
            for part in equal_stretches(map(tuple, rows)):
                yield run.cells[part], Block.of(rows[part])

    write_blocks(path, blocks(), list(added(task.decoder.empty_prediction())))
