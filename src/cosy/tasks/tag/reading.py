"""Rows with labelled spans."""

from collections.abc import Sequence
from typing import Any

from cosy.errors import CosyError
from cosy.io.read.columns import Columns
from cosy.io.read.rows import Row
from cosy.tasks.examples import Example
from cosy.tasks.reading import Reading
from cosy.tasks.tag.spans import Span, Spans


class TagReading(Reading[Spans]):
    columns = Columns(aliases={"text": (), "spans": ()}, texts=(("text",),))

    def texts(self, row: Row) -> tuple[str, ...]:
        return (row.text("text"),)

    def gold(self, row: Row, *, training: bool) -> Spans | None:
        given: Any = row.required("spans")
        if given is None:
            return None
        return tuple(sorted(Span(span["start"], span["end"], span["label"]) for span in given))

    def learn_outputs(self, examples: Sequence[Example[Spans]]) -> None:
        found = {span.label for example in examples for span in example.gold or ()}
        self.labels = self.labels or tuple(sorted(found))
        if not self.labels:
            raise CosyError("No training row has a span. Check the 'spans' column.")
