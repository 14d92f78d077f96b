"""Keep the user's rows on disk, and list the distinct messages among them."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import regex
import xxhash

from cosy import progress
from cosy.arrays import Ints
from cosy.errors import CosyError, RowError
from cosy.io.read.columns import column_key
from cosy.io.read.origins import DelimitedFile, Origin, TableRow
from cosy.io.read.rows import Row
from cosy.io.read.sources import Source
from cosy.io.spool import Spool
from cosy.runtime.selection import split_message
from cosy.tasks.schema import Schema

LABEL = "label"

_MAX_CHARACTERS = 1000  # more than an encoder reads
_MAX_ERRORS_SHOWN = 3
_NO_MESSAGE = 0
_FREQUENT_ROWS, _FREQUENT_SHARE = 10, 0.01
# By these columns `train` would recognise a labelling tool, and read its answers, not the label.
_TOOL_MARKS = {"annotation_id", "answer"}
_LETTER, _DIGITS = regex.compile(r"\p{L}"), regex.compile(r"\d+")
_SURROGATE = regex.compile(r"[\ud800-\udfff]")


class Message(NamedTuple):
    position: int  # of the first row that has it
    text: str
    lang: str


class Heap:
    """Holds any number of rows. Only a hash of each stays in memory."""

    def __init__(self) -> None:
        self._messages: Spool[Message] = Spool()
        self._cells: Spool[tuple[list[Origin | None], int, dict[str, object]]] = Spool()
        self._keys = array("Q")
        self._origin: Origin | None = None
        self._columns: set[str] = set()
        self._clashing: set[str] = set()

    def close(self) -> None:
        self._messages.close()
        self._cells.close()

    def read(self, schema: Schema[Any], source: Source) -> None:
        """Add every row. One that cannot be read keeps its place, and has no message."""
        before, bad, errors = len(self._keys), 0, list[RowError]()
        for row in source.rows:
            self._keep_cells(row)
            try:
                self._keep_message(_own_words(schema.texts(row)), row.lang)
            except RowError as error:
                self._keys.append(_NO_MESSAGE)
                bad, errors = bad + 1, [*errors, error][:_MAX_ERRORS_SHOWN]
        if errors and bad == len(self._keys) - before:
            raise CosyError(str(errors[0]))
        progress.report_remarks(source.name, source.remarks)
        if errors:
            progress.warn(f"{source.name}: rows that cannot be read, and get no label: {bad:,}.")
        for earlier in errors:
            progress.warn(str(earlier))

    def _keep_cells(self, row: Row) -> None:
        cells = row.original_cells
        for name in cells:
            self._columns.add(key := column_key(name))
            if key == LABEL or (row.tool and key in _TOOL_MARKS):
                self._clashing.add(name)
        origin, number = (cells.origin, cells.number) if isinstance(cells, TableRow) else (None, 0)
        # An origin may hold a whole workbook, so it is stored only when it changes.
        self._cells.append(([origin] if origin != self._origin else [], number, dict(cells)))
        self._origin = origin

    def _keep_message(self, text: str, lang: str) -> None:
        if not _LETTER.search(text):
            self._keys.append(_NO_MESSAGE)
            return
        self._messages.append(Message(len(self._keys), text, lang))
        # Messages from one template, which differ only in their numbers, count as one.
        self._keys.append(xxhash.xxh3_64_intdigest(_DIGITS.sub("0", text.casefold()).encode()) | 1)

    def first_positions(self) -> Ints:
        """Return, for each row, the position of the first with the same message, or -1."""
        keys = np.asarray(self._keys)
        _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
        return np.where(keys == _NO_MESSAGE, -1, firsts[inverse])

    def distinct_positions(self) -> tuple[Ints, Ints]:
        """Return the positions of the distinct messages, and of the much repeated ones among them.

        Those come first. The others are in the order of their hashes, so a prefix is a sample.
        """
        keys, firsts, rows = np.unique(self._keys, return_index=True, return_counts=True)
        firsts, rows = firsts[keys != _NO_MESSAGE], rows[keys != _NO_MESSAGE]
        is_frequent = rows >= max(_FREQUENT_ROWS, _FREQUENT_SHARE * rows.sum())
        return firsts[np.argsort(~is_frequent, kind="stable")], firsts[is_frequent]

    def messages(self, positions: Ints) -> Iterator[Message]:
        """Yield the messages at these positions, in the order of the rows."""
        is_wanted = np.zeros(len(self._keys), bool)
        is_wanted[positions] = True
        return (message for message in self._messages if is_wanted[message.position])

    def renamed_columns(self) -> dict[str, str]:
        """Return a free name for each column that `train` would read instead of the label."""
        names, taken = {}, set(self._columns)
        for name in sorted(self._clashing):
            names[name] = name
            while column_key(names[name]) in taken:
                names[name] = f"original_{names[name]}"
            taken.add(column_key(names[name]))
        return names

    def sheet_rows(
        self, labels: Iterable[str | None]
    ) -> Iterator[tuple[TableRow, Mapping[str, object]]]:
        """Yield each row's own cells and its label, as `write_sheet` takes them."""
        renamed, origin = self.renamed_columns(), None
        for (changed, number, cells), label in zip(self._cells, labels, strict=True):
            origin = changed[0] if changed else origin
            # A copy of the user's workbook or Parquet file would keep the old names.
            kept = origin if not renamed or isinstance(origin, DelimitedFile) else None
            items = ((renamed.get(name, name), value) for name, value in cells.items())
            yield TableRow(items, kept, number), {LABEL: label}


def _own_words(texts: Sequence[str]) -> str:
    """Return the start of what the writer typed, without markup, MIME headers or quoted mail."""
    levels = split_message("\n\n".join(texts)).levels
    return _SURROGATE.sub("?", " ".join(levels[0])[:_MAX_CHARACTERS]) if levels else ""
