"""Reads CSV and TSV, detecting the separator and whether a quotation mark is markup or text."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from operator import itemgetter, length_hint

from cosy.errors import CosyError
from cosy.io.read import limits
from cosy.io.read.columns import Columns, column_key
from cosy.io.read.files import OpenFile
from cosy.io.read.lines import without_ending
from cosy.io.read.origins import DelimitedFile
from cosy.io.read.rows import Record
from cosy.io.read.tables import (
    ROWS_TO_INSPECT,
    Cells,
    Layout,
    OrdinaryRows,
    find_layout,
    ordinary_columns,
    table_records,
)

_Line = tuple[int, str]  # its number, and its text with its ending

_FEWEST_LINES_AT_ONCE, _MOST_LINES_AT_ONCE = 16, 4096
_SEPARATORS = "\t,;|"
_WELL_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_ESCAPED = re.compile(r'\\(["\\])')
_OPEN_QUOTE = re.compile(r'"(?:[^"]|"")*+')


@dataclass(frozen=True)
class _Dialect:
    separator: str
    # GLUE and XNLI write tabs and never quote, so there `"Yes."` keeps its marks.
    always_unquotes: bool = True
    pads_cells: bool = False

    def split(self, line: str) -> Cells:
        cells = line.split(self.separator)
        return [cell.lstrip(" ") for cell in cells] if self.pads_cells else cells

    def _reader(self, lines: Iterable[str]) -> Iterator[Cells]:
        return csv.reader(
            lines, delimiter=self.separator, skipinitialspace=self.pads_cells, strict=True
        )

    def unquote(self, lines: Iterable[str]) -> Cells | None:
        """Parse one row by the rules of CSV, or return None if it breaks them."""
        try:
            return next(self._reader(lines), None)
        except csv.Error:
            return None

    def parse_plain(self, lines: list[str]) -> list[Cells]:
        """Return a row for each line, or no rows unless every quotation mark is surely markup."""
        text = "".join(lines)
        if len(text) <= limits.MOST_TABLE_ROW_CHARACTERS and (
            self.always_unquotes or '"' not in text
        ):
            with suppress(csv.Error):
                if len(rows := list(self._reader(lines))) == len(lines):
                    return rows
        return []

    def is_padded(self, line: str) -> bool:
        cells = line.split(self.separator)
        return len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:] if cell)

    def parse_line(self, line: str) -> Cells:
        return self.unquote([line]) or self.split(line)

    def parse_lines(self, lines: list[str]) -> list[Cells]:
        """Return a row for each line. A row that spans several lines is put at its last line."""
        rows: list[Cells] = []
        widths = {len(self.split(line)) for line in lines if line.strip()}
        # Where tabs divide every line alike, a line is a row, whatever its quotation marks.
        if self.separator != "\t" or len(widths) > 1:
            ended = (line + "\n" for line in lines)
            reader = csv.reader(ended, delimiter=self.separator, strict=True)
            with suppress(csv.Error):
                for cells in reader:
                    rows += [[] for _ in range(len(rows) + 1, reader.line_num)] + [cells]
        return rows + [self.parse_line(line) for line in lines[len(rows) :]]


def opens_table(line: str, columns: Columns) -> bool:
    """Return whether a line that might be prose is a table's header."""
    for separator in _SEPARATORS:
        keys = [column_key(cell) for cell in _Dialect(separator).parse_line(line[:10_000])]
        names_two = len(columns.known_keys() & set(keys)) > 1
        is_named = columns.renames or (len(keys) > 1 and columns.remembered)
        is_terse = len(keys) > 1 and " " not in line
        if columns.text_keys() & set(keys) and (names_two or is_terse or is_named):
            return True
    return False


def opening_lines(lines: Iterator[str], file: OpenFile) -> list[str]:
    """Return the lines to detect a layout from, without waiting for a pipe that has paused."""
    opening = []
    for line in islice(lines, ROWS_TO_INSPECT):
        opening.append(line)
        if file.has_paused:
            break
    return opening


