"""Rows of cells to records: finding a table's header, or doing without one."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from cosy.errors import CosyError, listed
from cosy.io.formulas import ESCAPED_COLUMN, unescape
from cosy.io.read.columns import Columns, column_key
from cosy.io.read.origins import BlankRow, Origin, TableRow
from cosy.io.read.rows import Broken, Record

Cells = list[str]

ROWS_TO_INSPECT = 1000

_MOST_TITLE_ROWS = 30
_TITLES_SKIPPED = "what stands above the header was skipped"
_NLI_LABELS = {"entailment", "neutral", "contradiction", "contradictory"}
_SENTENCE_END = re.compile(r"[.!?。！？؟।۔][\"'»”)]*\s*$")
_NUMBER = re.compile(r"\s*-?\d+([.,]\d+)?\s*")
_PHRASE = re.compile(r"[^\W\d]\S*\s+\S|[^\x00-\x7f]{4}")


@dataclass(frozen=True)
class Layout:
    names: Cells
    rows_before: int  # titles and the header
    is_certain: bool = True
    remark: str = ""


class _Namesake(str):
    """The name of a second column that is called the same, as a key of its own."""

    position = 0

    def __hash__(self) -> int:
        return hash((str(self), self.position))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Namesake) and hash(self) == hash(other)


def _unique(names: Cells) -> Cells:
    keys = list(names)
    for at, name in enumerate(names):
        if name in names[:at]:
            keys[at] = namesake = _Namesake(name)
            namesake.position = at
    return keys


def find_layout(opening: Sequence[Cells], wanted: Columns) -> Layout:
    """`opening` is a table's first rows, blank ones included."""
    filled = [cells for cells in opening if any(cell.strip() for cell in cells)]
    if not filled:
        return Layout([], 0, is_certain=False)
    width = Counter(map(len, filled)).most_common(1)[0][0]
    may_be_usual = wanted.renames.keys() <= wanted.optional_renames
    is_named = may_be_usual and bool(wanted.text_keys() & set(map(_word_key, filled[0])))
    if (
        wanted.renames
        and not is_named
        and _are_positions(wanted.renames.values(), filled[0], width)
    ):
        names, first = [str(number + 1) for number in range(width)], filled[0]
        if _is_heading(filled, wanted):
            remark = f"the first row, {listed(first, 4)}, was skipped as a heading"
            return Layout(names, opening.index(first) + 1, remark=remark)
        return Layout(names, 0, remark="read as headerless")
    if (at := header_position(opening, wanted)) is not None:
        has_titles = opening[at] is not filled[0]
        return Layout(opening[at], at + 1, remark=_TITLES_SKIPPED if has_titles else "")
    if may_be_usual and (implied := _implied_names(filled)):
        return Layout(implied, 0, remark=f"no header, so the columns are read as {listed(implied)}")
    # The first full row's names will show in the error that asks for --column.
    at = next(at for at, cells in enumerate(opening) if cells in filled and len(cells) == width)
    return Layout(opening[at], at + 1, is_certain=False)


def _word_key(cell: str) -> str:
    return "" if cell.strip().isdecimal() else column_key(cell)


def _are_positions(names: Iterable[str], first: Cells, width: int) -> bool:
    """Unless the numbers are the columns' names, as pandas writes them for a frame with none."""
    cells = [cell.strip() for cell in first if cell.strip()]
    is_numbered = cells in ([str(at + start) for at in range(len(cells))] for start in (0, 1))
    return not is_numbered and all(
        name.isdecimal() and 0 < int(name[:9]) <= width for name in names
    )


def _is_heading(rows: Sequence[Cells], wanted: Columns) -> bool:
    """The first row holds no sentence, and either names our columns or has words where the other
    rows have a few labels or numbers."""
    first, *rest = rows
    if any(map(_is_sentence, first)):
        return False
    for at, cell in enumerate(first):
        others = [cells[at] for cells in rest if at < len(cells)]
        if cell in others or _NUMBER.fullmatch(cell) or not others:
            continue
        has_labels = min(Counter(others).values()) > 1 and str(at + 1) in wanted.renames.values()
        if (
            has_labels
            or column_key(cell) in wanted.text_keys() | {"text", "label"}
            or all(map(_NUMBER.fullmatch, others))
        ):
            return True
    return False


def header_position(opening: Sequence[Cells], wanted: Columns) -> int | None:
    """The row that names a text column. A title may too, so the one with most names wins."""
    texts, known = wanted.text_keys(), wanted.known_keys()
    rows = [{column_key(cell) for cell in cells} for cells in opening[:_MOST_TITLE_ROWS]]
    found = [at for at, keys in enumerate(rows) if keys & texts]
    best = max(found, key=lambda at: len(rows[at] & known), default=None)
    if best and len(rows[best] & known) == 1:
        # A data row may hold the word `question` too. Rows as full as this one are no titles.
        fullest = max(len(keys - {""}) for keys in rows[:best])
        return best if fullest < len(rows[best] - {""}) or fullest == 0 else None
    return best


def _implied_names(rows: Sequence[Cells]) -> Cells | None:
    """XTREME's layout, with no header: one or two texts, and perhaps a label."""
    first = rows[0]
    columns = list(zip(*(cells for cells in rows if len(cells) == len(first)), strict=True))
    is_text = [2 * sum(map(_is_prose, column)) > len(column) for column in columns]
    last = columns[-1]
    ends_in_label = not _is_sentence(first[-1]) and (
        first[-1].strip().lower() in _NLI_LABELS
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
    """All numbers, or words of which some recur. A word above numbers is a heading."""
    numbers = [bool(_NUMBER.fullmatch(cell)) for cell in cells]
    return all(numbers) or (not all(numbers[1:]) and len(set(cells)) < len(cells))


def _is_prose(cell: str) -> bool:
    return bool(_PHRASE.search(cell[:200])) or _is_sentence(cell)


def _is_sentence(cell: str) -> bool:
    return bool(_SENTENCE_END.search(cell[-20:])) or len(cell[:200].split()) > 4


def table_records(
    rows: Iterable[tuple[str, Cells]],
    layout: Layout,
    wanted: Columns,
    remarks: Counter[str],
    origin: Origin | None,
    *,
    has_separators: bool = True,
) -> Iterator[Record]:
    """`rows` are those after the header, each with its place."""
    names, known = layout.names, wanted.needed_keys()
    keys = [column_key(name) for name in names]
    repeated = [key for key, count in Counter(keys).items() if count > 1 and key in known]
    # Editors trim empty cells from the end of a line, which is harmless where we read none.
    fewest = max((at + 1 for at, key in enumerate(keys) if key in known), default=0)
    most = max((at + 1 for at, key in enumerate(keys) if key), default=0)
    unique = _unique(names)
    if layout.remark:
        remarks[layout.remark] = 0
    blanks: list[Record] = []  # those under the last row are not part of the table
    for number, (place, cells) in enumerate(rows, start=layout.rows_before + 1):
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
