"""Read the labels that a user lists, with any descriptions."""

import json
import os
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

import yaml

from cosy.errors import CosyError, first_line, quoted
from cosy.io.read.columns import Columns
from cosy.io.read.lines import read_lines
from cosy.io.read.sources import Reader

Labels: TypeAlias = str | os.PathLike[str] | Mapping[str, str | None] | Iterable[Any]

_COLUMNS = Columns.union(
    [Columns({"label": ("name",), "description": ()}, (("label", "description"),))]
)
_SHAPES = "Give a list of names, `name: description` lines, or a table with a `label` column."


def read_labels(labels: Labels, reader: Reader) -> dict[str, str]:
    """Return each label's description, which is empty if it has none, sorted by label."""
    place, entries = "labels", labels
    if isinstance(labels, str | os.PathLike):
        place, entries = str(labels), _read_file(Path(labels).expanduser(), reader)
    elif hasattr(labels, "columns"):  # a data frame
        entries = _read_table(labels, reader)
    descriptions: dict[str, str] = {}
    for name, description in _pairs(entries, place):
        if name in descriptions:
            raise CosyError(f"{place}: {quoted(name)} is listed twice. List each label once.")
        descriptions[name] = description
    merged: dict[str, str] = {}
    for name, description in descriptions.items():
        if new := reader.label_map.get(name, name):
            merged[new] = f"{merged.get(new, '')} {description}".strip()
    if not merged:
        raise CosyError(f"{place} has no labels. {_SHAPES}")
    return dict(sorted(merged.items()))


class _Loader(yaml.BaseLoader):
    """Reads every value as text, so `no` and `007` stay names, and keeps a repeated key."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        pairs = self.construct_pairs(node, deep)
        is_plain = all(isinstance(key, str) for key, _ in pairs) and len(dict(pairs)) == len(pairs)
        return dict(pairs) if is_plain else pairs


def _read_file(path: Path, reader: Reader) -> Any:
    if path.suffix.lower() not in {".yaml", ".yml", ".json", ".txt"}:
        return _read_table(path, reader)
    lines = list(read_lines(path, reader.encoding))
    if path.suffix.lower() == ".txt":
        return list(filter(str.strip, lines))
    text = "\n".join(lines)
    try:
        return (
            json.loads(text) if path.suffix.lower() == ".json" else yaml.load(text, _Loader) or []
        )
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise CosyError(
            f"Cannot read the labels in {place} ({first_line(error)}). {_SHAPES}"
        ) from None


def _read_table(table: Any, reader: Reader) -> list[tuple[object, object]]:
    sources = Reader(columns=_COLUMNS, encoding=reader.encoding).sources(table, "train")
    rows = [row for source in sources for row in source.rows]
    return [(row.required("label"), row.optional("description")) for row in rows]


def _pairs(entries: object, place: str) -> list[tuple[str, str]]:
    if isinstance(entries, str) or not isinstance(entries, Iterable):
        raise CosyError(f"{place} holds {quoted(entries)}. {_SHAPES}")
    pairs = []
    for entry in entries.items() if isinstance(entries, Mapping) else entries:
        match entry:
            case {"label": name, **others}:
                description = others.get("description")
            case Mapping() if len(entry) == 1:
                ((name, description),) = entry.items()
            case tuple((name, description)):
                pass
            case _:
                name, description = entry, None
        if not isinstance(name, str | Integral) or not str(name).strip():
            raise CosyError(f"{place}: {quoted(name)} is not a label's name. {_SHAPES}")
        if not isinstance(description, str | None):
            raise CosyError(
                f"{place}: the description of {quoted(name)} is {quoted(description)}, but must "
                f"be one text. {_SHAPES}"
            )
        name = str(name).lower() if isinstance(name, bool) else str(name).strip()
        description = (description or "").strip()
        pairs.append((name, "" if description in {"null", "~"} else description))
    return pairs
