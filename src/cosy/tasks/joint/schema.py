"""Read rows that have a column for each of several targets."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any

from cosy import progress
from cosy.errors import CosyError, RowError, quoted
from cosy.io.read.columns import Columns, column_key
from cosy.io.read.layouts.label_studio import TOOL
from cosy.io.read.rows import Row
from cosy.tasks.cells import as_list, parse_cell
from cosy.tasks.examples import Example
from cosy.tasks.joint.cooccurrence import Cooccurrence
from cosy.tasks.joint.state import Golds, JointPart, JointState, examples_of_target
from cosy.tasks.schema import Schema

NO_VALUE = "#N/A"  # in a sheet, where an empty cell would mean no labels or no spans

# Rasa, CoNLL and doccano name these columns themselves, so any of the names finds the others.
_SYNONYMS = {"classify": ("label", "intent", "cats"), "tag": ("spans", "entities", "slots", "tags")}


class JointSchema(JointPart, Schema[Golds]):
    @cached_property
    def _text_schema(self) -> Schema[Any]:
        """Return the schema that reads the text. Spans need it as their own schema reads it."""
        return min(self.targets.values(), key=lambda task: task.name != "tag").schema

    @cached_property
    def columns(self) -> Columns:  # type: ignore[override]
        own = self._text_schema.columns
        texts = {name: own.aliases[name] for names in own.texts for name in names}
        aliases = texts | dict.fromkeys(self.targets, ())
        return Columns(aliases, own.texts, has_word_tags=own.has_word_tags)

    def text_names(self) -> tuple[str, ...]:
        return self._text_schema.text_names()

    def texts(self, row: Row) -> tuple[str, ...]:
        return self._text_schema.texts(row)

    def rows_of_target(self, column: str, rows: Sequence[Row]) -> list[Row]:
        """Return the rows that have the target, set up for its own schema to read."""
        own, name = self.targets[column].schema.columns, self._name_in(rows, column)
        found = []
        for row in rows:
            cell = next((v for k, v in row.fields.items() if column_key(k) == name), None)
            if row.tool == TOOL or not (
                cell is None or (isinstance(cell, str) and cell == NO_VALUE)
            ):
                has_tags = own.has_word_tags and row.has("tokens") and _are_tags(cell)
                texts = {k: v for k, v in row.columns.renames.items() if k not in self.targets}
                renames = texts | {"tags" if has_tags else own.answer: name}
                if not (own.has_word_tags or row.has("text")):
                    with suppress(RowError):
                        row = row.with_values(text=self.texts(row)[0])
                columns = replace(
                    row.columns, needed=own, renames=renames, optional_renames=frozenset()
                )
                found.append(replace(row, columns=columns))
        return found

    def _name_in(self, rows: Sequence[Row], column: str) -> str:
        """Return the key of the source's column that holds the target."""
        keys = set(map(column_key, {name for row in rows for name in row.fields}))
        name = column_key(rows[0].columns.renames.get(column, column) if rows else column)
        synonyms = _SYNONYMS.get(self.targets[column].name, ())
        if name in keys or name not in synonyms:
            return name
        taken = {*map(column_key, self.targets), *([] if "tokens" in keys else ["tags"])}
        for synonym in synonyms:
            if synonym in keys - taken:
                rows[0].remarks[f"{progress.READ_AS}having {name!r} in {synonym!r}"] = 0
                return synonym
        return name

    def gold(self, row: Row, *, training: bool) -> Golds | None:
        golds = {
            column: task.schema.gold(own, training=training)
            for column, task in self.targets.items()
            for own in task.schema.disambiguate(self.rows_of_target(column, [row]))
        }
        return {column: gold for column, gold in golds.items() if gold is not None} or None

    def gold_cells(self, example: Example[Golds]) -> dict[str, object]:
        cells: dict[str, object] = dict.fromkeys(self.targets, NO_VALUE)
        for column, task in self.targets.items():
            for own in examples_of_target(column, [example]):
                (cells[column],) = task.schema.gold_cells(own).values()
        return cells

    def fit_state(self, examples: Sequence[Example[Golds]]) -> JointState:
        states = dict(self.state.targets)
        for column, task in self.targets.items():
            if own := examples_of_target(column, examples):
                try:
                    states[column] = task.schema.fit_state(own)
                except CosyError as error:
                    raise CosyError(f"For the target {quoted(column)}: {error}") from None
            elif not (column in states and self.settings.training.init):  # `adapt` keeps it
                raise CosyError(
                    f"No training row has the target {quoted(column)}. "
                    "Check the column's name, or leave out that --target."
                )
        state = self.state.changed(targets=states)
        normalise = replace(self, state=state).normalise_labels
        golds = [normalise(example).gold or {} for example in examples]
        pairs = product(self._columns_of("classify"), self._columns_of("tag"))
        counts = state.cooccurrences or [
            Cooccurrence(label_column=a, span_column=b) for a, b in pairs
        ]
        return state.changed(cooccurrences=tuple(pair.updated(golds) for pair in counts))

    def _columns_of(self, name: str) -> list[str]:
        return [column for column, task in self.targets.items() if task.name == name]

    def normalise_labels(self, example: Example[Golds]) -> Example[Golds]:
        golds = {
            column: task.schema.normalise_labels(own).gold
            for column, task in self.targets.items()
            for own in examples_of_target(column, [example])
        }
        return replace(example, gold=golds)

    def labels_of(self, example: Example[Golds]) -> Sequence[str]:
        return [
            f"{column}: {label}"
            for column, task in self.targets.items()
            for own in examples_of_target(column, [example])
            for label in task.schema.labels_of(own)
        ]

    def stratum(self, example: Example[Golds]) -> str:
        """Stratify by the row's first target with one label, or else by its first target."""
        golds = example.gold or {}
        column = min(golds, key=lambda name: not self.targets[name].has_classes)
        own = replace(example, gold=golds[column])
        return f"{column}: {self.targets[column].schema.stratum(own)}"


def _are_tags(cell: object) -> bool:
    """Tell a tag for each token from spans with offsets."""
    items = as_list(parse_cell(cell))
    return bool(items) and all(isinstance(item, str | int) for item in items)
