"""doccano's JSON Lines."""

from typing import Any

from cosy.io.read.layouts.recognised import Recognised


def doccano(record: Any) -> Recognised | None:
    """Its older releases call the text `data`."""
    match record:
        case {"id": _, "data": str(text), "label": list()}:
            return Recognised("doccano", {"text": text, **record})
        case {"id": _, "text": _, "label": [[int(), int(), _], *_]} | {"text": _, "Comments": _}:
            return Recognised("doccano", record)
    return None
