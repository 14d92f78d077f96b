"""Reads a data set that has a folder for each class, and a text in each file."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from cosy import progress
from cosy.io.read.files import opened
from cosy.io.read.lines import decoded_lines
from cosy.io.read.rows import Record


def class_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*/[!.]*.txt"))


def class_folder_records(
    folder: Path, remarks: Counter[str], encoding: str | None
) -> Iterator[Record]:
    remarks[f"{progress.READ_AS}a folder for each class"] = 0
    for path in class_files(folder):
        file_remarks: Counter[str] = Counter()
        with opened(path, file_remarks, encoding) as file:
            text = "".join(decoded_lines(file)).strip()
        if file_remarks:
            remarks["files whose encoding was guessed (to name it, pass --encoding NAME)"] += 1
        name = path.relative_to(folder).as_posix()
        yield str(path), {"id": name, "text": text, "label": path.parent.name}
