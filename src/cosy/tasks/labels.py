"""Labels as people and their tools spell them."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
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
    """`C#` has one part."""
    parts = [part.strip() for part in cell.split(separator)]
    return [cell] if separator == "#" and not all(parts) else list(filter(None, parts))


def loosely(label: str) -> str:
    """Without its case, Unicode form, or the `.0` that pandas gives a column with gaps."""
    return _same_label(unicodedata.normalize("NFKC", label).casefold())


def _same_label(label: str) -> str:
    return _ZERO_FRACTION.sub("", unicodedata.normalize("NFC", _INVISIBLE.sub("", label)))


def known_spelling(name: str, labels: Collection[str]) -> str:
    """The one of those labels that it is a spelling of, or else itself."""
    if name in labels:
        return name
    for key in (_same_label, loosely, _twin_key):
        if len(alike := [label for label in labels if key(label) == key(name)]) == 1:
            return alike[0]
    return name


def distinct_labels(names: Iterable[str]) -> tuple[str, ...]:
    """Sorted. `1.0` is merged with `1`. Those that may differ on purpose stay, with a warning."""
    longest_first = sorted(set(names), key=lambda name: (-len(name), name))
    labels = tuple(sorted({_same_label(name): name for name in longest_first}.values()))
    twins = defaultdict(list)
    for label in labels:
        twins[_twin_key(label)].append(label)
    for alike in [own for own in twins.values() if len(own) > 1][:5]:
        progress.warn(
            f"These labels differ only in spelling, and stay apart: {listed(alike, 5)}. "
            f"To merge two, pass --map-label {quoted('='.join(alike[:2]), 100)}."
        )
    return labels


def _twin_key(label: str) -> str:
    return _BETWEEN_WORDS.sub("", loosely(label))


def rarest(labels: Sequence[str], counts: Counter[str]) -> str:
    return min(labels, key=lambda label: (counts[label], label), default="")
