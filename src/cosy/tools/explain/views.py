"""Collect what the page shows for one row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from cosy.io.write.json_text import as_text
from cosy.runtime.model import Model
from cosy.tasks.examples import Prediction
from cosy.tasks.regress.schema import RegressState
from cosy.tasks.task import Task
from cosy.tools.explain.decisions import of_target
from cosy.tools.explain.marking import Run, marked_runs
from cosy.tools.explain.nearest import has_torch_network
from cosy.tools.explain.reasons import ExplainedRow, heaviest

if TYPE_CHECKING:
    from cosy.tools.explain.parses import Parses

_FULL_COLOUR = 1.0  # the least weight that gets it, in log-odds or in a tenth of a number's range

Words = Sequence[Mapping[str, Any]]


class Marking(NamedTuple):
    """Holds the texts, coloured for the whole answer or for one part of it."""

    title: str
    texts: list[tuple[str, str, list[Run]]]  # each one's column, content and runs
    heaviest: Words
    scale: float  # the weight that gets the full colour


@dataclass(frozen=True)
class TargetView:
    name: str | None
    headline: str
    prediction: Prediction
    whole: Marking
    parts: list[Marking]
    other_headline: str  # the counterfactual's


class NearestView(NamedTuple):
    texts: list[str]
    answer: str
    place: str
    similarity: float


@dataclass(frozen=True)
class RowView:
    row: ExplainedRow
    targets: list[TargetView]
    nearest: list[NearestView] | None
    parses: "Parses | None"


def view_row(model: Model, row: ExplainedRow) -> RowView:
    if row.example is None:
        return RowView(row, [], None, None)
    texts = dict(zip(model.task.schema.columns.texts[0], row.example.texts, strict=False))
    targets = [
        _view_target(name, task, of_target(row.prediction, name), texts)
        for name, task in model.task.parts.items()
    ]
    nearest = None if row.nearest is None else [_view_nearest(model, own) for own in row.nearest]
    if not (model.syntax and has_torch_network(model)):
        return RowView(row, targets, nearest, None)
    from cosy.tools.explain.parses import parses_of

    return RowView(row, targets, nearest, parses_of(model, row.example))


def _view_target(
    name: str | None, task: Task[Any], prediction: Prediction, texts: Mapping[str, str]
) -> TargetView:
    other, decoder = prediction["counterfactual"], task.decoder
    least = _FULL_COLOUR * (task.state.range / 10 if isinstance(task.state, RegressState) else 1)

    def marking(title: str, words: Words, removed: Words) -> Marking:
        marked = []
        for index, (column, text) in enumerate(texts.items()):
            own = ([w for w in ws if w.get("column", column) == column] for ws in (words, removed))
            marks = [] if index else decoder.highlights(prediction)
            marked.append((column, text, marked_runs(text, next(own), next(own), marks)))
        scale = max([least, *(abs(word["weight"]) for word in words)])
        order = -1 if task.schema.columns.reverses_pairs else 1
        return Marking(title, marked[::order], heaviest(words), scale)

    words, parts = prediction["words"], []
    for part in prediction.get("parts", []):
        pairs = zip(words, part["weights"], strict=True)
        parts.append(marking(part["answer"], [w | {"weight": weight} for w, weight in pairs], []))
    whole = marking("", words, other["words"] if other else [])
    other_headline = decoder.headline(other) if other else ""
    return TargetView(name, decoder.headline(prediction), prediction, whole, parts, other_headline)


def _view_nearest(model: Model, row: Mapping[str, Any]) -> NearestView:
    columns = model.task.schema.columns.texts[0]
    left_out = {*columns, "place", "similarity", "answer_start"}
    answers = (_answer_text(cell) for name, cell in row.items() if name not in left_out)
    texts = [row[name] for name in columns if name in row]
    return NearestView(texts, " · ".join(answers), row["place"], row["similarity"])


def _answer_text(cell: object) -> str:
    if isinstance(cell, list):
        parts = (f"{v['label']}: {v['text']}" if isinstance(v, dict) else v for v in cell)
        cell = "; ".join(parts)
    return as_text(cell) or "none"
