"""Rows in and predictions out, each in its place, whatever is wrong with some of them."""

from collections.abc import Iterable, Iterator, Mapping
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

Answered = tuple[Row, Prediction]


@dataclass(frozen=True)
class PredictOptions:
    top_k: int | None = None
    min_score: float = 0.0
    min_familiarity: float = 0.0

    def check(self, task: Task[Any]) -> None:
        check_positive("top_k", self.top_k)
        for name, value in (
            ("min_score", self.min_score),
            ("min_familiarity", self.min_familiarity),
        ):
            if not 0 <= value <= 1:
                raise CosyError(f"{name} is {value}, but must be a probability, from 0 to 1.")
        if self.min_familiarity and "familiarity" not in task.decoder.empty_prediction():
            fix = "Train it again, or leave" if task.has_classes else "Leave"
            raise CosyError(f"This model has no familiarity. {fix} out min_familiarity.")

    def applied(self, task: Task[Any], prediction: Prediction) -> Prediction:
        if prediction.get("familiarity", 1) < self.min_familiarity:
            return task.decoder.abstain(prediction)
        return task.decoder.apply_min_score(prediction, self.min_score)


def reader_for(
    model: Predictor,
    lang: str | None = None,
    column: Mapping[str, str] | None = None,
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


def no_prediction(task: Task[Any], row: Row, error: RowError) -> Prediction:
    name = row.id if row.has("id") else row.position
    return {"id": name, **task.decoder.empty_prediction(), "error": str(error)}


def answered(
    model: Predictor, rows: Iterable[Row], options: PredictOptions, *, store: bool = False
) -> Iterator[Answered]:
    task, good, bad = model.task, 0, 0
    options.check(task)
    read = ((row, example_of(task, row)) for row in rows)
    for chunk in in_chunks(read, _characters, lambda pair: pair[0].is_awaited):
        examples = [own for _, own in chunk if isinstance(own, Example)]
        good, bad = good + len(examples), bad + len(chunk) - len(examples)
        # Where no row has the column, the mistake is the caller's.
        if not good and (lacks := [own for _, own in chunk if isinstance(own, MissingColumn)]):
            raise lacks[0]
        predictions = model.stream(examples, options.top_k, store=store)
        for row, own in chunk:
            if isinstance(own, Example):
                yield row, options.applied(task, next(predictions))
            else:
                yield row, no_prediction(task, row, own)
    if bad:
        progress.warn(f"Rows with no prediction, each with its reason in 'error': {bad:,}.")


def _characters(pair: tuple[Row, Example[Any] | RowError]) -> int:
    return sum(len(cell) for cell in pair[0].fields.values() if isinstance(cell, str | list))


def write_answers(
    path: Path, task: Task[Any], rows: Iterable[Answered], options: PredictOptions
) -> None:
    """A table has the score of every label only if `top_k` asks for some."""
    left_out = {"id"} if options.top_k or path.suffix.lower() == ".jsonl" else {"id", "scores"}
    cells = (
        (row.original_cells, {key: value for key, value in found.items() if key not in left_out})
        for row, found in rows
    )
    write_sheet(
        path, cells, [key for key in task.decoder.empty_prediction() if key not in left_out]
    )
