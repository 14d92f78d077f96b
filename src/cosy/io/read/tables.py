"""Finds a table's header, or infers one, and turns its rows of cells into records."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cosy.errors import CosyError, listed
from cosy.io.formulas import ESCAPED_COLUMN, unescape
from cosy.io.read.columns import Columns, column_key, name_parts
from cosy.io.read.origins import BlankRow, Origin, TableBlock, TableRow
from cosy.io.read.rows import Broken, Record
from cosy.io.read.stretches import Stretch

Cells = list[str]

ROWS_TO_INSPECT = 1000

_MOST_TITLE_ROWS = 30
_XTREME_LABELS = {"entailment", "neutral", "contradiction", "contradictory"}
_SENTENCE_END = re.compile(r"[.!?。！？؟।۔][\"'»”)]*\s*$")
_NUMBER = re.compile(r"\s*-?\d+([.,]\d+)?\s*")
_PHRASE = re.compile(r"[^\W\d]\S*\s+\S|[^\x00-\x7f]{4}")


@dataclass(frozen=True)
class Layout:
    names: Cells
    rows_before: int  # titles and the header
    is_certain: bool = True
    remark: str = ""


class _RepeatedName(str):
    """Gives a column whose name repeats an earlier one a distinct dictionary key."""

    position = 0

    def __hash__(self) -> int:
        return hash((str(self), self.position))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _RepeatedName) and hash(self) == hash(other)


def _unique(names: Cells) -> Cells:
    keys = list(names)
    for index, name in enumerate(names):
        if name in names[:index]:
            keys[index] = key = _RepeatedName(name)
            key.position = index
    return keys


def find_layout(opening: Sequence[Cells], columns: Columns) -> Layout:
    """Find the header among a table's first rows, which include the blank ones."""
    filled = [cells for cells in opening if any(cell.strip() for cell in cells)]
    if not filled:
        return Layout([], 0, is_certain=False)
    width = Counter(map(len, filled)).most_common(1)[0][0]
    may_be_usual = columns.renames.keys() <= columns.optional_renames
    first, renames = filled[0], columns.renames
    words = {column_key(cell) for cell in first if not cell.strip().isdecimal()}
    is_named = may_be_usual and bool(columns.text_keys() & words)
    if renames and not is_named and _are_positions(renames.values(), first, width):
        names = [str(number + 1) for number in range(width)]
        if _is_heading(filled, columns):
            remark = f"the first row, {listed(first, 4)}, was skipped as a heading"
            return Layout(names, opening.index(first) + 1, remark=remark)
        return Layout(names, 0, remark="read as headerless")
    if (index := _header_index(opening, columns)) is not None:
        remark = "" if opening[index] is first else "the rows above the header were skipped"
        return Layout(opening[index], index + 1, remark=remark)
    if may_be_usual and (implied := _implied_names(filled)):
        return Layout(implied, 0, remark=f"no header, so the columns are read as {listed(implied)}")
    # The first full row's names will show in the error that asks for --column.
    index = opening.index(next(cells for cells in filled if len(cells) == width))
    return Layout(opening[index], index + 1, is_certain=False)


def _are_positions(names: Iterable[str], first: Cells, width: int) -> bool:
    """Return whether the names are column positions. pandas may write numbers as a header."""
    cells = [cell.strip() for cell in first if cell.strip()]
    if cells in ([str(index + start) for index in range(len(cells))] for start in (0, 1)):
        return False
    parts = (part for name in names for part in name_parts(name))
    return all(part.isdecimal() and 0 < int(part[:9]) <= width for part in parts)


def _is_heading(rows: Sequence[Cells], columns: Columns) -> bool:
    """Return whether the first row is a heading.

    A heading has no sentence, and has a known name or a word above recurring labels or numbers.
    """
    first, *rest = rows
    if any(map(_is_sentence, first)):
        return False
    for index, cell in enumerate(first):
        others = [cells[index] for cells in rest if index < len(cells)]
        if cell in others or _NUMBER.fullmatch(cell) or not others:
            continue
        is_chosen = str(index + 1) in columns.renames.values()
        has_labels = is_chosen and min(Counter(others).values()) > 1
        is_known = column_key(cell) in columns.text_keys() | {"text", "label"}
        if has_labels or is_known or all(map(_NUMBER.fullmatch, others)):
            return True
    return False


def _header_index(opening: Sequence[Cells], columns: Columns) -> int | None:
    """Find the row that names a text column. A title may too, so the most known names win."""
    texts, known = columns.text_keys(), columns.known_keys()
    rows = [{column_key(cell) for cell in cells} for cells in opening[:_MOST_TITLE_ROWS]]
    candidates = [index for index, keys in enumerate(rows) if keys & texts]
    best = max(candidates, key=lambda index: len(rows[index] & known), default=None)
    if best and len(rows[best] & known) == 1:
        # A data row may hold the word `question` too. A row as full as this one is not a title.
        fullest = max(len(keys - {""}) for keys in rows[:best])
        return best if fullest < len(rows[best] - {""}) or fullest == 0 else None
    return best


