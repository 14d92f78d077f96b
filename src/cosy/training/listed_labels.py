"""Join the labels that a user lists with those of the training rows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from cosy import progress
from cosy.errors import CosyError, listed
from cosy.io.read.sources import Source
from cosy.tasks.classify.task import Classify
from cosy.tasks.examples import Examples
from cosy.tasks.labels import distinct_labels, known_spelling
from cosy.tasks.multilabel.task import Multilabel
from cosy.tasks.reading import read_source
from cosy.tasks.task import Task

_ROWS_PER_LABEL_TO_FINE_TUNE = 8


def with_listed_labels(task: Task[Any], labels: Iterable[str]) -> Task[Any]:
    if type(task) not in {Classify, Multilabel}:
        raise CosyError("--labels is for --task classify or --task multilabel. Leave it out.")
    return replace(task, state=task.state.changed(labels=tuple(sorted(labels))))


def read_with_listed_labels(
    task: Task[Any], sources: Sequence[Source], labels: Sequence[str]
) -> tuple[Task[Any], list[Examples]]:
    """Work as `read_training` does, but the task also gets `labels`, which need no rows."""
    by_source = [read_source(task, source, training=True) for source in sources]
    rows = [row for examples in by_source for row in examples]
    if pair := next((row for row in rows if len(row.texts) > 1), None):
        raise CosyError(f"{pair.place}: this is a pair of texts, and --labels is for single texts.")
    found = {known_spelling(name, labels) for row in rows for name in task.schema.labels_of(row)}
    if unlisted := distinct_labels(found - set(labels)):
        progress.note(f"The rows add labels that --labels does not list: {listed(unlisted)}.")
    task = with_listed_labels(task, [*labels, *unlisted])
    if task.has_classes and len(task.labels) < 2:
        raise CosyError(f"The only label is {listed(task.labels)}. At least two are needed.")
    by_source = [list(map(task.schema.normalise_labels, examples)) for examples in by_source]
    if rows := [row for examples in by_source for row in examples]:
        task = replace(task, state=task.schema.fit_state(rows))
    return task, by_source


def has_too_few_rows(task: Task[Any], rows: Examples) -> bool:
    """Tell whether fine-tuning would forget a label, or learn less than the names say."""
    found = {label for row in rows for label in task.schema.labels_of(row)}
    return len(found) < len(task.labels) or len(rows) < _ROWS_PER_LABEL_TO_FINE_TUNE * len(found)
