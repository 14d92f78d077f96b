"""Examples as the rows of a sheet that `train` and `adapt` read back."""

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

Mistake = tuple[Example[Any], Prediction]


def example_cells(model: Predictor, example: Example[Any]) -> dict[str, object]:
    """Under the names that the model's own training data had."""
    task = model.task
    cells = {
        "id": example.id,
        "lang": None if example.lang == UNDETERMINED else example.lang,
        **dict(zip(task.schema.columns.texts[0], example.texts, strict=False)),
        **task.schema.gold_cells(example),
    }
    return {model.columns.get(name, name): value for name, value in cells.items()}


def other_cells(model: Predictor, row: Row) -> dict[str, object]:
    """The user's cells that an example does not hold.

    One that might be read back as the answer is renamed, as are all of a labelling tool's.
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


def mistakes_of(
    model: Predictor, examples: Sequence[Example[Any]], predictions: Sequence[Prediction]
) -> list[Mistake]:
    """The most confident first. For numbers, the furthest off."""
    task = model.task
    rows = list(zip(examples, predictions, strict=True))
    wrong = [
        row for row, right in zip(rows, task.metrics.are_right(rows), strict=True) if not right
    ]

    def gravity(mistake: Mistake) -> list[float]:
        scores = task.metrics.score([mistake]) if task.metrics.errors else {}
        return [
            task.decoder.confidence(mistake[1]),
            *(scores[name] for name in task.metrics.errors),
        ]

    return sorted(wrong, key=gravity, reverse=True)


def write_mistakes(path: Path, model: Predictor, mistakes: Sequence[Mistake]) -> None:
    task = model.task

    def ours(example: Example[Any], found: Prediction) -> dict[str, object]:
        guessed = task.schema.gold_cells(replace(example, gold=task.decoder.as_gold(found)))
        sure = (
            {} if task.metrics.errors else {"confidence": round(task.decoder.confidence(found), 4)}
        )
        return {
            "predicted": next(iter(guessed.values())),
            **sure,
            "place": PurePath(example.place).name,
        }

    rows = ((example_cells(model, example), ours(example, found)) for example, found in mistakes)
    write_sheet(path, rows, ["predicted"])
