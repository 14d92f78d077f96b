"""Collect the parses that a model with syntax read for one row. This needs torch."""

from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from cosy.runtime.model import Model
from cosy.runtime.torch_backend import torch_backend
from cosy.tasks.examples import Example
from cosy.text.tokens import Tokens
from cosy.tools.explain.relabelling import Relabelling
from cosy.tools.explain.syntax_view import SyntaxView, WordView

_MAX_INPUTS = 10  # a tagger has one for each sentence


class Parses(NamedTuple):
    sentences: dict[str, list[list[WordView]]]  # by the text's column
    is_cut: bool


def parses_of(model: Model, example: Example[Any]) -> Parses:
    """With several targets, the effects of syntax are those on the first."""
    model = model.parts[0]
    task, backend = model.task, torch_backend(model)
    (prediction,) = model.stream([example], top_k=5, store=False)
    ((read, *later),), _ = model.passages([example], store=False)
    windows = model.featurize([read], store=False)
    probability = partial(task.decoder.probability, prediction)
    rows = [next(sentence) for _, sentence in groupby(windows, key=lambda row: row.source)]
    if "answer" in prediction:  # show the window that gave the answer, or came closest to one
        scores = list(map(probability, windows, model.logits(windows)))
        rows = [windows[scores.index(max(scores) if prediction["answer"] else min(scores))]]
    views = [
        (row, SyntaxView(Relabelling(backend, row, model.head), row, partial(probability, row)))
        for row in rows[:_MAX_INPUTS]
    ]

    columns, sentences = task.schema.columns, dict[str, list[list[WordView]]]()
    named = list(zip(columns.texts[0], read.texts, strict=False))
    for i, (name, text) in enumerate(named[::-1] if columns.reverses_pairs else named):
        is_last, sentences[name] = i == len(named) - 1, []
        span = (prediction["start"], prediction["end"]) if is_last and "end" in prediction else None
        for row, view in views:
            tokens = row.last_text if is_last else _first_text_tokens(model, text)
            sentences[name] += view.sentences(i, text, tokens, span)
    return Parses(sentences, bool(later) or len(rows) > _MAX_INPUTS)


def _first_text_tokens(model: Model, text: str) -> Tokens:
    cleaner, has_spans = model.featurizer().cleaner, model.task.defaults.predicts is None
    source = (cleaner.truecased if has_spans else cleaner.respelled)(cleaner.visible(text))
    return source.original_tokens(model.backend.tokenizer.tokenize([source.text])[0])
