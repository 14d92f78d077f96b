"""Collect what the page shows for one row."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from cosy.runtime.model import Model
from cosy.runtime.torch_backend import torch_backend
from cosy.tasks.examples import Example, Prediction

if TYPE_CHECKING:
    from cosy.tools.explain.syntax_view import WordView


@dataclass(frozen=True)
class TextView:
    title: str
    text: str
    parts: list[tuple[str, str | None]]  # the whole text, with the label of each highlighted part
    sentences: "list[list[WordView]]"


@dataclass(frozen=True)
class RowView:
    lang: str
    headline: str
    prediction: Prediction
    texts: list[TextView]


def view_row(model: Model, example: Example[Any]) -> RowView:
    task, backend = model.task, torch_backend(model)
    windows = model.featurize([example], store=False)
    outputs = model.outputs(windows)
    (prediction,) = model.predictions([example], windows, outputs, top_k=5)
    row = windows[0]
    if "answer" in prediction:  # show the window that gave the answer, or came closest to one
        probability = partial(task.decoder.probability, prediction)
        scores = list(map(probability, windows, outputs["logits"]))
        row = windows[scores.index(max(scores) if prediction["answer"] else min(scores))]
    syntax = None
    if row.syntax is not None:
        from cosy.tools.explain.relabelling import Relabelling
        from cosy.tools.explain.syntax_view import SyntaxView

        probability = partial(task.decoder.probability, prediction, row)
        syntax = SyntaxView(Relabelling(backend, row), row, probability)

    texts = []
    columns = task.schema.columns
    named = list(zip(columns.texts[0], example.texts, strict=False))
    for i, (title, text) in enumerate(named[::-1] if columns.reverses_pairs else named):
        is_last = i == len(named) - 1
        tokens = row.last_text if is_last else backend.tokenizer.tokenize([text])[0]
        span = (prediction["start"], prediction["end"]) if is_last and "end" in prediction else None
        sentences = list(syntax.sentences(i, text, tokens, span)) if syntax else []
        parts = _split_highlights(text, task.decoder.highlights(prediction) if is_last else [])
        texts.append(TextView(title, text, parts, sentences))
    return RowView(example.lang, task.decoder.headline(prediction), prediction, texts)


def _split_highlights(text: str, marks: list[tuple[int, int, str]]) -> list[tuple[str, str | None]]:
    parts: list[tuple[str, str | None]] = []
    done = 0
    for start, end, label in marks:
        parts += [(text[done:start], None), (text[start:end], label)]
        done = end
    return [*parts, (text[done:], None)]
