"""What `prodigy db-out` writes."""

from typing import Any

from cosy.io.read.layouts.recognised import Recognised


def prodigy(record: Any) -> Recognised | None:
    match record:
        case {"text": _, "answer": "accept" | "reject" | "ignore" as answer} if (
            "question" not in record
        ):
            chosen = {"label": record["accept"]} if "accept" in record else {}
            withdrawn = None if answer == "accept" else "rejected or ignored"
            return Recognised("Prodigy", {"spans": [], **record, **chosen}, withdrawn)
    return None
