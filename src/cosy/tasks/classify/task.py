"""Classification of one text or a pair."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from cosy.arrays import Floats, log_softmax
from cosy.errors import CosyError, listed
from cosy.tasks.base import Outcome, Prediction, Task
from cosy.tasks.classify.calibration import calibration, fit_temperature
from cosy.tasks.classify.familiarity import familiarity
from cosy.tasks.classify.names import names_as_texts
from cosy.tasks.classify.reading import ClassifyReading
from cosy.tasks.classify.scores import accuracy, label_scores, macro_f1
from cosy.tasks.classify.surest import surest
from cosy.tasks.examples import Example
from cosy.text.features import Features, Featurizer

if TYPE_CHECKING:
    from cosy.nn.pooling import Pooling
    from cosy.tasks.classify.head import LabelHead


class _State(BaseModel):
    needs_pair: bool
    temperature: Annotated[FiniteFloat, Field(gt=0)] = 1.0
    usual_distances: list[FiniteFloat] = []


class Classify(ClassifyReading, Task[str]):
    hub_tag = "text-classification"
    metrics = ("accuracy", "macro_f1")
    main_metric = "accuracy"
    answer_keys = ("label",)
    has_classes = True
    gains_from_self_training = True
    labels_whole_rows = True
    uncalibrated: ClassVar = {"temperature": 1.0, "usual_distances": []}

    temperature = 1.0
    usual_distances: Sequence[float] = ()  # of held-out rows from the training rows, ascending

    def state(self) -> dict[str, Any]:
        return {
            "needs_pair": self.needs_pair,
            "temperature": self.temperature,
            "usual_distances": list(self.usual_distances),
        }

    def restore(self, labels: Sequence[str], state: dict[str, Any]) -> None:
        saved = _State.model_validate(state)
        self.labels = tuple(labels)
        self.needs_pair, self.temperature = saved.needs_pair, saved.temperature
        self.usual_distances = saved.usual_distances

    def make_head(self, pooling: "Pooling") -> "LabelHead":
        from cosy.tasks.classify.head import LabelHead

        head = LabelHead(pooling=pooling, labels=len(self.labels), settings=self.settings)
        if self.usual_distances:
            head.add_distance()
        return head

    def name_examples(self, lang: str) -> list[Example[str]]:
        names = {} if self.needs_pair else names_as_texts(self.labels)
        return [Example(name, lang, "a label", (text,), name) for name, text in names.items()]

    def guess(self, examples: Sequence[Example[str]]) -> Prediction:
        return {"label": Counter(example.gold for example in examples).most_common(1)[0][0]}

    def featurize(
        self, examples: Sequence[Example[str]], featurizer: Featurizer, *, training: bool
    ) -> list[Features]:
        rows = super().featurize(examples, featurizer, training=training)
        if not (training and rows):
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

    def calibrate(self, outcomes: Sequence[Outcome[str]]) -> None:
        label_ids = {label: index for index, label in enumerate(self.labels)}
        if known := [outcome for outcome in outcomes if outcome.example.gold in label_ids]:
            logits = np.stack([outcome.logits[0][: len(label_ids)] for outcome in known])
            targets = [label_ids[str(outcome.example.gold)] for outcome in known]
            self.temperature = fit_temperature(logits, targets)

    def pseudo_label(self, outcome: Outcome[str], temperature: float) -> Floats:
        return self.outputs(outcome.logits[0] / temperature).astype(np.float32)

    def trusted(self, taught: Sequence[Outcome[str]], langs: Sequence[str]) -> list[Features]:
        kept = surest([self.outputs(outcome.logits[0]) for outcome in taught], langs)
        return [row for at in kept for row in taught[at].features]

    def labels_in(self, prediction: Prediction) -> list[str]:
        return [prediction["label"]]

    def outputs(self, logits: Floats) -> Floats:
        return np.exp(log_softmax(logits[: len(self.labels)]))

    def probability(self, prediction: Prediction, row: Features, logits: Floats) -> float:
        return float(
            self.outputs(logits / self.temperature)[self.labels.index(prediction["label"])]
        )

    def decode(
        self,
        example: Example[str],
        features: Sequence[Features],
        logits: Sequence[Floats],
        top_k: int | None,
    ) -> Prediction:
        probabilities = self.outputs(logits[0] / self.temperature)
        ranked = np.argsort(-probabilities, kind="stable")[:top_k].tolist()
        scores = {self.labels[at]: float(probabilities[at]) for at in ranked}
        label, score = next(iter(scores.items()))
        found = {"label": label, "score": score, "scores": scores}
        if self.usual_distances:
            found["familiarity"] = familiarity(float(logits[0][-1]), self.usual_distances)
        return found

    def no_prediction(self) -> Prediction:
        unfamiliar = {"familiarity": 0.0} if self.usual_distances else {}
        return {"label": None, "score": 0.0, "scores": {}, **unfamiliar}

    def doubt(self, prediction: Prediction) -> float:
        first, second = [*prediction["scores"].values(), 0.0][:2]
        return float(1 - first + second)

    def as_gold(self, prediction: Prediction) -> str:
        return str(prediction["label"])

    def are_right(
        self, examples: Sequence[Example[str]], predictions: Sequence[Prediction]
    ) -> list[bool]:
        return [gold == found for gold, found in self.pairs(examples, predictions)]

    def score(
        self, examples: Sequence[Example[str]], predictions: Sequence[Prediction]
    ) -> dict[str, float]:
        pairs = self.pairs(examples, predictions)
        return {"accuracy": accuracy(pairs), "macro_f1": macro_f1(pairs)}

    def details(
        self, examples: Sequence[Example[str]], predictions: Sequence[Prediction], per_label: bool
    ) -> dict[str, Any]:
        outcomes, pairs = defaultdict(list), self.pairs(examples, predictions)
        for example, prediction, (gold, found) in zip(examples, predictions, pairs, strict=True):
            outcomes[example.lang].append((prediction["score"], gold == found))
        details = {
            "calibration": {
                lang: calibration(*zip(*own, strict=True)) for lang, own in outcomes.items()
            }
        }
        return details | ({"labels": label_scores(pairs)} if per_label else {})

    def pairs(
        self, examples: Sequence[Example[str]], predictions: Sequence[Prediction]
    ) -> list[tuple[str, str]]:
        """Each row's gold and predicted label."""
        rows = zip(examples, predictions, strict=True)
        return [(str(example.gold), prediction["label"]) for example, prediction in rows]
