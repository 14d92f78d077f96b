"""spaCy's training examples: `(text, annotations)`, or the same in one object."""

from typing import Any

from cosy.io.read.layouts.recognised import Recognised


def spacy(record: Any) -> Recognised | None:
    match record:
        case [str(text), dict(notes)] if notes.keys() & {"entities", "cats"}:
            return Recognised("spaCy", _fields({"text": text} | notes))
        case {"text": _, "cats": dict()} | {"text": _, "ents": list()}:
            return Recognised("spaCy", _fields(record))
    return None


def _fields(record: dict[str, Any]) -> dict[str, Any]:
    fields = dict(record)
    if "ents" in record:
        fields["spans"] = record["ents"]
    if isinstance(cats := record.get("cats"), dict):
        fields.setdefault("label", cats)
    return fields
