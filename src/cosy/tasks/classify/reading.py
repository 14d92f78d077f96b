"""Rows with one label."""

import reprlib
import unicodedata
from collections import Counter
from collections.abc import Sequence
from numbers import Real

import numpy as np

from cosy import progress
from cosy.errors import CosyError, listed
from cosy.io.read.columns import Columns
from cosy.io.read.rows import Row
from cosy.tasks.examples import Example
from cosy.tasks.reading import Reading

NO_GOLD_MARKS = ("-", "-1")


class ClassifyReading(Reading[str]):
    columns = Columns(
        aliases={
            "text": ("sentence1", "sentence"),
            "text_pair": ("sentence2",),
            "label": ("gold_label", "category"),
        },
        texts=(("text", "text_pair"),),
    )

    needs_pair = False

    def texts(self, row: Row) -> tuple[str, ...]:
        if self.needs_pair or row.optional("text_pair") not in (None, ""):
            return row.text("text"), row.text("text_pair")
        return (row.text("text"),)

    def gold(self, row: Row, *, training: bool) -> str | None:
        name = label_name(row)
        return name if name is None or not self.labels else self.known_label(name, row)

    def known_label(self, name: str, row: Row) -> str | None:
        if name in self.labels:
            return name
        if loosely(name) in NO_GOLD_MARKS:
            return None
        alike = [label for label in self.labels if loosely(label) == loosely(name)]
        if len(alike) != 1:
            raise row.error(f"unknown label {name!r}. The labels are {listed(self.labels)}.")
        return alike[0]

    def learn_outputs(self, examples: Sequence[Example[str]]) -> None:
        if self.labels:  # those of the task itself, or of the model that is being adapted
            return
        self.labels = tuple(sorted({str(example.gold) for example in examples}))
        self.needs_pair = all(len(example.texts) == 2 for example in examples)
        if len(self.labels) < 2:
            raise CosyError(
                f"Every training row has the label {self.labels[0]!r}. At least two are needed."
            )
        spellings = Counter(map(loosely, self.labels))
        if alike := [label for label in self.labels if spellings[loosely(label)] > 1]:
            progress.warn(f"These labels differ only in spelling, and stay apart: {listed(alike)}.")
        if marks := [label for label in self.labels if label in NO_GOLD_MARKS]:
            progress.warn(f"{listed(marks)} is learnt as a label. For no label, write null.")

    def stratum(self, example: Example[str]) -> str:
        return str(example.gold)


def label_name(row: Row) -> str | None:
    """Labels are text: 1, 1.0 and "1" are the same one."""
    match row.required("label"):
        case None:
            return None
        case str(name):
            return name.strip() or None
        case bool() | np.bool_() as truth:
            return str(truth).lower()
        case Real() as number:
            return str(number).removesuffix(".0")
        case other:
            raise row.error(f"the label is {reprlib.repr(other)}. Give one name or number a row.")


def loosely(label: str) -> str:
    """Without its case, Unicode form, or the `.0` that pandas gives a column with gaps."""
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".0")
