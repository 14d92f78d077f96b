"""Define `cosy.audit`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cosy import progress
from cosy.arrays import Floats
from cosy.config.encoders import AUTO
from cosy.config.groups import Precision
from cosy.config.keywords import Location
from cosy.errors import CosyError, listed, quoted
from cosy.io.read.sources import Data
from cosy.io.write.sheets import check_output_file, write_sheet
from cosy.nn.hardware import Hardware
from cosy.tasks.classify.names import label_name_examples
from cosy.tasks.examples import Example, Examples
from cosy.tasks.multilabel.decoder import multi_hot
from cosy.tasks.reading import read_training
from cosy.tasks.registry import make_reader, make_task, resolve
from cosy.tasks.task import Task
from cosy.threads import use_threads
from cosy.tools.audit.conflicts import find_conflicts
from cosy.tools.audit.embedding import choose_encoders, embed, row_features
from cosy.tools.audit.findings import Finding, by_row
from cosy.tools.audit.held_out import HeldOut, duplicate_groups
from cosy.tools.audit.labels import audit_label, audit_labels
from cosy.tools.audit.numbers import audit_numbers, usual_range
from cosy.tools.audit.sheet import ADDED, ReadSource, as_one_row, sheet_rows
from cosy.tools.audit.spans import audit_spans

_WITHOUT_EMBEDDINGS = {
    "tag": "Spans are checked for phrases that are tagged differently from row to row.",
    "nli": "Frozen embeddings cannot judge inference, so only repeated pairs are checked.",
}
_TASKS = ("classify", "multilabel", "regress", *_WITHOUT_EMBEDDINGS)
_MIN_ROWS = 10
_MIN_CONFLICT = 0.25  # between two scores, as a share of the range


def audit(
    data: Data,
    *,
    task: str,
    out: Location | None = None,
    encoder: Location = AUTO,
    overwrite: bool = False,
    lang: str | None = None,
    column: Mapping[str, str | Sequence[str]] | None = None,
    map_label: Mapping[str, str] | None = None,
    encoding: str | None = None,
    device: str = "auto",
    precision: Precision | None = None,
    threads: int | None = None,
) -> list[dict[str, object]]:
    """Return the labelled rows, the most suspect first, and write them to any `out` sheet.

    Each keeps its columns and its label, and gains `suggested` and `reason`, which are None if it
    looks right. A reason is a label that the other rows contradict, a duplicate with another label,
    or two labels that may be one. `task` is classify, multilabel, regress, tag or nli. The first
    three use a frozen `encoder`, by default labse+mpnet if both know the rows' languages.
    The other keywords work as in `Model.evaluate` and `load`.
    """
    _check_task(task, encoder)
    use_threads(threads)
    hardware = Hardware.choose(device, precision or "auto")
    unfitted = make_task(resolve({"task": task}))
    reader = make_reader(lang, column, map_label, encoding).for_columns(unfitted.schema.columns)
    sources = reader.sources(data, "train")
    if path := Path(out).expanduser() if out else None:
        check_output_file(path, [source.name for source in sources], overwrite=overwrite)
    originals = [list(source.rows) for source in sources]
    reread = [replace(s, rows=iter(rows)) for s, rows in zip(sources, originals, strict=True)]
    fitted, by_source = read_training(unfitted, reread)
    for source in sources:
        progress.report_remarks(source.name, source.remarks)
    examples = [example for rows in by_source for example in rows]

    def embeddings_of(rows: Examples) -> Floats:
        return embed(choose_encoders(str(encoder), examples), rows, hardware)

    findings = audit_examples(fitted, examples, embeddings_of)
    count = sum(bool(finding.reason) for finding in findings)
    progress.note(f"Rows with a reason for doubt: {count:,} of {len(examples):,}.")
    rows = sheet_rows(fitted, list(map(ReadSource, originals, by_source)), findings)
    if path:
        write_sheet(path, rows, ADDED)
    return [as_one_row(*row) for row in rows]


def _check_task(task: str, encoder: Location) -> None:
    if task not in _TASKS:
        problems = {
            "qa": "Answers cannot be audited without a model. Use `cosy evaluate --errors`.",
            "joint": "Audit one target at a time, with its task and --column label=COLUMN.",
        }
        unknown = f"There is no task {quoted(task)} to audit. Choose from {listed(_TASKS)}."
        raise CosyError(problems.get(task, unknown))
    if task in _WITHOUT_EMBEDDINGS and encoder != AUTO:
        raise CosyError(f"An audit of {task} uses no encoder. Leave out --encoder.")


def audit_examples(
    task: Task[Any], rows: Examples, embeddings_of: Callable[[Examples], Floats]
) -> list[Finding]:
    """Return a finding for each row, in order. Embeddings have the shape `[rows, texts, width]`."""
    findings, embeddings = list[Finding](), None
    if task.name in _WITHOUT_EMBEDDINGS:
        progress.note(_WITHOUT_EMBEDDINGS[task.name])
        findings += audit_spans(rows) if task.name == "tag" else []
    elif len({row.group for row in rows}) < _MIN_ROWS:
        raise CosyError(f"An audit needs at least {_MIN_ROWS} different texts. Label more rows.")
    else:
        names = label_name_examples(task, rows[0].lang) if task.has_classes else []
        embeddings = embeddings_of(rows + names)
        findings += _from_held_out_predictions(task, rows, names, row_features(embeddings))
        embeddings = embeddings[: len(rows)]
    findings += find_conflicts(rows, embeddings, _disagreement(task, rows), partial(_answer, task))
    return by_row(findings, len(rows))


def _from_held_out_predictions(
    task: Task[Any], rows: Examples, names: Examples, features: Floats
) -> Iterator[Finding]:
    """Each label's name is one more row of it, which no wrong label can have spoilt."""
    answers = [repr(task.schema.labels_of(row)) for row in rows]
    groups = duplicate_groups(rows, answers, features[: len(rows)])
    model = HeldOut(features, [*groups, *range(len(names))])
    if task.has_classes:
        ids = task.state.label_ids()
        given = np.array([ids[str(row.gold)] for row in rows + names])
        return audit_label(model, given, task.labels, len(rows))
    if task.labels:
        targets = np.stack([multi_hot(row.gold, task.labels) for row in rows])
        return audit_labels(model, targets, task.labels)
    return audit_numbers(model, np.array([row.gold for row in rows], float))


def _disagreement(task: Task[Any], rows: Examples) -> Callable[[Any, Any], bool]:
    if task.name == "tag":  # the same words may stand at other offsets
        return lambda first, second: _answer(task, first).lower() != _answer(task, second).lower()
    if task.name != "regress":
        return lambda first, second: bool(first.gold != second.gold)
    low, high = usual_range(np.array([row.gold for row in rows], float))
    return lambda first, second: bool(abs(first.gold - second.gold) > _MIN_CONFLICT * (high - low))


def _answer(task: Task[Any], row: Example[Any]) -> str:
    gold: Any = row.gold
    if task.name == "regress":
        return f"{gold:g}"
    if task.name == "tag":
        return listed(f"{s.label}: {row.texts[0][s.start : s.end]}" for s in gold) or "no spans"
    return listed(task.schema.labels_of(row)) or "no labels"
