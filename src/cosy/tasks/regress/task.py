"""Define `regress`, which gives a number to a text or a pair of texts, and its decoder."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from cosy.arrays import Floats
from cosy.config.defaults import TaskDefaults
from cosy.tasks.decoder import Decoder
from cosy.tasks.examples import Example, Outcome, Prediction
from cosy.tasks.regress.metrics import RegressMetrics
from cosy.tasks.regress.schema import RegressSchema, RegressState
from cosy.tasks.task import Task
from cosy.text.features import Features, Featurizer

if TYPE_CHECKING:
    from cosy.nn.pooling import Pooling
    from cosy.tasks.regress.head import RegressionHead


class RegressDecoder(Decoder[float]):
    state: RegressState
    answer_keys = ("value",)
    answer_unit = None

    def decode(self, outcome: Outcome[float], top_k: int | None = None) -> Prediction:
        value = self.state.mean + self.state.deviation * float(outcome.logits[0][0])
        return {"value": min(self.state.highest, max(self.state.lowest, value))}

    def activate(self, logits: Floats) -> Floats:
        """Scale the value so that the training scores range from 0 to 1."""
        state = self.state
        return (state.mean + state.deviation * logits - state.lowest) / state.range

    def probability(self, prediction: Prediction, row: Features, logits: Floats) -> float:
        return float(self.activate(logits)[0])

    def pseudo_label(self, outcome: Outcome[float], temperature: float) -> float:
        return float(outcome.logits[0][0])

    def empty_prediction(self) -> Prediction:
        return {"value": None}

    def agree(self, first: Prediction, second: Prediction) -> bool:
        return bool(abs(first["value"] - second["value"]) <= 0.05 * self.state.range)

    def as_gold(self, prediction: Prediction) -> float:
        return float(self.headline(prediction))

    def headline(self, prediction: Prediction) -> str:
        return f"{prediction['value']:.4g}"


class Regress(Task[float]):
    state: RegressState
    schema_type, decoder_type, metrics_type = RegressSchema, RegressDecoder, RegressMetrics
    initial_state = RegressState(needs_pair=False, mean=0, deviation=1, lowest=0, highest=0)
    unused_settings = ("class_weights", "label_names", "label_smoothing", "calibrate")
    defaults = TaskDefaults(predicts="number")
    hub_tag = "text-classification"

    def make_head(self, pooling: "Pooling") -> "RegressionHead":
        from cosy.tasks.regress.head import RegressionHead

        return RegressionHead(pooling=pooling, settings=self.settings)

    def featurize(
        self, examples: Sequence[Example[float]], featurizer: Featurizer, *, training: bool
    ) -> list[Features]:
        featurizer = replace(featurizer, is_bi_encoder=bool(self.settings.model.pairs_apart))
        rows = []
        for row in super().featurize(examples, featurizer, training=training):
            target = (row.target - self.state.mean) / self.state.deviation if training else None
            choices = ~featurizer.tokenizer.is_special(row.frame.ids)
            rows.append(replace(row, target=target, choices=choices))
        return rows
