"""Explain rows one by one, as the dictionaries that `cosy explain --json` prints."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from cosy import progress
from cosy.errors import CosyError, check_positive
from cosy.io.read.sources import Data
from cosy.runtime.predictions import PredictOptions, predict_rows, reader_for
from cosy.runtime.predictor import Predictor
from cosy.tasks.examples import Example, Prediction
from cosy.tasks.reading import read_labelled
from cosy.text.cleaning.quotes import decoded_mail
from cosy.text.features import MAX_CHARACTERS
from cosy.tools.explain.counterfactual import find_counterfactual
from cosy.tools.explain.nearest import TrainingRows
from cosy.tools.explain.occlusion import Occlusion, Removal
from cosy.tools.explain.weights import word_groups, word_weights
from cosy.tools.explain.words import Word

_MIME = "This is a raw MIME message, so words that its encoding hides have no weight."
_PARSES_FROM_A_FILE = (
    "The words have no weights, since the parses come from a file that lacks the shortened texts. "
    "Pass --parser builtin."
)


class ExplainedRow(NamedTuple):
    example: Example[Any] | None  # None if the row is empty or broken
    prediction: Prediction  # each target's has its `words` and `counterfactual`
    notes: list[str]
    nearest: list[dict[str, Any]] | None = None

    def as_json(self) -> dict[str, Any]:
        extras = {"nearest": self.nearest, "notes": self.notes or None}
        return self.prediction | {
            f"explain_{name}" if name in self.prediction else name: value  # a target's name wins
            for name, value in extras.items()
            if value is not None
        }


def explain_rows(
    model: Predictor,
    rows: Data,
    *,
    train: Data | None = None,
    limit: int | None = None,
    lang: str | None = None,
    column: Mapping[str, str | Sequence[str]] | None = None,
    encoding: str | None = None,
) -> Iterator[ExplainedRow]:
    check_positive("limit", limit)
    reader = reader_for(model, lang, column, encoding=encoding)
    inputs = reader.inputs(rows)
    chosen = list(islice(inputs, limit))
    if not chosen:
        raise CosyError("There are no rows to explain. Give a file, or a text on standard input.")
    if next(inputs, None):
        progress.warn(f"Explaining only the first {limit:,} rows. Raise --limit for more.")
    predictions = list(predict_rows(model, chosen, PredictOptions()))
    training = None
    if train is not None:
        training = TrainingRows(model, read_labelled(model.task, reader.sources(train, "train")))
        progress.note(f"The nearest training rows are found by {training.measure}.")
    with progress.bar("Explaining", len(chosen)) as advance:
        for row, prediction in predictions:
            example = None if "error" in prediction else model.task.schema.example(row)
            with progress.hidden():
                explained = _explain_row(model, example, prediction)
                if training:
                    nearest = training.nearest(example) if example else []
                    explained = explained._replace(nearest=nearest)
            advance(1)
            yield explained


def heaviest(words: Sequence[Mapping[str, Any]], count: int = 5) -> list[Mapping[str, Any]]:
    """Return the words with the largest weights of either sign, the largest first."""
    weighty = (word for word in words if word["weight"])
    return sorted(weighty, key=lambda word: -abs(word["weight"]))[:count]


def _explain_row(
    model: Predictor, example: Example[Any] | None, prediction: Prediction
) -> ExplainedRow:
    reasons: dict[str | None, dict[str, Any]]
    if example is None or (model.syntax and model.syntax.needs_whole_texts):
        reasons = {target: {"words": [], "counterfactual": None} for target in model.task.parts}
        notes = [_PARSES_FROM_A_FILE] if example else []
    else:
        occlusion, columns = Occlusion(model, example, prediction), model.task.schema.columns
        groups, names = word_groups(occlusion), columns.texts[0][: len(example.texts)]
        reasons = {
            key: _reasons(occlusion, key, groups, example, names) for key in model.task.parts
        }
        notes = list(_notes(occlusion, groups, example, names))
    result = dict(prediction)
    for target, own in reasons.items():
        result |= own if target is None else {target: prediction[target] | own}
    return ExplainedRow(example, result, notes)


def _reasons(
    occlusion: Occlusion,
    target: str | None,
    groups: Sequence[Removal],
    example: Example[Any],
    names: Sequence[str],
) -> dict[str, Any]:
    decision, support = occlusion.decisions[target], word_weights(occlusion, target, groups)
    weights = decision.sign * support

    def described(word: Word) -> dict[str, Any]:
        text = example.texts[word.column][word.start : word.end]
        column = {"column": names[word.column]} if len(names) > 1 else {}
        return column | {"start": word.start, "end": word.end, "text": text}

    words = {
        word: described(word) | {"weight": _rounded(own.sum())}
        for word, own in zip(occlusion.words, weights, strict=True)
    }
    reasons: dict[str, Any] = {"words": list(words.values()), "counterfactual": None}
    if found := find_counterfactual(occlusion, target, support):
        reasons["counterfactual"] = {
            "words": [words[word] for word in found.words],
            "minimal": found.is_minimal,
            **dict(zip(names, found.variant.example.texts, strict=True)),
            **{key: value for key, value in found.prediction.items() if key != "id"},
        }
    if len(decision.parts) > 1:
        reasons["parts"] = [
            {"answer": part, "weights": list(map(_rounded, own))}
            for part, own in zip(decision.parts, weights.T, strict=True)
        ]
    return reasons


def _notes(
    occlusion: Occlusion, groups: Sequence[Removal], example: Example[Any], names: Sequence[str]
) -> Iterator[str]:
    """Say what was left out to bound the cost."""
    for name, text, (start, end) in zip(names, example.texts, occlusion.windows, strict=True):
        if end - start < len(text):
            yield (
                f"The {name} is long, so the weights are those of characters {start:,} to {end:,} "
                f"of {len(text):,}, read alone. A counterfactual is checked on the whole {name}."
            )
        if decoded_mail(text[:MAX_CHARACTERS]) != text[:MAX_CHARACTERS]:
            yield _MIME
    if grouped := sum(len(group) for group in groups if len(group) > 1):
        yield (
            f"To save time, {grouped:,} of the {len(occlusion.words):,} words were weighed "
            "together with their neighbours, and share one weight with them."
        )


def _rounded(weight: float) -> float:
    return float(f"{weight:.4g}")
