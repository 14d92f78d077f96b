"""Check a chunk of input rows, and separate the texts to predict from the rows with an error."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any, cast

from cosy.errors import RowError
from cosy.io.read import limits
from cosy.io.read.rows import Row
from cosy.io.read.runs import Run
from cosy.runtime.static_predictions import Texts
from cosy.tasks.examples import Example
from cosy.tasks.task import Task


def example_of(task: Task[Any], row: Row) -> Example[Any] | RowError:
    try:
        example = task.schema.example(row)
    except RowError as error:
        return error
    return example if any(map(str.strip, example.texts)) else row.error("the text is empty.")


class Inputs:
    """Holds the valid rows of some runs in order, and the others by their index among all.

    With `by_column`, a row's example is made only if its text is unusual, or somebody asks for it.
    """

    def __init__(self, task: Task[Any], runs: Sequence[Run], *, by_column: bool) -> None:
        self._task, self.runs, self.size = task, runs, 0
        self.errors: dict[int, tuple[Row, RowError]] = {}
        self._ids: list[object] = []
        self._texts: list[str] = []
        self._starts: list[int] = []  # among the valid rows, of those that each maker makes
        self._makers: list[Callable[[int], Example[Any]]] = []
        for run in runs:
            self._add_run(run, by_column=by_column and self._has_one_text(run))

    @property
    def valid(self) -> Texts:
        return Texts(self._ids, self._texts, self._example)

    def _example(self, index: int) -> Example[Any]:
        part = bisect_right(self._starts, index) - 1
        return self._makers[part](index - self._starts[part])

    def _has_one_text(self, run: Run) -> bool:
        """Tell whether nothing but its text can keep a row of this run from being an example."""
        if len(run) == 1 or not run.first.has("text") or run.first.has("text_pair"):
            return False
        return isinstance(example_of(self._task, run.first.with_values(text="text")), Example)

    def _add_run(self, run: Run, *, by_column: bool) -> None:
        texts, ids = (run.values("text"), run.ids) if by_column else ((), ())
        start = 0
        for index in [*(_unusual(texts, run.characters) if texts else range(len(run))), len(run)]:
            if start < index:
                usual = cast(Sequence[str], texts[start:index])
                self._add(ids[start:index], usual, self._maker(run, start))
            if index < len(run):
                self._add_row(run.row(index))
            start = index + 1

    def _maker(self, run: Run, start: int) -> Callable[[int], Example[Any]]:
        schema = self._task.schema
        return lambda offset: schema.example(run.row(start + offset))

    def _add_row(self, row: Row) -> None:
        if isinstance(item := example_of(self._task, row), RowError):
            self.errors[self.size] = row, item
            self.size += 1
        else:
            self._add(*Texts.of([item]))

    def _add(
        self, ids: Sequence[object], texts: Sequence[str], maker: Callable[[int], Example[Any]]
    ) -> None:
        self._starts.append(len(self._ids))
        self._makers.append(maker)
        self._ids += ids
        self._texts += texts
        self.size += len(ids)


def _unusual(cells: Sequence[Any], characters: int) -> list[int]:
    """Return the cells that are not plainly a text. `characters` is at least their total length."""
    most = limits.MOST_TEXT_CHARACTERS
    if set(map(type, cells)) == {str} and all(map(str.strip, cells)) and characters <= most:
        return []
    return [
        index
        for index, cell in enumerate(cells)
        if type(cell) is not str or not cell.strip() or len(cell) > most
    ]
