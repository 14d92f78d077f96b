"""Writes rows to a CSV or TSV file."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress
from pathlib import Path
from typing import Literal

from cosy.io.formulas import ESCAPED_COLUMN, any_could_run, could_run
from cosy.io.write.json_text import as_text


def write_delimited(
    path: Path,
    header: Sequence[str],
    blocks: Iterable[list[Sequence[str]]],
    separator: str,
    escapes: bool,
) -> None:
    """Write blocks of rows, each by column. `escapes` says if any cell could run as a formula."""
    names = [f"'{name}" if could_run(name) else name for name in header]
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.write("\ufeff")  # without this mark, Excel garbles all but ASCII
        # Only a quoted header shows a reader that the quotes of a TSV are not text.
        quoting: Literal[0, 1] = csv.QUOTE_ALL if separator == "\t" else csv.QUOTE_MINIMAL
        writer = csv.writer(file, delimiter=separator, quoting=quoting)
        writer.writerow([*names, ESCAPED_COLUMN] if escapes else names)
        for columns in blocks:
            writer.writerows(zip(*(_escaped(columns, names) if escapes else columns), strict=True))


def _escaped(columns: list[Sequence[str]], names: Sequence[str]) -> list[Sequence[str]]:
    """Escape the cells that could run, and add the column that names them."""
    escaped, risky = list(columns), defaultdict[int, list[str]](list)
    for index, texts in enumerate(columns):
        if any_could_run(texts):
            escaped[index] = cells = list(texts)
            for row in compress(range(len(texts)), map(could_run, texts)):
                cells[row] = f"'{cells[row]}"
                risky[row].append(names[index])
    marks = [""] * len(columns[0])
    for row, own in risky.items():
        marks[row] = as_text(own)
    return [*escaped, marks]
