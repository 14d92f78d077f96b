"""Collect what the page shows for one row."""

from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

from cosy.runtime.model import Model
from cosy.runtime.torch_backend import torch_backend
from cosy.tasks.examples import Example, Prediction
from cosy.text.tokens import Tokens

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
    model = model.parts[0]
    task, backend = model.task, torch_backend(model)
    (prediction,) = model.stream([example], top_k=5, store=False)
    ((read, *_),), _ = model.passages([example], store=False)
    windows, probability = (
        model.featurize([read], store=False),
        partial(task.decoder.probability, prediction),
    )
    rows = [next(sentence) for _, sentence in groupby(windows, key=lambda row: row.source)]
    if "answer" in prediction:  # show the window that gave the answer, or came closest to one
        scores = list(map(probability, windows, model.logits(windows)))
        rows = [windows[scores.index(max(scores) if prediction["answer"] else min(scores))]]
    views = []
    if model.syntax:
        from cosy.tools.explain.relabelling import Relabelling
        from cosy.tools.explain.syntax_view import SyntaxView

        views = [
            (row, SyntaxView(Relabelling(backend, row), row, partial(probability, row)))
            for row in rows
        ]

    texts = []
    columns = task.schema.columns
    named = list(zip(columns.texts[0], example.texts, read.texts, strict=False))
    for i, (title, text, shown) in enumerate(named[::-1] if columns.reverses_pairs else named):
        is_last, sentences = i == len(named) - 1, list[Any]()
        span = (prediction["start"], prediction["end"]) if is_last and "end" in prediction else None
        for row, view in views:
            tokens = row.last_text if is_last else _first_text_tokens(model, shown)
            sentences += view.sentences(i, shown, tokens, span)
        parts = _split_highlights(text, task.decoder.highlights(prediction) if is_last else [])
        texts.append(TextView(title, text, parts, sentences))
    return RowView(example.lang, task.decoder.headline(prediction), prediction, texts)


def _first_text_tokens(model: Model, text: str) -> Tokens:
    cleaner, has_spans = model.featurizer().cleaner, model.task.defaults.predicts is None
    source = (cleaner.truecased if has_spans else cleaner.respelled)(cleaner.visible(text))
    return source.original_tokens(model.backend.tokenizer.tokenize([source.text])[0])


def _split_highlights(text: str, marks: list[tuple[int, int, str]]) -> list[tuple[str, str | None]]:
    parts: list[tuple[str, str | None]] = []
    done = 0
    for start, end, label in marks:
        parts += [(text[done:start], None), (text[start:end], label)]
        done = end
    return [*parts, (text[done:], None)]
