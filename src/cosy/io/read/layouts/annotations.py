"""Resolves the annotations of a labelling tool, which needs all the rows of its export."""

from collections.abc import Sequence

from cosy.io.read.columns import Columns
from cosy.io.read.layouts.label_studio_project import with_annotations
from cosy.io.read.layouts.prodigy import with_verdicts
from cosy.io.read.rows import Row


def resolve_annotations(rows: list[Row], columns: Columns, labels: Sequence[str]) -> list[Row]:
    """Put each row's gold answer in `columns.answer`. `labels` are the model's, if it has any."""
    return with_verdicts(with_annotations(rows, columns.answer), columns.answer, labels)
