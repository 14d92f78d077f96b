"""Rows with any number of labels."""

from collections.abc import Sequence
from typing import Any

from cosy.errors import CosyError
from cosy.io.read.columns import Columns
from cosy.io.read.rows import Row
from cosy.tasks.examples import Example
from cosy.tasks.reading import Reading

Labels = tuple[str, ...]  # sorted, and each once


class MultilabelReading(Reading[Labels]):
    columns = Columns(
        aliases={"text": (), "text_pair": (), "labels": ()}, texts=(("text", "text_pair"),)
    )

    needs_pair = False

    def texts(self, row: Row) -> tuple[str, ...]:
        if self.needs_pair or row.optional("text_pair") not in (None, ""):
            return row.text("text"), row.text("text_pair")
        return (row.text("text"),)

    def gold(self, row: Row, *, training: bool) -> Labels | None:
        given: Any = row.required("labels")
        return None if given is None else tuple(sorted(set(given)))

    def learn_outputs(self, examples: Sequence[Example[Labels]]) -> None:
        if self.labels:
            return
        self.labels = tuple(sorted({name for example in examples for name in example.gold or ()}))
        self.needs_pair = all(len(example.texts) == 2 for example in examples)
        if not self.labels:
            raise CosyError("No training row has a label. Check the 'labels' column.")
