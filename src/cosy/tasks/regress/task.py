"""A number for one text or a pair."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from cosy.arrays import Floats
from cosy.tasks.base import Outcome, Prediction, Task
from cosy.tasks.examples import Example
from cosy.tasks.regress.reading import RegressReading
from cosy.tasks.regress.scores import pearson, spearman, spearman_by_row
from cosy.text.features import Features, Featurizer

if TYPE_CHECKING:
    from cosy.nn.pooling import Pooling
    from cosy.tasks.regress.head import NumberHead


class Scale(BaseModel):
    """Of the training rows' numbers."""

    mean: FiniteFloat
    deviation: Annotated[FiniteFloat, Field(gt=0)]
    lowest: FiniteFloat
    highest: FiniteFloat


class Regress(RegressReading, Task[float]):
    hub_tag = "text-classification"
    metrics = ("spearman", "pearson", "mae")
    main_metric = "spearman"
    error_metrics = ("mae",)
    answer_keys = ("value",)
    may_read_apart = True

    scale: Scale

    def learn_outputs(self, examples: Sequence[Example[float]]) -> None:
        values = _golds(examples)
        if hasattr(self, "scale"):  # that of the model that is being adapted
            self.scale.lowest = min(self.scale.lowest, float(values.min()))
            self.scale.highest = max(self.scale.highest, float(values.max()))
            return
        super().learn_outputs(examples)
        self.scale = Scale(
            mean=values.mean(), deviation=values.std(), lowest=values.min(), highest=values.max()
        )

    def state(self) -> dict[str, Any]:
        return {"needs_pair": self.needs_pair, **self.scale.model_dump()}

    def restore(self, labels: Sequence[str], state: dict[str, Any]) -> None:
        self.needs_pair, self.scale = bool(state["needs_pair"]), Scale.model_validate(state)

    def make_head(self, pooling: "Pooling") -> "NumberHead":
        from cosy.tasks.regress.head import NumberHead

        return NumberHead(pooling=pooling, settings=self.settings)

    def guess(self, examples: Sequence[Example[float]]) -> Prediction:
        return {"value": self.scale.mean}

    def featurize(
        self, examples: Sequence[Example[float]], featurizer: Featurizer, *, training: bool
    ) -> list[Features]:
        featurizer = replace(featurizer, frames_apart=bool(self.settings.model.pairs_apart))
        rows = []
        for row in super().featurize(examples, featurizer, training=training):
            target = (row.target - self.scale.mean) / self.scale.deviation if training else None
            choices = ~featurizer.tokenizer.is_special(row.frame.ids)
            rows.append(replace(row, target=target, choices=choices))
        return rows

    def pseudo_label(self, outcome: Outcome[float], temperature: float) -> float:
        return float(outcome.logits[0][0])

    def decode(
        self,
        example: Example[float],
        features: Sequence[Features],
        logits: Sequence[Floats],
        top_k: int | None,
    ) -> Prediction:
        value = self.scale.mean + self.scale.deviation * float(logits[0][0])
        return {"value": min(self.scale.highest, max(self.scale.lowest, value))}

    def no_prediction(self) -> Prediction:
        return {"value": None}

    def as_gold(self, prediction: Prediction) -> float:
        return float(f"{prediction['value']:.4g}")

    def are_right(
        self, examples: Sequence[Example[float]], predictions: Sequence[Prediction]
    ) -> list[bool]:
        """Within a tenth of the way from the lowest number to the highest."""
        return list((np.abs(_golds(examples) - _values(predictions)) <= self._range / 10).tolist())

    def agree(self, one: Prediction, other: Prediction) -> bool:
        return bool(abs(one["value"] - other["value"]) <= 0.05 * self._range)

    def headline(self, prediction: Prediction) -> str:
        return f"{prediction['value']:.4g}"

    @property
    def _range(self) -> float:
        return self.scale.highest - self.scale.lowest

    def outputs(self, logits: Floats) -> Floats:
        """As a share of the way from the lowest number to the highest."""
        return (self.scale.mean + self.scale.deviation * logits - self.scale.lowest) / self._range

    def probability(self, prediction: Prediction, row: Features, logits: Floats) -> float:
        return float(self.outputs(logits)[0])

    def score(
        self, examples: Sequence[Example[float]], predictions: Sequence[Prediction]
    ) -> dict[str, float]:
        golds, values = _golds(examples), _values(predictions)
        return {
            "spearman": 100 * spearman(golds, values),
            "pearson": 100 * pearson(golds, values),
            "mae": float(np.abs(golds - values).mean()),
        }

    def counts_by_row(
        self, examples: Sequence[Example[float]], predictions: Sequence[Prediction]
    ) -> Floats:
        return 100 * spearman_by_row(_golds(examples), _values(predictions))[:, None]


def _golds(examples: Sequence[Example[float]]) -> Floats:
    return np.array([example.gold for example in examples], float)


def _values(predictions: Sequence[Prediction]) -> Floats:
    return np.array([prediction["value"] for prediction in predictions], float)
