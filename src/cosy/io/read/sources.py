"""DATA, in any of its forms, to rows."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeAlias

from cosy import progress
from cosy.errors import CosyError, quoted
from cosy.io.read.columns import Columns
from cosy.io.read.file_lists import are_files
from cosy.io.read.files import Flow, display_name, expand
from cosy.io.read.hub_data import HUB_PREFIX, dataset_rows, load_hub_data
from cosy.io.read.in_memory import is_texts_and_answers, items_of
from cosy.io.read.languages import UNDETERMINED, language_of_file, standard_code
from cosy.io.read.layouts.class_folders import texts_by_class
from cosy.io.read.layouts.doccano import doccano
from cosy.io.read.layouts.label_studio import TOOL as LABEL_STUDIO
from cosy.io.read.layouts.label_studio import label_studio, missing_text
from cosy.io.read.layouts.prodigy import prodigy
from cosy.io.read.layouts.spacy import spacy
from cosy.io.read.lines import check_encoding
from cosy.io.read.origins import BlankRow
from cosy.io.read.records import read_records
from cosy.io.read.rows import Broken, Record, Row

Data: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Any]

_ANSWERS = {"label", "labels", "score", "spans", "answers"}
_TOOLS = (label_studio, prodigy, spacy, doccano)


@dataclass(frozen=True)
class Source:
    """One file, or one collection of rows. Its rows can be read once, which fills `remarks`."""

    name: str
    rows: Iterator[Row]
    remarks: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True, kw_only=True)
class Reader:
    """`lang` is for rows with no language. With no `encoding`, each text file's is detected."""

    columns: Columns
    lang: str | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None
    # The renames that a file has had, after which another file may use the usual names.
    _renames_found: set[str] = field(default_factory=set, repr=False, compare=False)

    def __post_init__(self) -> None:
        check_encoding(self.encoding)

    def for_columns(self, needed: Columns, remembered: Mapping[str, str] | None = None) -> Self:
        """The same, once the task is known, and the names that a model was trained with."""
        remembered = self.columns.remembered if remembered is None else remembered
        return replace(self, columns=replace(self.columns, needed=needed, remembered=remembered))

    @property
    def column_names(self) -> dict[str, str]:
        """Those worth remembering. A position says nothing of another file."""
        names = {**self.columns.remembered, **self.columns.renames}
        return {ours: name for ours, name in names.items() if not name.isdecimal()}

    def sources(self, data: Data, role: str = "test", *, plain_text: bool = False) -> list[Source]:
        """Files, globs, Hub names or rows, or a list of those. `role` picks a Hub split."""
        if isinstance(data, str | os.PathLike):
            return self._named(data, role, plain_text=plain_text)
        items = items_of(data)
        if not items or any(isinstance(item, Mapping) or spacy(item) for item in items):
            return [self._in_memory(items, plain_text=plain_text)]
        if not plain_text and is_texts_and_answers(data):
            inputs, answers = map(items_of, data)
            if not (are_files(inputs) and are_files(answers)):
                return [self._paired(inputs, answers)]
        if (plain_text or isinstance(items[0], list)) and not are_files(items):
            return [self._in_memory(items, plain_text=plain_text)]
        return [
            source for item in items for source in self.sources(item, role, plain_text=plain_text)
        ]

    def inputs(self, data: Data) -> Iterator[Row]:
        """Rows to predict or parse. Here a string in a list is a text, never a file."""
        if isinstance(data, str | os.PathLike):
            return _all_rows(self._named(data, "test", plain_text=True, may_be_text=True))
        return self._in_memory(items_of(data), plain_text=True).rows

    def _named(
        self,
        data: str | os.PathLike[str],
        role: str,
        *,
        plain_text: bool,
        may_be_text: bool = False,
    ) -> list[Source]:
        if isinstance(data, str) and data.startswith(HUB_PREFIX):
            dataset, lang = load_hub_data(data, role)
            numbered = enumerate(dataset_rows(dataset), start=1)
            rows = ((f"{data}, row {number}", row) for number, row in numbered)
            return [self._source(data, rows, lang, plain_text, Counter())]
        folder = Path(os.path.expanduser(data))
        has_classes = os.path.isdir(folder) and texts_by_class(folder)
        sources = []
        for path in [folder] if has_classes else expand(data, may_be_text=may_be_text):
            remarks: Counter[str] = Counter()
            flow = Flow() if may_be_text else None
            in_file = self._file_rows(path, remarks, role, flow, plain_text=plain_text)
            sources.append(Source(display_name(path), _marking_pauses(in_file, flow), remarks))
        return sources

    def _file_rows(
        self, path: Path, remarks: Counter[str], role: str, flow: Flow | None, *, plain_text: bool
    ) -> Iterator[Row]:
        """`flow` is given where each row gets an answer, a blank one too."""
        records = read_records(
            path,
            self._current_columns(),
            remarks,
            role=role,
            plain_text=plain_text,
            flow=flow,
            encoding=self.encoding,
        )
        kept = (record for record in records if flow or not isinstance(record[1], BlankRow))
        yield from self._rows(kept, language_of_file(path), plain_text, remarks)

    def _current_columns(self) -> Columns:
        columns = self.columns
        known = {
            ours for ours, name in columns.renames.items() if columns.remembered.get(ours) == name
        }
        return replace(columns, optional_renames=frozenset(self._renames_found | known))

    def _columns_of(self, names: Iterable[object], remarks: Counter[str]) -> Columns:
        """Those of a source whose first row has these names."""
        columns = self._current_columns().for_file(names)
        self._renames_found.update(columns.renames.keys() - columns.absent_from(names))
        for ours in self.columns.renames.keys() - columns.renames.keys():
            lacking = quoted(self.columns.renames[ours])
            remarks[f"{progress.READ_AS}having the usual name for {ours!r}, not {lacking}"] = 0
        return columns

    def _paired(self, inputs: list[Any], answers: list[Any]) -> Source:
        """scikit-learn's `(X, y)`."""
        if len(inputs) != len(answers):
            raise CosyError(
                f"(X, y) has {len(inputs):,} inputs and {len(answers):,} answers. Give each one."
            )
        source, task = self._in_memory(inputs, plain_text=True), self.columns.needed or self.columns
        rows = (
            row.with_values(**dict.fromkeys(task.aliases.keys() & _ANSWERS, answer))
            for row, answer in zip(source.rows, answers, strict=True)
        )
        return replace(source, rows=rows)

    def _in_memory(self, items: list[Any], *, plain_text: bool) -> Source:
        records = ((f"rows[{index}]", item) for index, item in enumerate(items))
        return self._source("the rows given", records, UNDETERMINED, plain_text, Counter())

    def _source(
        self,
        name: str,
        records: Iterable[Record],
        lang: str,
        plain_text: bool,
        remarks: Counter[str],
    ) -> Source:
        return Source(name, self._rows(records, lang, plain_text, remarks), remarks)

    def _rows(
        self, records: Iterable[Record], lang: str, plain_text: bool, remarks: Counter[str]
    ) -> Iterator[Row]:
        lang = standard_code(self.lang) if self.lang else lang
        as_given, texts = self.columns.renamed({}), (self.columns.needed or self.columns).texts[0]
        text_keys, of_source = self.columns.text_keys(), None
        for position, (place, content) in enumerate(records):
            fields: Mapping[str, object] = {}
            fault, found, is_bare = None, None, False
            if isinstance(content, Broken):
                fault, fields = content.problem, content.fields or {}
            elif found := next(filter(None, (tool(content) for tool in _TOOLS)), None):
                remarks[progress.READ_AS + found.tool] = 0
                fields = found.fields
                if found.tool == LABEL_STUDIO:
                    fault = missing_text(fields, text_keys)
            elif isinstance(content, Mapping):
                fields = content
            elif plain_text and (bare := _bare_texts(content, texts)):
                fields, is_bare = bare, True
            elif content is None or content != content:
                fault = "the row is empty."
            else:
                shape = ", ".join(f'"{name}": "..."' for name in texts)
                fault = f"found {quoted(content)}, but a row must be an object: {{{shape}}}."
            if of_source is None and fields and not is_bare:
                of_source = self._columns_of(fields, remarks)
            columns = as_given if is_bare else of_source or self.columns
            row = Row(fields, place, position, lang, columns, remarks, self.label_map, fault)
            if found:
                record = content if isinstance(content, Mapping) else None
                row = replace(row, tool=found.tool, withdrawn=found.withdrawn, record=record)
            yield row


def _marking_pauses(rows: Iterator[Row], flow: Flow | None) -> Iterator[Row]:
    return (replace(row, is_awaited=True) if flow and flow.has_paused else row for row in rows)


def _bare_texts(content: object, names: Sequence[str]) -> dict[str, object] | None:
    """The columns of a row that is only a text, or a list of one or two."""
    parts = [content] if isinstance(content, str) else content
    if not isinstance(parts, list) or not all(isinstance(part, str | None) for part in parts):
        return None
    if len(parts) == len(names) == 2:
        # As `transformers` has it, a question comes before its passage.
        return dict(zip(names[::-1] if "question" in names else names, parts, strict=True))
    return {"text": parts[0]} if len(parts) == 1 else None


def _all_rows(sources: list[Source]) -> Iterator[Row]:
    for source in sources:
        yield from source.rows
        progress.warn_of(source.name, source.remarks)


def file_names(data: Data) -> list[Path]:
    """The files that `Reader.inputs` reads for it."""
    if not isinstance(data, str | os.PathLike) or str(data).startswith(HUB_PREFIX):
        return []
    if data == "-":
        return [Path("/dev/stdin")]
    return [] if os.path.isdir(data) else expand(data, may_be_text=True)