def delimited_records(
    opening: list[str], lines: Iterator[str], file: OpenFile, columns: Columns
) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MOST_TABLE_ROW_CHARACTERS))
    if any(map(_escapes_quotes, opening)):
        file.read_as('CSV that writes a quotation mark as \\"')
        opening, lines = list(map(_unescaped, opening)), map(_unescaped, lines)
    dialect, layout = _sniff(list(map(without_ending, opening)), file.suffix, columns)
    body = _Lines(islice(enumerate(chain(opening, lines), 1), layout.rows_before, None), file)
    rows: Iterator[tuple[str, Cells | OrdinaryRows]] = _rows(body, dialect, len(layout.names), file)
    if file.in_stretches:
        rows = _rows_in_stretches(body, dialect, layout, columns, file)
    # A table of one column has no separator to keep.
    in_csv = "," if dialect.separator == "\t" and file.suffix != ".csv" else dialect.separator
    origin = DelimitedFile(in_csv) if len(layout.names) > 1 else None
    return table_records(rows, layout, columns, file.remarks, origin)


def _escapes_quotes(line: str) -> bool:
    """Return whether a line is valid CSV only if a backslash is an escape, as in MySQL."""
    if '\\"' not in line or "\t" in line:
        return False
    return any(
        dialect.unquote([line]) is None and len(dialect.unquote([_unescaped(line)]) or ()) > 1
        for dialect in map(_Dialect, ",;")
        if line.startswith('"') or f'{dialect.separator}"' in line
    )


def _unescaped(line: str) -> str:
    return _ESCAPED.sub(lambda match: '""' if match[1] == '"' else match[1], line)


def _sniff(opening: list[str], suffix: str, columns: Columns) -> tuple[_Dialect, Layout]:
    candidates = []
    for separator in _SEPARATORS:
        dialect = _Dialect(separator)
        rows = dialect.parse_lines(opening)
        layout = find_layout(rows, columns)
        width = len(layout.names)
        has_header = layout.is_certain and layout.rows_before > 0
        # Prose is full of commas, so with no header to go by, they must divide every line alike.
        widths = [len(cells) for cells in rows[layout.rows_before :] if any(cells)]
        is_even = widths.count(width) >= 0.9 * len(widths)
        is_usual = separator == "\t" or suffix == ".csv"
        splits = width > 1 and (has_header or (is_even and is_usual))
        rank = (has_header, splits, layout.is_certain and width == 1, width if splits else 0)
        candidates.append((rank, dialect, layout))
    _, dialect, layout = max(candidates, key=lambda candidate: candidate[0])

    header = opening[layout.rows_before - 1] if layout.rows_before else ""
    if dialect.separator != "\t":
        first = next(filter(str.strip, opening[layout.rows_before :]), header)
        # A space must follow every separator, but those inside quotes do not count.
        bare = _WELL_QUOTED.sub("x", header), _WELL_QUOTED.sub(" x", first)
        return replace(dialect, pads_cells=all(map(dialect.is_padded, bare))), layout
    width = len(layout.names)
    quotes = '"' in header or (suffix == ".csv" and width == 1) or _shows_quoting(opening, width)
    return replace(dialect, always_unquotes=quotes), layout


def _shows_quoting(lines: list[str], width: int) -> bool:
    """Detect CSV quoting, which leaves no stray mark and quotes a cell only for a reason."""
    rows = [cells for line in lines if len(cells := line.split("\t")) == width]
    marked = [cell for cells in rows for cell in cells if '"' in cell]
    return all(map(_WELL_QUOTED.fullmatch, marked)) and any(
        '"' in cell[1:-1] or "," in cell for cell in marked
    )


