"""Writes rows to a CSV or TSV file."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from cosy.io.formulas import ESCAPED_COLUMN, could_run
from cosy.io.write.json_text import as_text


def write_delimited(
    path: Path, header: Sequence[str], rows: Iterable[list[object]], separator: str, escapes: bool
) -> None:
    """Write the rows. `escapes` says whether any of their cells could run as a formula."""
    names = [f"'{name}" if could_run(name) else name for name in header]
    # Without a byte order mark, Excel garbles all but ASCII.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        # Only a quoted header shows a reader that the quotes of a TSV are not text.
        quoting: Literal[0, 1] = csv.QUOTE_ALL if separator == "\t" else csv.QUOTE_MINIMAL
        writer = csv.writer(file, delimiter=separator, quoting=quoting)
        writer.writerow([*names, ESCAPED_COLUMN] if escapes else names)
        for values in rows:
            texts = list(map(as_text, values))
            if escapes:
                risky = [index for index, text in enumerate(texts) if could_run(text)]
                for index in risky:
                    texts[index] = f"'{texts[index]}"
                texts.append(as_text([names[index] for index in risky] or None))
            writer.writerow(texts)
