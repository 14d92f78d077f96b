"""Read rows that have a numeric score."""

import math
import re
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field, FiniteFloat

from cosy import progress
from cosy.errors import CosyError, quoted
from cosy.io.read.rows import Row
from cosy.tasks.examples import Example
from cosy.tasks.labels import label_text
from cosy.tasks.schema import TextOrPairSchema, TextOrPairState, are_pairs, text_columns

_ALIASES = {"score": ("similarity_score", "rating"), "label": ("labels", "target")}
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_DECIMAL_COMMA = re.compile(r"[-+]?(\d*|\d{1,3}(\.\d{3})+),\d+([eE][-+]?\d+)?")
_DECIMAL_POINT = re.compile(r"[-+]?(\d*|\d{1,3}(,\d{3})+)\.\d+|[-+]?\d{1,3}(,\d{3}){2,}")
_GROUPED_BY_COMMAS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_GROUPED_BY_POINTS = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?")
_NORMALISE_SIGNS = str.maketrans("−", "-", " \u00a0\u202f")
_MAX_SCORE = 1e100  # so that its square is finite


class RegressState(TextOrPairState):
    """This describes the scores of the training rows."""

    mean: FiniteFloat
    deviation: Annotated[FiniteFloat, Field(gt=0)]
    lowest: FiniteFloat
    highest: FiniteFloat

    @property
    def range(self) -> float:
        return self.highest - self.lowest


class RegressSchema(TextOrPairSchema[float]):
    state: RegressState
    columns = text_columns(_ALIASES, answer="score", answer_kind="number")

    def disambiguate(self, rows: list[Row]) -> list[Row]:
        """Use the other rows to decide whether a number such as `4,875` has a decimal comma."""
        if not rows:
            return rows
        renames = rows[0].columns.renames
        is_score = "score" in renames or any(row.has("score") for row in rows)
        column = "score" if is_score and "label" not in renames else "label"
        cells = {
            i: cell.translate(_NORMALISE_SIGNS)
            for i, row in enumerate(rows)
            if row.has(column) and isinstance(cell := row.required(column), str)
            if cell not in row.label_map
        }
        unambiguous = [cell for cell in cells.values() if not _AMBIGUOUS.fullmatch(cell)]
        has_commas = any(map(_DECIMAL_COMMA.fullmatch, unambiguous))
        if has_commas:
            rows[0].remarks[f"{progress.READ_AS}numbers with decimal commas"] = 0
        elif not any(map(_DECIMAL_POINT.fullmatch, unambiguous)):
            for i in (i for i, cell in cells.items() if _AMBIGUOUS.fullmatch(cell)):
                raise CosyError(
                    f"{rows[i].place}: {quoted(cells[i])} may have a decimal comma or a "
                    "thousands separator. Save the numbers with a decimal point and no separator."
                )
        numbers = {i: _normalise_number(cell, has_commas) for i, cell in cells.items()}
        return [
            row.with_values(label=numbers.get(i, row.required(column))) if row.has(column) else row
            for i, row in enumerate(rows)
        ]

    def gold(self, row: Row, *, training: bool) -> float | None:
        cell = row.required("label" if row.has("label") else "score")
        if (text := label_text(int(cell) if isinstance(cell, bool) else cell, row)) is None:
            return None
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not abs(value) < _MAX_SCORE or "_" in text:
            raise row.error(
                f"the score is {quoted(cell)}. Give a number, or pass --map-label OLD=NUMBER."
            )
        return value

    def fit_state(self, examples: Sequence[Example[float]]) -> RegressState:
        state, scores = self.state, np.array([example.gold for example in examples], float)
        low, high = float(scores.min()), float(scores.max())
        if state.range:  # an adapted model keeps its scale
            return state.changed(lowest=min(state.lowest, low), highest=max(state.highest, high))
        if low == high:
            raise CosyError(f"Every training row has the score {low:g}. At least two are needed.")
        scale = {"mean": scores.mean(), "deviation": scores.std(), "lowest": low, "highest": high}
        return RegressState(needs_pair=are_pairs(examples), **scale)


def _normalise_number(cell: str, has_decimal_commas: bool) -> str:
    if not has_decimal_commas:
        return cell.replace(",", "") if _GROUPED_BY_COMMAS.fullmatch(cell) else cell
    return (cell.replace(".", "") if _GROUPED_BY_POINTS.fullmatch(cell) else cell).replace(",", ".")
