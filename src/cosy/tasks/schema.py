"""Define a task's row schema, which turns one row into a checked example."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Generic

from cosy.io.read.columns import Columns
from cosy.io.read.rows import Row
from cosy.tasks.examples import Example, Gold
from cosy.tasks.state import TaskPart, TaskState

_TEXT_ALIASES = {"text": ("sentence1", "sentence", "text_a"), "text_pair": ("sentence2", "text_b")}


class Schema(TaskPart, ABC, Generic[Gold]):
    columns: Columns

    @abstractmethod
    def texts(self, row: Row) -> tuple[str, ...]: ...

    @abstractmethod
    def gold(self, row: Row, *, training: bool) -> Gold | None:
        """Return the row's gold answer, or None if it is unlabelled."""

    def text_names(self) -> tuple[str, ...]:
        """Return the text columns that every row must have."""
        return self.columns.texts[0]

    def example(self, row: Row, gold: Gold | None = None) -> Example[Gold]:
        return Example(row.id, row.lang, row.place, self.texts(row), gold)

    def gold_cells(self, example: Example[Gold]) -> dict[str, object]:
        """Return the gold answer as the cells of a sheet that `gold` reads back."""
        return {"label": example.gold}

    def disambiguate(self, rows: list[Row]) -> list[Row]:
        """Settle what only a whole source can tell, such as the separator between labels."""
        return rows

    def remarks(self, example: Example[Gold]) -> list[str]:
        """Return what the reader should count and report about a labelled row."""
        is_blank = any(not text or text.isspace() for text in example.texts)
        return ["rows kept with an empty text"] if is_blank else []

    def fit_state(self, examples: Sequence[Example[Gold]]) -> TaskState:
        """Return the state with what the training examples determine, such as the labels."""
        return self.state

    def normalise_labels(self, example: Example[Gold]) -> Example[Gold]:
        """Spell a training example's labels as the fitted state does."""
        return example

    def labels_of(self, example: Example[Gold]) -> Sequence[str]:
        return ()

    def scored_labels(self) -> Collection[str]:
        return self.labels

    def stratum(self, example: Example[Gold]) -> str:
        """Return the class by which batches and held-out samples are stratified."""
        return ""


class TextOrPairState(TaskState):
    needs_pair: bool


class TextOrPairSchema(Schema[Gold]):
    state: TextOrPairState

    def text_names(self) -> tuple[str, ...]:
        return self.columns.texts[0][: 1 + self.state.needs_pair]

    def texts(self, row: Row) -> tuple[str, ...]:
        if self.state.needs_pair or row.optional("text_pair") not in (None, ""):
            return row.text("text"), row.text("text_pair")
        return (row.text("text"),)


def text_columns(aliases: Mapping[str, tuple[str, ...]], **answer: Any) -> Columns:
    """Return the columns of a text or a pair, with those of the answer."""
    return Columns({**_TEXT_ALIASES, **aliases}, (("text", "text_pair"),), **answer)


def rarest(labels: Sequence[str], counts: Mapping[str, float]) -> str:
    return min(labels, key=lambda label: (counts.get(label, 0), label), default="")


def are_pairs(examples: Sequence[Example[Gold]]) -> bool:
    return all(len(example.texts) == 2 for example in examples)
