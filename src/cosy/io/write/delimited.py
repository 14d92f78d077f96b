"""Rows to a CSV or TSV file."""

import csv
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from cosy.io.formulas import ESCAPED_COLUMN, could_run, escaped
from cosy.io.write.json_text import as_text

Table = Callable[[], Iterator[list[object]]]  # goes through the rows anew at each call


def write_delimited(path: Path, header: Sequence[str], table: Table, separator: str) -> None:
    names = list(map(escaped, header))
    escapes = any(could_run(as_text(value)) for values in table() for value in values)
    # Without a byte order mark, Excel garbles all but ASCII.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        # Only a quoted header shows a reader that the quotes of a TSV are not text.
        quoting: Literal[0, 1] = csv.QUOTE_ALL if separator == "\t" else csv.QUOTE_MINIMAL
        writer = csv.writer(file, delimiter=separator, quoting=quoting)
        writer.writerow(names + [ESCAPED_COLUMN] * escapes)
        for values in table():
            texts = list(map(as_text, values))
            changed = [name for name, text in zip(names, texts, strict=True) if could_run(text)]
            writer.writerow([*map(escaped, texts), *[as_text(changed or None)] * escapes])