def _implied_names(rows: Sequence[Cells]) -> Cells | None:
    """Infer the names for XTREME's headerless layout: one or two texts, and perhaps a label."""
    first = rows[0]
    columns = list(zip(*(cells for cells in rows if len(cells) == len(first)), strict=True))
    is_text = [2 * sum(map(_is_prose, column)) > len(column) for column in columns]
    last = columns[-1]
    ends_in_label = not _is_sentence(first[-1]) and (
        first[-1].strip().lower() in _XTREME_LABELS
        or first[-1] in last[1:]
        or (_is_sentence(first[0]) and not is_text[-1] and _are_alike(last))
    )
    if len(first) in {2, 3} and ends_in_label and all(is_text[:-1]):
        return [*["sentence1", "sentence2"][: len(first) - 1], "label"]
    if is_text == [False, True] and first[0] in columns[0][1:]:
        return ["label", "sentence1"]
    if len(first) in {1, 2} and all(is_text) and any(map(_is_sentence, first)):
        return ["sentence1", "sentence2"][: len(first)]
    return None


def _are_alike(cells: Sequence[str]) -> bool:
    """Return whether all are numbers, or some words recur. A word above numbers is a heading."""
    numbers = [bool(_NUMBER.fullmatch(cell)) for cell in cells]
    return all(numbers) or (not all(numbers[1:]) and len(set(cells)) < len(cells))


def _is_prose(cell: str) -> bool:
    return bool(_PHRASE.search(cell[:200])) or _is_sentence(cell)


def _is_sentence(cell: str) -> bool:
    return bool(_SENTENCE_END.search(cell[-20:])) or len(cell[:200].split()) > 4


class OrdinaryRows(NamedTuple):
    """Holds consecutive rows that each give one record, with their cells as they are."""

    columns: list[tuple[str, ...]]
    place: Callable[[int], str]
    characters: int


def ordinary_columns(rows: list[Cells], layout: Layout, columns: Columns) -> list[tuple[str, ...]]:
    """Return the rows by column, or nothing if `table_records` must look at any of them."""
    names = layout.names
    if set(map(len, rows)) != {len(names)} or not names or names in rows:
        return []
    if ESCAPED_COLUMN in names or _repeated_keys(names, columns):
        return []
    by_column = list(zip(*rows, strict=True))
    has_no_blank_row = any(all(map(str.strip, cells)) for cells in by_column)
    has_strays = any(any(map(str.strip, cells)) for cells in by_column[_named_width(names) :])
    return by_column if has_no_blank_row and not has_strays else []


def _repeated_keys(names: Cells, columns: Columns) -> list[str]:
    repeated = [key for key, count in Counter(map(column_key, names)).items() if count > 1]
    return [key for key in repeated if key in columns.needed_keys()]


def _named_width(names: Cells) -> int:
    return max((index + 1 for index, name in enumerate(names) if column_key(name)), default=0)


def _stretch(rows: OrdinaryRows, names: Cells, origin: Origin | None, number: int) -> Stretch:
    size, cells = len(rows.columns[0]), dict(zip(names, rows.columns, strict=True))
    block = TableBlock(cells, size, origin, range(number, number + size))
    return Stretch(block, lambda index: (rows.place(index), block[index]), rows.characters)


def table_records(
    rows: Iterable[tuple[str, Cells | OrdinaryRows]],
    layout: Layout,
    columns: Columns,
    remarks: Counter[str],
    origin: Origin | None,
    *,
    has_separators: bool = True,
) -> Iterator[Record]:
    """Yield the records of `rows`, which follow the header and each come with their place."""
    names, known = layout.names, columns.needed_keys()
    keys = [column_key(name) for name in names]
    repeated = _repeated_keys(names, columns)
    # Editors trim empty cells from the end of a line, which is harmless if none of them is read.
    fewest = max((index + 1 for index, key in enumerate(keys) if key in known), default=0)
    most, unique, number = _named_width(names), _unique(names), layout.rows_before
    if layout.remark:
        remarks[layout.remark] = 0
    blanks: list[Record] = []  # those under the last row are not part of the table
    for place, cells in rows:
        if isinstance(cells, OrdinaryRows):
            yield from [*blanks, (place, stretch := _stretch(cells, unique, origin, number + 1))]
            blanks, number = [], number + len(stretch.block)
            continue
        number += 1
        if not any(cell.strip() for cell in cells):
            blank = place, BlankRow(dict.fromkeys(unique, "").items(), origin, number)
            blank[1].pop(ESCAPED_COLUMN, None)
            if has_separators and len(cells) >= len(names) > 0:
                yield from [*blanks, blank]
                blanks = []
            elif len(names) == 1 or not has_separators:
                blanks.append(blank)
            continue
        yield from blanks
        blanks = []
        if repeated:
            raise CosyError(f"{place}: two columns are called {repeated[0]!r}. Rename one.")
        if layout.rows_before and len(names) > 1 and cells == names:
            remarks["repeated headers skipped"] += 1
        elif has_separators and (len(cells) < fewest or any(map(str.strip, cells[most:]))):
            problem = (
                f"the columns are {listed(names[:most], 8)}, but this has {len(cells)}. "
                "Give a cell for each, and quote a text with a separator or line break."
            )
            kept = [*cells[: most - 1], " ".join(cells[most - 1 :])]
            yield place, Broken(problem, TableRow(zip(unique, kept, strict=False), origin, number))
        else:
            row = TableRow(zip(unique, cells, strict=False), origin, number)
            if ESCAPED_COLUMN in row:
                unescape(row)
            yield place, row
