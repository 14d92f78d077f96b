"""Turn a classifier's logits into a label with calibrated probabilities."""

from collections.abc import Sequence

import numpy as np

from cosy.arrays import Floats, log_softmax
from cosy.tasks.classify.calibration import fit_temperature
from cosy.tasks.classify.familiarity import familiarity
from cosy.tasks.classify.schema import ClassifyState
from cosy.tasks.decoder import Decoder
from cosy.tasks.examples import Outcome, Prediction
from cosy.text.features import Features


class ClassifyDecoder(Decoder[str]):
    state: ClassifyState
    answer_keys = ("label",)

    def decode(self, outcome: Outcome[str], top_k: int | None = None) -> Prediction:
        probabilities = self.activate(outcome.logits[0] / self.state.temperature)
        ranked = np.argsort(-probabilities, kind="stable")[:top_k].tolist()
        scores = {self.labels[index]: float(probabilities[index]) for index in ranked}
        label, score = next(iter(scores.items()))
        prediction = {"label": label, "score": score, "scores": scores}
        if distances := outcome.outputs.get("distance"):
            quantiles = self.state.distance_quantiles
            prediction["familiarity"] = familiarity(float(distances[0]), quantiles)
        return prediction

    def calibrate(self, outcomes: Sequence[Outcome[str]]) -> ClassifyState:
        label_ids = self.state.label_ids()
        if not (known := [outcome for outcome in outcomes if outcome.example.gold in label_ids]):
            return self.state
        logits = np.stack([outcome.logits[0] for outcome in known])
        targets = [label_ids[str(outcome.example.gold)] for outcome in known]
        return self.state.changed(temperature=fit_temperature(logits, targets))

    def activate(self, logits: Floats) -> Floats:
        return np.exp(log_softmax(logits))

    def probability(self, prediction: Prediction, row: Features, logits: Floats) -> float:
        probabilities = self.activate(logits / self.state.temperature)
        return float(probabilities[self.labels.index(prediction["label"])])

    def pseudo_label(self, outcome: Outcome[str], temperature: float) -> Floats:
        return self.activate(outcome.logits[0] / temperature).astype(np.float32)

    def empty_prediction(self) -> Prediction:
        unfamiliar = {"familiarity": 0.0} if self.state.distance_quantiles else {}
        return {"label": None, "score": 0.0, "scores": {}, **unfamiliar}

    def discounted(self, prediction: Prediction, trust: float) -> Prediction:
        """Spread the rest evenly over the labels, so that the scores still add up to 1."""
        rest = (1 - trust) / len(self.labels)
        scores = {label: trust * score + rest for label, score in prediction["scores"].items()}
        return prediction | {"score": scores[prediction["label"]], "scores": scores}

    def as_gold(self, prediction: Prediction) -> str:
        return str(prediction["label"])

    def uncertainty(self, prediction: Prediction) -> float:
        first, second = [*prediction["scores"].values(), 0.0][:2]
        return float(1 - first + second)

    def labels_in(self, prediction: Prediction) -> list[str]:
        return [prediction["label"]]
