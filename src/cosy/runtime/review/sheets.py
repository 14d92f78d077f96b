"""Write examples as the rows of a sheet that `train` and `adapt` can read back."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from cosy.io.read.columns import column_key
from cosy.io.read.languages import UNDETERMINED
from cosy.io.read.rows import Row
from cosy.io.write.sheets import write_sheet
from cosy.runtime.predictor import Predictor
from cosy.tasks.examples import Example, Prediction
from cosy.tasks.task import Task

Mistake = tuple[Example[Any], Prediction]


def example_cells(model: Predictor, example: Example[Any]) -> dict[str, object]:
    """Return an example's cells, under the column names of the model's training data."""
    task = model.task
    cells = {
        "id": example.id,
        "lang": None if example.lang == UNDETERMINED else example.lang,
        **dict(zip(task.schema.columns.texts[0], example.texts, strict=False)),
        **task.schema.gold_cells(example),
    }
    return {model.columns.get(name, name): value for name, value in cells.items()}


def other_cells(model: Predictor, row: Row) -> dict[str, object]:
    """Return the row's cells that its example does not hold.

    A cell is renamed if it might be read back as the answer, or comes from a labelling tool.
    """
    columns = model.task.schema.columns
    held = {row.name_of(column) for column in ("id", "lang", *columns.texts[0])}
    taken = row.columns.needed_keys() | set(map(column_key, model.columns.values()))
    taken |= {"confidence", *columns.aliases, "id", "lang"}
    cells: dict[str, object] = {}
    for name, value in row.original_cells.items():
        if str(name) not in held:
            is_free = not row.tool and column_key(name) not in taken
            new = name if is_free else f"original_{name}"
            while not is_free and (new in row.original_cells or new in cells):
                new = f"original_{new}"
            cells[new] = value
    return cells


def confidence_cell(task: Task[Any], prediction: Prediction) -> dict[str, float]:
    """Return the confidence column, which regression does not have."""
    if task.metrics.errors:
        return {}
    return {"confidence": round(task.decoder.confidence(prediction), 4)}


def find_mistakes(
    model: Predictor, examples: Sequence[Example[Any]], predictions: Sequence[Prediction]
) -> list[Mistake]:
    """Return the wrong rows, the most confident first, or for regression the largest errors."""
    metrics, rows = model.task.metrics, list(zip(examples, predictions, strict=True))
    wrong = [row for row, right in zip(rows, metrics.are_right(rows), strict=True) if not right]

    def severity(row: Mistake) -> list[float]:
        scores = metrics.score([row]) if metrics.errors else {}
        return [model.task.decoder.confidence(row[1]), *(scores[name] for name in metrics.errors)]

    return sorted(wrong, key=severity, reverse=True)


def write_mistakes(path: Path, model: Predictor, mistakes: Sequence[Mistake]) -> None:
    task, rows = model.task, []
    names = [f"predicted_{column}" for column in task.targets] or ["predicted"]
    for example, prediction in mistakes:
        predicted = task.schema.gold_cells(replace(example, gold=task.decoder.as_gold(prediction)))
        added = dict(zip(names, predicted.values(), strict=False))  # QA also has an offset
        added |= confidence_cell(task, prediction)
        added["place"] = PurePath(example.place).name
        rows.append((example_cells(model, example), added))
    write_sheet(path, rows, names)
