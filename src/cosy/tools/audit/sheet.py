"""Give the user's rows back, the most suspect first, in a form that `train` can read."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from cosy.io.read.columns import column_key, name_parts
from cosy.io.read.languages import UNDETERMINED
from cosy.io.read.origins import DelimitedFile, TableRow
from cosy.io.read.rows import Row
from cosy.tasks.examples import Example, Examples
from cosy.tasks.tag.word_rows import are_word_rows
from cosy.tasks.task import Task
from cosy.tools.audit.findings import Finding

ADDED = ("suggested", "reason")

_UNCHECKED = "It was not checked, since it has no label or cannot be read."

Cells = Mapping[str, object]


class ReadSource(NamedTuple):
    rows: list[Row]
    examples: Examples


def sheet_rows(
    task: Task[Any], sources: Sequence[ReadSource], findings: Sequence[Finding]
) -> list[tuple[Cells, Cells]]:
    """Return each row's own cells and the added ones. Rows that were skipped come last."""
    examples = [example for source in sources for example in source.examples]
    keeps_columns = _can_keep_columns(task, sources)
    has_languages = len({example.lang for example in examples}) > 1
    cells: list[Cells] = []
    skipped: list[Cells] = []
    for source in sources:
        unused = {row.place: row for row in source.rows}
        originals = dict(unused)
        for example in source.examples:
            row = originals[example.place]
            unused.pop(example.place, None)
            own = _kept(row) if keeps_columns else _standard(task, row, example)
            if has_languages and example.lang != UNDETERMINED and not row.has("lang"):
                own = {**own, "lang": example.lang}  # its file's name gave it
            cells.append(own)
        if not _are_words(task, source.rows):
            skipped += _skipped(task, list(unused.values()), keeps_columns)
    rows: list[tuple[Cells, Cells]] = []
    for finding in sorted(findings, key=lambda finding: -finding.suspicion):
        suggested = None
        if finding.suggested is not None:
            corrected = replace(examples[finding.row], gold=finding.suggested)
            (suggested,) = task.schema.gold_cells(corrected).values()
        rows.append((cells[finding.row], _added(suggested, finding.reason or None)))
    return rows + [(own, _added(None, _UNCHECKED)) for own in skipped]


def as_one_row(cells: Cells, added: Cells) -> dict[str, object]:
    """Join the cells as a sheet does, where the user's column keeps a name that both have."""
    row = dict(cells)
    for name, value in added.items():
        while name in (str(other).strip().casefold() for other in row):
            name = f"predicted_{name}"
        row[name] = value
    return row


def _added(*values: object) -> Cells:
    return dict(zip(ADDED, values, strict=True))


def _can_keep_columns(task: Task[Any], sources: Sequence[ReadSource]) -> bool:
    """Tell whether each example is one row, under names that every source shares."""
    layouts = set()
    for rows, examples in sources:
        places = Counter(row.place for row in rows)
        first = next(row for row in rows if row.place == examples[0].place)
        is_numbered = any(
            part.isdecimal() for name in first.columns.renames.values() for part in name_parts(name)
        )
        if is_numbered or any(row.tool for row in rows) or _are_words(task, rows):
            return False
        if any(places[example.place] > 1 for example in examples):
            return False
        layouts.add(tuple(map(first.name_of, task.schema.columns.aliases)))
    return len(layouts) == 1


def _are_words(task: Task[Any], rows: Sequence[Row]) -> bool:
    tagged = (row for row in rows if row.has("tokens") and row.has("tags"))
    return task.schema.columns.has_word_tags and are_word_rows(list(tagged))


def _kept(row: Row) -> Cells:
    """Keep a CSV's separator. A tie to a workbook or a Parquet file would keep its order too."""
    cells = row.original_cells
    is_delimited = isinstance(cells, TableRow) and isinstance(cells.origin, DelimitedFile)
    return cells if is_delimited else dict(cells)


def _standard(task: Task[Any], row: Row, example: Example[Any]) -> Cells:
    """Return the example under cosy's column names, followed by the row's other cells."""
    texts = dict(zip(task.schema.columns.texts[0], example.texts, strict=False))
    answer = {} if example.gold is None else task.schema.gold_cells(example)
    taken = row.columns.needed_keys() - {"id", "lang"}
    # Under their own names, a tool's columns would make the sheet look like that tool's export.
    others = {
        f"original_{name}" if row.tool and column_key(name) not in {"id", "lang"} else name: cell
        for name, cell in row.fields.items()
        if column_key(name) not in taken
    }
    return texts | answer | others


def _skipped(task: Task[Any], rows: Sequence[Row], keeps_columns: bool) -> Iterator[Cells]:
    """Yield the rows that were not checked. A tool's are replaced or withdrawn annotations."""
    for row in (row for row in rows if row.fields and not row.tool):
        yield _kept(row) if keeps_columns else {f"original_{k}": v for k, v in row.fields.items()}
