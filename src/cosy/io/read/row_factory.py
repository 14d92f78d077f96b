"""Makes a `Row` of each record, whether it came from a file or from memory."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import starmap

from cosy import progress
from cosy.errors import CosyError, quoted
from cosy.io.read.columns import Columns, column_key, name_parts
from cosy.io.read.languages import standard_code
from cosy.io.read.rows import Broken, Record, Row, ToolRecord
from cosy.io.read.runs import Run
from cosy.io.read.stretches import Stretch


@dataclass(frozen=True, kw_only=True)
class RowFactory:
    """Holds the options that apply to every row. `lang` is for rows that have no language."""

    columns: Columns
    lang: str | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)
    # Once a source has had a renamed column, later sources may use the usual name.
    _seen_renames: set[str] = field(default_factory=set, repr=False, compare=False)

    def current_columns(self) -> Columns:
        """Return the columns, with the renames that a model or an earlier source confirms."""
        remembered = dict(self.columns.renames.items() & self.columns.remembered.items())
        return replace(self.columns, optional_renames=frozenset({*self._seen_renames, *remembered}))

    def rows(
        self, records: Iterable[Record], lang: str, remarks: Counter[str], plain_text: bool
    ) -> Iterator[Row]:
        """Yield the rows of one source. With `plain_text`, a record may be a text or a pair."""
        return starmap(self._row_maker(lang, remarks, plain_text), enumerate(records))

    def runs(self, records: Iterable[Record], lang: str, remarks: Counter[str]) -> Iterator[Run]:
        """Yield one source's rows to predict. A record may be a stretch of them."""
        make, position = self._row_maker(lang, remarks, plain_text=True), 0

        def row_of(stretch: Stretch, start: int, index: int) -> Row:
            return make(start + index, stretch.record(index))

        for record in records:
            if isinstance(stretch := record[1], Stretch):
                row = partial(row_of, stretch, position)
                run = Run(row(0), stretch.block, row, stretch.characters)
            else:
                run = Run.of(make(position, record))
            position += len(run)
            yield run

    def _row_maker(
        self, lang: str, remarks: Counter[str], plain_text: bool
    ) -> Callable[[int, Record], Row]:
        """Return a function of a record's position in its source, and the record."""
        lang = standard_code(self.lang) if self.lang else lang
        columns, unrenamed, task = self.columns, self.columns.renamed({}), self.columns.of_task

        def make(position: int, record: Record) -> Row:
            nonlocal columns
            place, content = record
            if plain_text and (texts := _bare_texts(content, task)):
                return Row(texts, place, position, lang, unrenamed, remarks, self.label_map)
            fields, fault = _fields_and_fault(content, task)
            if fields and columns is self.columns:  # the first row with fields decides for all
                columns = self._source_columns(fields, remarks)
            row = Row(fields, place, position, lang, columns, remarks, self.label_map, fault)
            if isinstance(content, ToolRecord):
                tool, withdrawn = content.tool, content.withdrawn
                remarks[progress.READ_AS + tool] = 0
                row = replace(row, tool=tool, withdrawn=withdrawn, record=content.raw)
            return row

        return make

    def _source_columns(self, names: Iterable[object], remarks: Counter[str]) -> Columns:
        """Return the columns for a source, without the optional renames that its names lack."""
        keys, optional = set(map(column_key, names)), self.current_columns().optional_renames
        renames, remembered = dict(self.columns.renames), dict(self.columns.remembered)
        for column, name in self.columns.renames.items():
            is_whole = column_key(name) in keys
            is_joined = not is_whole and keys.issuperset(map(column_key, name_parts(name)))
            if is_joined and not self.columns.can_join(column):
                raise CosyError(
                    f"--column {quoted(f'{column}={name}')} names several columns, but only texts "
                    f"can be joined. Choose one for {column!r}."
                )
            if is_whole or is_joined:
                self._seen_renames.add(column)
            elif column in optional:
                remembered[column] = renames.pop(column)
                usual = f"having the usual name for {column!r}, not {quoted(name)}"
                remarks[progress.READ_AS + usual] = 0
        return replace(self.columns, renames=renames, remembered=remembered)


def _fields_and_fault(content: object, task: Columns) -> tuple[Mapping[str, object], str | None]:
    if isinstance(content, Mapping):
        return content, None
    if isinstance(content, Broken | ToolRecord):
        return content.fields or {}, content.fault
    if content is None or content != content:
        return {}, "the row is empty."
    shape = ", ".join(f'"{name}": "..."' for name in task.texts[0])
    return {}, f"found {quoted(content)}, but a row must be an object: {{{shape}}}."


def _bare_texts(content: object, task: Columns) -> dict[str, object] | None:
    """Return the fields of a record that is only a text, or a list of one or two texts."""
    parts, names = [content] if isinstance(content, str) else content, task.texts[0]
    if not isinstance(parts, list) or not all(isinstance(part, str | None) for part in parts):
        return None
    if len(parts) == len(names) == 2:
        return dict(zip(names[::-1] if task.reverses_pairs else names, parts, strict=True))
    return {"text": parts[0]} if len(parts) == 1 else None
