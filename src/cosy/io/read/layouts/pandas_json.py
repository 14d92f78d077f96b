"""Reads the forms of `DataFrame.to_json` that are not a list of rows."""

from typing import Any

from cosy.io.read.columns import Columns


def pandas_rows(document: Any, columns: Columns) -> list[Any] | None:
    """Return the rows, if pandas wrote the document. Text columns show its orientation."""
    match document:
        case {"columns": list(names), "data": list(rows)}:
            return [
                dict(zip(map(str, names), row, strict=False)) if isinstance(row, list) else row
                for row in rows
            ]
        case dict() if document and all(isinstance(part, dict) for part in document.values()):
            first = next(iter(document.values()))
            if not all(part.keys() == first.keys() for part in document.values()):
                return None
            if columns.text_keys() & set(map(str.lower, first)):
                return list(document.values())
            return [{name: column[row] for name, column in document.items()} for row in first]
    return None
