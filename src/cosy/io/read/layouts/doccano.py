"""Reads doccano's JSON Lines."""

from typing import Any

from cosy.io.read.rows import ToolRecord


def doccano(record: Any) -> ToolRecord | None:
    """Recognise a doccano record. Its older releases call the text `data`."""
    match record:
        case {"id": _, "data": str(text), "label": list()}:
            return ToolRecord("doccano", {"text": text, **record})
        case {"id": _, "text": _, "label": [[int(), int(), _], *_]} | {"text": _, "Comments": _}:
            return ToolRecord("doccano", record)
    return None
