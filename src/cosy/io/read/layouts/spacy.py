"""spaCy's training examples: `(text, annotations)`, or the same in one object."""

from typing import Any

from cosy.io.read.layouts.recognised import Recognised


class SpanGroups(dict[str, Any]):
    """A document's entities and its groups of spans, by name. The whole file tells which count."""


def spacy(record: Any) -> Recognised | None:
    match record:
        case [str(text), dict(notes)] if notes.keys() & {"entities", "cats", "spans"}:
            return Recognised("spaCy", _fields({"text": text} | notes))
        case {"text": _, "cats": dict()} | {"text": _, "ents": list()}:
            return Recognised("spaCy", _fields(record))
        case {"text": _, "spans": dict(groups)} if _are_groups(groups):
            return Recognised("spaCy", _fields(record))
    return None


def _are_groups(spans: dict[str, Any]) -> bool:
    """The Hub also writes spans as a mapping, with a list for each of `start`, `end` and so on."""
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
