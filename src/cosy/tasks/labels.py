"""Read labels, and match the different spellings that people and tools give them."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache
from numbers import Real

import numpy as np
import regex

from cosy import progress
from cosy.errors import listed, quoted
from cosy.io.read.rows import Row
from cosy.tasks.cells import as_list, parse_cell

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
    """Return a label as text, so that 1, 1.0 and "1" are equal, or None for no label."""
    match value:
        case None:
            return None
        case str(text):
            name = _INVISIBLE.sub("", text).strip()
        case bool() | np.bool_() as truth:
            name = str(truth).lower()
        case Real() as number:
            name = str(number).removesuffix(".0")
        case other:
            raise row.error(f"the label is {quoted(other)}. Give a name or a number.")
    name = row.label_map.get(name, row.label_map.get(_ZERO_FRACTION.sub("", name), name))
    return None if _SPREADSHEET_ERROR.fullmatch(name) else name or None


def label_texts(value: object, row: Row) -> list[str]:
    """Read one label, a list, or a mapping from each label to whether it applies."""
    value = parse_cell(value)
    if isinstance(value, Mapping):
        if not all(isinstance(score, Real) or score is None for score in value.values()):
            raise row.error(f"the label is {quoted(value)}. Give a name or a number.")
        value = [name for name, score in value.items() if float(score or 0) >= 0.5]
    names = (label_text(item, row) for item in as_list(value))
    return list(dict.fromkeys(filter(None, names)))


def split_labels(cell: str, separator: str) -> list[str]:
    """Split a cell. A `#` separates only between two labels, so `C#` and `Room #4` stay whole."""
    if separator == "#" and _AROUND_HASH.search(cell):
        return [cell]
    return list(filter(None, (part.strip() for part in cell.split(separator))))


def normalise_label(label: str) -> str:
    """Normalise case, Unicode form, and the `.0` that pandas adds in a column with gaps."""
    return _normalise_number(unicodedata.normalize("NFKC", label).casefold())


def _normalise_text(label: str) -> str:
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", label))


def _normalise_number(label: str) -> str:
    return _ZERO_FRACTION.sub("", _normalise_text(label))


def known_spelling(name: str, labels: Collection[str]) -> str:
    """Return the one label of which `name` is a variant spelling, or else `name`."""
    if name in labels:
        return name
    for key, by_key in _spellings(tuple(labels)):
        if len(variants := by_key.get(key(name), [])) == 1:
            return variants[0]
    return name


@lru_cache(maxsize=8)
def _spellings(labels: tuple[str, ...]) -> list[tuple[Callable[[str], str], dict[str, list[str]]]]:
    """Group the labels by each normalisation, from the strictest to the loosest."""
    return [
        (key, _grouped(labels, key))
        for key in (_normalise_text, _normalise_number, normalise_label, _without_word_breaks)
    ]


def _grouped(labels: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for label in labels:
        groups[key(label)].append(label)
    return groups


def are_whole_numbers(names: Iterable[str]) -> bool:
    """Tell whether every number among them is like `1` or `1.0`. Beside `1.5`, those are codes."""
    return all(match.group(1) in (None, ".0") for match in map(_NUMBER.fullmatch, names) if match)


def distinct_labels(names: Iterable[str]) -> tuple[str, ...]:
    """Return the sorted labels. Spellings that may differ on purpose are kept, with a warning."""
    shortest_first = sorted(sorted(set(names), reverse=True), key=len)
    key = _normalise_number if are_whole_numbers(shortest_first) else _normalise_text
    merged = list(_grouped(shortest_first, key).values())
    if numbers := [group for group in merged if len(set(map(_normalise_text, group))) > 1]:
        progress.warn(
            f"Labels such as {listed(numbers[0])} are read as one. To keep them apart, pass "
            f"--map-label {quoted(numbers[0][-1] + '=NAME')}."
        )
    labels = tuple(sorted(variants[0] for variants in merged))
    similar = _grouped(labels, _without_word_breaks).values()
    for variants in [group for group in similar if len(group) > 1][:5]:
        progress.warn(
            f"These labels differ only in spelling, and are kept separate: {listed(variants, 5)}. "
            f"To merge two, pass --map-label {quoted('='.join(variants[:2]), 100)}."
        )
    return labels


def _without_word_breaks(label: str) -> str:
    return _BETWEEN_WORDS.sub("", normalise_label(label))
