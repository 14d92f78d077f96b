"""DATA, in any of its forms, to rows."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeGuard

from cosy import progress
from cosy.errors import quoted
from cosy.io.read.columns import Columns
from cosy.io.read.files import Flow, display_name, expand
from cosy.io.read.hub_data import HUB_PREFIX, dataset_rows, load_hub_data
from cosy.io.read.in_memory import items_of
from cosy.io.read.languages import UNDETERMINED, language_of_file, standard_code
from cosy.io.read.layouts.class_folders import texts_by_class
from cosy.io.read.layouts.doccano import doccano
from cosy.io.read.layouts.label_studio import label_studio
from cosy.io.read.layouts.prodigy import prodigy
from cosy.io.read.layouts.spacy import spacy
from cosy.io.read.lines import check_encoding
from cosy.io.read.records import read_records
from cosy.io.read.rows import Broken, Record, Row

Data: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Any]

_TOOLS = (label_studio, prodigy, spacy, doccano)
_FILE_NAME = re.compile(r".*\.(txt|[ct]sv|jsonl?|xlsx|parquet|arrow|gz|\*)|\S*[*/]\S*")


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
        if plain_text and _are_texts(items):
            return [self._in_memory(items, plain_text=True)]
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
            records = read_records(
                path,
                self.columns,
                remarks,
                role=role,
                plain_text=plain_text,
                flow=flow,
                encoding=self.encoding,
            )
            in_file = self._rows(records, language_of_file(path), plain_text, remarks)
            sources.append(Source(display_name(path), _marking_pauses(in_file, flow), remarks))
        return sources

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
        for position, (place, content) in enumerate(records):
            fields: Mapping[str, object] = {}
            columns, fault, withdrawn = self.columns, None, None
            if isinstance(content, Broken):
                fault, fields = content.problem, content.fields or {}
            elif found := next(filter(None, (tool(content) for tool in _TOOLS)), None):
                remarks[progress.READ_AS + found.tool] = 0
                fields, withdrawn = found.fields, found.withdrawn
            elif isinstance(content, Mapping):
                fields = content
            elif plain_text and isinstance(content, str):
                fields, columns = {"text": content}, as_given
            elif plain_text and _is_pair(content) and len(texts) == 2:
                # As `transformers` has it, a question comes before its passage.
                names = texts[::-1] if "question" in texts else texts
                fields, columns = dict(zip(names, content, strict=True)), as_given
            elif content is None or content != content:
                fault = "the row is empty."
            else:
                shape = ", ".join(f'"{name}": "..."' for name in texts)
                fault = f"found {quoted(content)}, but a row must be an object: {{{shape}}}."
            yield Row(
                fields, place, position, lang, columns, remarks, self.label_map, fault, withdrawn
            )


def _marking_pauses(rows: Iterator[Row], flow: Flow | None) -> Iterator[Row]:
    return (replace(row, is_awaited=True) if flow and flow.has_paused else row for row in rows)


def _is_pair(content: object) -> TypeGuard[Sequence[str]]:
    return isinstance(content, list | tuple) and [type(part) for part in content] == [str, str]


def _are_texts(items: list[Any]) -> bool:
    """Where either may be given: a list is of files if its first string names some."""
    first = items[0]
    if not isinstance(first, str):
        return _is_pair(first) and _are_texts(list(first))
    is_name = first.startswith(HUB_PREFIX) or first == "-" or _FILE_NAME.fullmatch(first)
    return not (is_name or os.path.exists(os.path.expanduser(first.replace("\0", ""))))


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
