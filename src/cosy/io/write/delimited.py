"""Writes rows to a CSV or TSV file."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress
from pathlib import Path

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
        header = [*names, ESCAPED_COLUMN] if escapes else names
        file.write(_lines([[name] for name in header], separator))
        for columns in blocks:
            file.write(_lines(_escaped(columns, names) if escapes else columns, separator))


def _lines(columns: list[Sequence[str]], separator: str) -> str:
    """Return what `csv.writer` would write. It takes longer than a static student's predictions."""
    quoted = [_quoted(texts, separator) for texts in columns]
    if len(quoted) == 1:  # an empty line is no row
        quoted = [[text or '""' for text in quoted[0]]]
    return "\r\n".join(map(separator.join, zip(*quoted, strict=True))) + "\r\n"


def _quoted(texts: Sequence[str], separator: str) -> Sequence[str]:
    # Only quotes on every cell show a reader that the quotes of a TSV are not text.
    is_tsv = separator == "\t"
    if not is_tsv and not any(map("".join(texts).__contains__, f'{separator}"\r\n')):
        return texts
    return [
        '"' + text.replace('"', '""') + '"'
        if is_tsv or separator in text or '"' in text or "\n" in text or "\r" in text
        else text
        for text in texts
    ]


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
