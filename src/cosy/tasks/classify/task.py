"""Classification of one text or a pair."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from cosy.arrays import Floats, log_softmax
from cosy.errors import CosyError, listed
from cosy.tasks.base import Prediction, Task
from cosy.tasks.classify.calibration import calibration, fit_temperature
from cosy.tasks.classify.names import names_as_texts
from cosy.tasks.classify.reading import ClassifyReading
from cosy.tasks.classify.scores import accuracy, label_scores, macro_f1
from cosy.tasks.examples import Example
from cosy.text.features import Features, Featurizer

if TYPE_CHECKING:
    from cosy.tasks.classify.head import LabelHead


class _State(BaseModel):
    needs_pair: bool
    temperature: Annotated[FiniteFloat, Field(gt=0)] = 1.0


class Classify(ClassifyReading, Task[str]):
    hub_tag = "text-classification"
    metrics = ("accuracy", "macro_f1")
    main_metric = "accuracy"
    answer_keys = ("label",)
    has_classes = True

    temperature = 1.0

    def state(self) -> dict[str, Any]:
        return {"needs_pair": self.needs_pair, "temperature": self.temperature}

    def restore(self, labels: Sequence[str], state: dict[str, Any]) -> None:
        saved = _State.model_validate(state)
        self.labels = tuple(labels)
        self.needs_pair, self.temperature = saved.needs_pair, saved.temperature

    def make_head(self, width: int) -> "LabelHead":
        from cosy.tasks.classify.head import LabelHead

        return LabelHead(width=width, labels=len(self.labels), settings=self.settings)

    def name_examples(self, lang: str) -> list[Example[str]]:
        names = {} if self.needs_pair else names_as_texts(self.labels)
        return [Example(name, lang, "a label", (text,), name) for name, text in names.items()]

    def guess(self, examples: Sequence[Example[str]]) -> Prediction:
        return {"label": Counter(example.gold for example in examples).most_common(1)[0][0]}

    def featurize(
        self, examples: Sequence[Example[str]], featurizer: Featurizer, *, training: bool
    ) -> list[Features]:
        rows = super().featurize(examples, featurizer, training=training)
        if not training:
            return rows
        label_ids = {label: index for index, label in enumerate(self.labels)}
        weights = self._weights(examples)
        return [
            replace(row, target=label_ids[row.target], weight=weights[row.target]) for row in rows
        ]

    def _weights(self, examples: Sequence[Example[str]]) -> dict[str, float]:
        """Their mean over the rows is 1, so that they leave the learning rate as it is."""
        counts, given = (
            Counter(str(e.gold) for e in examples),
            self.settings.loss.class_weights or {},
        )
        if isinstance(given, str):
            given = {label: 1 / count for label, count in counts.items()}
        if unknown := given.keys() - set(self.labels):
            raise CosyError(
                f"class_weights names {listed(sorted(unknown))}, "
                f"but the labels are {listed(self.labels)}."
            )
        mean = sum(given.get(label, 1) * count for label, count in counts.items()) / len(examples)
        return {label: given.get(label, 1) / mean for label in counts}

    def calibrate(self, examples: Sequence[Example[str]], logits: Sequence[Floats]) -> None:
        label_ids = {label: index for index, label in enumerate(self.labels)}
        targets = [label_ids[str(example.gold)] for example in examples]
        self.temperature = fit_temperature(np.stack(logits), targets)

    def outputs(self, logits: Floats) -> Floats:
        return np.exp(log_softmax(logits))

    def probability(self, prediction: Prediction, row: Features, logits: Floats) -> float:
        at = self.labels.index(prediction["label"])
        return float(np.exp(log_softmax(logits / self.temperature)[at]))

    def decode(
        self,
        example: Example[str],
        features: Sequence[Features],
        logits: Sequence[Floats],
        top_k: int | None,
    ) -> Prediction:
        probabilities = np.exp(log_softmax(logits[0] / self.temperature)).tolist()
        ranked = sorted(zip(self.labels, probabilities, strict=True), key=lambda pair: -pair[1])
        return {"label": ranked[0][0], "score": ranked[0][1], "scores": dict(ranked[:top_k])}

    def score(
        self, examples: Sequence[Example[str]], predictions: Sequence[Prediction]
    ) -> dict[str, float]:
        pairs = _pairs(examples, predictions)
        return {"accuracy": accuracy(pairs), "macro_f1": macro_f1(pairs)}

    def details(
        self, examples: Sequence[Example[str]], predictions: Sequence[Prediction], per_label: bool
    ) -> dict[str, Any]:
        outcomes = defaultdict(list)
        for example, prediction in zip(examples, predictions, strict=True):
            outcomes[example.lang].append(
                (prediction["score"], prediction["label"] == example.gold)
            )
        details = {
            "calibration": {
                lang: calibration(*zip(*own, strict=True)) for lang, own in outcomes.items()
            }
        }
        return details | (
            {"labels": label_scores(_pairs(examples, predictions))} if per_label else {}
        )


def _pairs(
    examples: Sequence[Example[str]], predictions: Sequence[Prediction]
) -> list[tuple[str, str]]:
    return [
        (str(example.gold), prediction["label"])
        for example, prediction in zip(examples, predictions, strict=True)
    ]
