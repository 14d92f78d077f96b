"""Reads spaCy's training examples: `(text, annotations)`, or the same in one object."""

from typing import Any

from cosy.io.read.rows import ToolRecord


class SpanGroups(dict[str, Any]):
    """Holds a document's entities and span groups by name. The whole file decides which count."""


def spacy(record: Any) -> ToolRecord | None:
    match record:
        case [str(text), dict(annotations)] if annotations.keys() & {"entities", "cats", "spans"}:
            return ToolRecord("spaCy", _fields({"text": text} | annotations))
        case {"text": _, "cats": dict()} | {"text": _, "ents": list()}:
            return ToolRecord("spaCy", _fields(record))
        case {"text": _, "spans": dict(groups)} if _are_groups(groups):
            return ToolRecord("spaCy", _fields(record))
    return None


def _are_groups(spans: dict[str, Any]) -> bool:
    """Tell span groups from the Hub's spans, which have a list for `start`, `end` and so on."""
    return "start" not in spans and all(isinstance(group, list) for group in spans.values())


def _fields(record: dict[str, Any]) -> dict[str, Any]:
    fields = dict(record)
    groups: dict[str, Any] = {name: record[name] for name in ("ents", "entities") if name in record}
    if isinstance(spans := record.get("spans"), dict) and _are_groups(spans):
        groups |= spans
    elif spans:
        groups["spans"] = spans
    if groups or spans == {}:
        fields = groups | fields | {"spans": SpanGroups(groups)}
    if isinstance(cats := record.get("cats"), dict):
        fields.setdefault("label", cats)
    return fields
