"""Define the spaCy component `cosy`.

spaCy imports this module whenever it starts, so the rest of cosy is imported only on use.
"""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans, minibatch

import cosy
from cosy.errors import CosyError

if TYPE_CHECKING:
    from cosy.runtime.model import Model
    from cosy.tasks.examples import Prediction
    from cosy.tasks.task import Task

_TASKS = ("classify", "multilabel", "regress", "tag")


@Language.factory(
    "cosy",
    default_config={"model": None, "device": "auto"},
    assigns=["doc.cats", "doc.ents", "doc.spans"],
)
def make_component(nlp: Language, name: str, model: str | None, device: str) -> "CosyComponent":
    if not model:
        raise CosyError('The component needs a model: add_pipe("cosy", config={"model": FOLDER})')
    return CosyComponent(model, name=name, device=device)


class CosyComponent:
    """Fills `doc.cats` with a model's probabilities, and `doc.ents` with its spans.

    The whole prediction, with exact character offsets, is in `doc._.cosy[name]`.
    """

    def __init__(self, source: str, *, name: str = "cosy", device: str = "auto") -> None:
        self.name, self._source, self._device = name, source, device
        self._model: Model | None = None

    # It is not called `model`, which spaCy would take for a Thinc model.
    def _loaded(self) -> "Model":
        """Load the model on first use, since `spacy.load` names its saved copy only later."""
        if self._model is None:
            model = cosy.load(self._source, device=self._device)
            for task in _targets(model).values():
                if task.name not in _TASKS or len(task.schema.text_names()) > 1:
                    raise CosyError(
                        f"The model in {self._source} reads pairs of texts, but a Doc is one text. "
                        "Call its predict method instead."
                    )
            self._model = model
        return self._model

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 256) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            predictions = self._loaded().predict([doc.text for doc in batch])
            for doc, prediction in zip(batch, predictions, strict=True):
                self._annotate(doc, prediction)
                yield doc

    def _annotate(self, doc: Doc, prediction: "Prediction") -> None:
        doc._.cosy = (doc._.cosy or {}) | {self.name: _without_id(prediction)}
        for column, task in _targets(self._loaded()).items():
            answer = prediction[column] if column else prediction
            if task.name == "tag":
                _add_spans(doc, column or self.name, answer["spans"])
            elif task.name != "regress":
                prefix = f"{column}/" if column else ""
                doc.cats.update({prefix + label: p for label, p in answer["scores"].items()})
            elif answer["value"] is not None:
                doc.cats[column or self.name] = answer["value"]

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """Save a copy of the model, so that the pipeline no longer needs the original."""
        self._loaded().save_pretrained(path)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        self._source, self._model = str(Path(path).absolute()), None
        return self


def _targets(model: "Model") -> "Mapping[str, Task[Any]]":
    """Return the task of each target column. A model with a single task has no column name."""
    return model.task.targets or {"": model.task}


def _without_id(prediction: "Prediction") -> "Prediction":
    """Leave out the id, which is only the document's place in its batch."""
    return {key: value for key, value in prediction.items() if key != "id"}


def _add_spans(doc: Doc, key: str, predicted: "list[Prediction]") -> None:
    """Put every span in `doc.spans[key]`, and those that overlap no other in `doc.ents`."""
    spans = [_covering_tokens(doc, span) for span in predicted]
    doc.spans[key] = spans
    doc.spans[key].attrs["scores"] = [span["score"] for span in predicted]
    taken = {token.i for entity in doc.ents for token in entity}
    known = {(entity.start, entity.end, entity.label) for entity in doc.ents}
    new = [span for span in spans if (span.start, span.end, span.label) not in known]
    free = filter_spans(span for span in new if taken.isdisjoint(range(span.start, span.end)))
    doc.set_ents([*doc.ents, *free], default="outside")
    if left_out := len(new) - len(free):
        from cosy import progress

        progress.warn(
            f"Spans that share a token with another entity are only in doc.spans[{key!r}], "
            f"and not in doc.ents: {left_out:,}."
        )


def _covering_tokens(doc: Doc, span: "Prediction") -> Span:
    """Widen a span to whole tokens, since spaCy's tokens may be longer than the model's words."""
    covering = doc.char_span(span["start"], span["end"], span["label"], alignment_mode="expand")
    assert covering is not None  # the offsets are within the document's own text
    return covering


Doc.set_extension("cosy", default=None, force=True)
