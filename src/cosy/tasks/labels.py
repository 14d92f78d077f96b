"""Labels as people and their tools spell them."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from numbers import Real

import numpy as np
import regex

from cosy import progress
from cosy.errors import listed, quoted
from cosy.io.read.rows import Row
from cosy.tasks.cells import as_list, from_cell

SEPARATORS = ";|#\n,"

# Joiners are part of the spelling in Persian, Hindi and emoji.
_INVISIBLE = regex.compile(r"(?V1)[\p{Cf}--[\u200c\u200d]]")
_SPREADSHEET_ERROR = regex.compile(
    r"#(N/A|NV|(REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC|WERT|BEZUG|ERROR)!|NAME\?)"
)
_ZERO_FRACTION = regex.compile(r"(?<=^-?\d+)\.0+$")
_NUMBER = regex.compile(r"-?\d+(\.\d+)?")
_AROUND_HASH = regex.compile(r"(^|[\s#;|,])#|#($|[\s;|,])")
_BETWEEN_WORDS = regex.compile(r"(?<=\p{L})[\s_-]+(?=\p{L})")


def label_text(value: object, row: Row) -> str | None:
    """Labels are text: 1, 1.0 and "1" are the same one. None stands for no label."""
    match value:
        case None:
            return None
        case str(given):
            name = _INVISIBLE.sub("", given).strip()
        case bool() | np.bool_() as truth:
            name = str(truth).lower()
        case Real() as number:
            name = str(number).removesuffix(".0")
        case other:
            raise row.error(f"the label is {quoted(other)}. Give a name or a number.")
    name = row.label_map.get(name, row.label_map.get(_ZERO_FRACTION.sub("", name), name))
    return None if _SPREADSHEET_ERROR.fullmatch(name) else name or None


def label_texts(value: object, row: Row) -> list[str]:
    """From one label, a list, or a mapping of each label to whether it applies."""
    value = from_cell(value)
    if isinstance(value, Mapping):
        if not all(isinstance(share, Real) or share is None for share in value.values()):
            raise row.error(f"the label is {quoted(value)}. Give a name or a number.")
        value = [name for name, share in value.items() if float(share or 0) >= 0.5]
    names = (label_text(item, row) for item in as_list(value))
    return list(dict.fromkeys(filter(None, names)))


def parts_of(cell: str, separator: str) -> list[str]:
    """A `#` joins labels only between two of them, so `C#` and `Room #4` have one part."""
    if separator == "#" and _AROUND_HASH.search(cell):
        return [cell]
    return list(filter(None, (part.strip() for part in cell.split(separator))))


def loosely(label: str) -> str:
    """Without its case, Unicode form, or the `.0` that pandas gives a column with gaps."""
    return _same_number(unicodedata.normalize("NFKC", label).casefold())


def _same_text(label: str) -> str:
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", label))


def _same_number(label: str) -> str:
    return _ZERO_FRACTION.sub("", _same_text(label))


def known_spelling(name: str, labels: Collection[str]) -> str:
    """The one of those labels that it is a spelling of, or else itself."""
    if name in labels:
        return name
    for key, by_key in _spellings(tuple(labels)):
        if len(alike := by_key.get(key(name), [])) == 1:
            return alike[0]
    return name


@lru_cache(maxsize=8)
def _spellings(labels: tuple[str, ...]) -> list[tuple[Callable[[str], str], dict[str, list[str]]]]:
    """The labels by each key, from the strictest to the loosest."""
    return [(key, _grouped(labels, key)) for key in (_same_text, _same_number, loosely, _twin_key)]


def _grouped(labels: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for label in labels:
        groups[key(label)].append(label)
    return groups


def are_whole_numbers(names: Iterable[str]) -> bool:
    """Whether the numbers among them are all like `1` or `1.0`. Beside `1.5` they are codes."""
    return all(found.group(1) in (None, ".0") for found in map(_NUMBER.fullmatch, names) if found)


def distinct_labels(names: Iterable[str]) -> tuple[str, ...]:
    """Sorted. Those that may differ on purpose stay apart, with a warning."""
    shortest_first = sorted(sorted(set(names), reverse=True), key=len)
    key = _same_number if are_whole_numbers(shortest_first) else _same_text
    merged = list(_grouped(shortest_first, key).values())
    if numbers := [own for own in merged if len(set(map(_same_text, own))) > 1]:
        apart = quoted(f"{numbers[0][-1]}=NAME")
        progress.warn(
            f"Labels such as {listed(numbers[0])} are read as one. To keep them apart, pass "
            f"--map-label {apart}."
        )
    labels = tuple(sorted(alike[0] for alike in merged))
    for alike in [own for own in _grouped(labels, _twin_key).values() if len(own) > 1][:5]:
        progress.warn(
            f"These labels differ only in spelling, and stay apart: {listed(alike, 5)}. "
            f"To merge two, pass --map-label {quoted('='.join(alike[:2]), 100)}."
        )
    return labels


def _twin_key(label: str) -> str:
    return _BETWEEN_WORDS.sub("", loosely(label))


def rarest(labels: Sequence[str], counts: Mapping[str, float]) -> str:
    return min(labels, key=lambda label: (counts.get(label, 0), label), default="")
