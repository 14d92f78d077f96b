"""Rows with a number."""

from collections.abc import Sequence
from typing import Any

from cosy.io.read.columns import Columns
from cosy.io.read.rows import Row
from cosy.tasks.examples import Example
from cosy.tasks.reading import Reading


class RegressReading(Reading[float]):
    columns = Columns(
        aliases={"text": (), "text_pair": (), "score": ("label",)}, texts=(("text", "text_pair"),)
    )

    needs_pair = False

    def texts(self, row: Row) -> tuple[str, ...]:
        if self.needs_pair or row.optional("text_pair") not in (None, ""):
            return row.text("text"), row.text("text_pair")
        return (row.text("text"),)

    def gold(self, row: Row, *, training: bool) -> float | None:
        given: Any = row.required("score")
        return None if given is None else float(given)

    def learn_outputs(self, examples: Sequence[Example[float]]) -> None:
        self.needs_pair = self.needs_pair or all(len(example.texts) == 2 for example in examples)