class _Lines:
    """Holds numbered lines, which may be put back to be read again."""

    def __init__(self, numbered: Iterator[_Line], file: OpenFile) -> None:
        self._numbered, self._file = numbered, file
        self._unread: deque[_Line] = deque()

    def take(self) -> _Line | None:
        return self._unread.popleft() if self._unread else next(self._numbered, None)

    def take_ready(self, most: int) -> list[_Line]:
        """Take a line, and those after it that it need not wait for."""
        lines = [line] if (line := self.take()) else []
        lines += [self._unread.popleft() for _ in range(min(most - 1, len(self._unread)))]
        lines += islice(self._numbered, min(most - len(lines), length_hint(self._file.ready)))
        return lines

    def put_back(self, lines: list[_Line]) -> None:
        self._unread.extendleft(reversed(lines))


def _rows_in_stretches(
    lines: _Lines, dialect: _Dialect, layout: Layout, columns: Columns, file: OpenFile
) -> Iterator[tuple[str, Cells | OrdinaryRows]]:
    """Yield the rows of `_rows`, but many at once. Halving the lines isolates an unusual one."""
    singly, size = _rows(lines, dialect, len(layout.names), file), _MOST_LINES_AT_ONCE
    while ready := lines.take_ready(size):
        texts = list(map(itemgetter(1), ready))
        if by_column := ordinary_columns(dialect.parse_plain(texts), layout, columns):
            place = partial(_place, file, ready[0][0])
            yield place(0), OrdinaryRows(by_column, place, sum(map(len, texts)))
            size = min(2 * size, _MOST_LINES_AT_ONCE)
            continue
        lines.put_back(ready)
        if len(ready) > _FEWEST_LINES_AT_ONCE:
            size = len(ready) // 2
        else:
            yield from islice(singly, len(ready))


def _place(file: OpenFile, line: int, offset: int = 0) -> str:
    return f"{file.name}, line {line + offset}"


def _rows(
    source: _Lines, dialect: _Dialect, width: int, file: OpenFile
) -> Iterator[tuple[str, Cells]]:
    """Parse each row as CSV. If that fails, its marks are text, and it swallows no later row."""

    def continuing(first: str, taken: list[_Line]) -> Iterator[str]:
        yield first
        size = len(first)
        while size <= limits.MOST_TABLE_ROW_CHARACTERS and (following := source.take()):
            taken.append(following)
            size += len(following[1]) + 1
            yield following[1]

    while entry := source.take():
        place, line = _place(file, entry[0]), without_ending(entry[1])
        if len(line) > limits.MOST_TABLE_ROW_CHARACTERS:
            raise CosyError(
                f"{place}: longer than {limits.MOST_TABLE_ROW_CHARACTERS:,} characters. Split it."
            )
        cells = dialect.split(line)
        if any(cell.startswith('"') for cell in cells):
            taken: list[_Line] = []
            quoted = dialect.unquote(continuing(entry[1], taken))
            lines = [line, *(without_ending(text) for _, text in taken)]
            if quoted is not None and _is_markup(quoted, lines, dialect, width):
                cells = quoted
            else:
                source.put_back(taken)
                if dialect.always_unquotes:
                    if quoted is None and not taken and _OPEN_QUOTE.fullmatch(cells[-1]):
                        raise CosyError(f"{place}: the file ends inside quotes. Is it cut short?")
                    file.remarks["rows whose unpaired quotation marks were kept as text"] += 1
        yield place, cells if line else []


def _is_markup(quoted: Cells, lines: list[str], dialect: _Dialect, width: int) -> bool:
    fits_unquoted = all(len(dialect.split(line)) == width for line in lines if line.strip())
    if not fits_unquoted:
        return len(quoted) == width or len(dialect.split(lines[0])) != width or len(lines) == 1
    if len(quoted) != width:
        return dialect.always_unquotes and len(lines) == 1
    if len(lines) > 1:
        # A comma in every line of a text is common; a tab is not.
        quotes_all = all(cell.startswith('"') for cell in dialect.split(lines[0]))
        return dialect.separator != "\t" or (quotes_all and dialect.always_unquotes)
    return dialect.always_unquotes or '""' in lines[0]
