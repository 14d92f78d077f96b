"""A folder for each class, with a text in each file."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from cosy import progress
from cosy.io.read.files import opened
from cosy.io.read.lines import decoded_lines
from cosy.io.read.rows import Record


def texts_by_class(folder: Path) -> list[Path]:
    paths = sorted(folder.glob("*/*.txt"))
    return [
        path
        for path in paths
        if not path.name.startswith(".") and not path.parent.name.startswith(".")
    ]


def class_folder_records(
    folder: Path, remarks: Counter[str], encoding: str | None
) -> Iterator[Record]:
    remarks[f"{progress.READ_AS}a folder for each class"] = 0
    for path in texts_by_class(folder):
        own: Counter[str] = Counter()
        with opened(path, own, encoding=encoding) as file:
            text = "".join(decoded_lines(file)).strip()
        if own:
            remarks["files that are not Unicode, whose encoding --encoding NAME would settle"] += 1
        name = path.relative_to(folder).as_posix()
        yield str(path), {"id": name, "text": text, "label": path.parent.name}
