"""Define `classify`, which gives one label to a text or a pair of texts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from cosy.config.defaults import TaskDefaults
from cosy.errors import CosyError, listed
from cosy.tasks.classify.decoder import ClassifyDecoder
from cosy.tasks.classify.metrics import ClassifyMetrics
from cosy.tasks.classify.pseudo_labels import most_confident
from cosy.tasks.classify.schema import ClassifySchema, ClassifyState
from cosy.tasks.examples import Example, Outcome
from cosy.tasks.task import Task
from cosy.text.features import Features, Featurizer

if TYPE_CHECKING:
    from cosy.nn.pooling import Pooling
    from cosy.tasks.classify.head import LabelHead


class Classify(Task[str]):
    state: ClassifyState
    schema_type, decoder_type, metrics_type = ClassifySchema, ClassifyDecoder, ClassifyMetrics
    initial_state = ClassifyState(needs_pair=False)
    unused_settings: ClassVar[tuple[str, ...]] = ("pairs_apart",)
    defaults = TaskDefaults(predicts="labels")
    hub_tag = "text-classification"
    has_classes = gains_from_self_training = True

    def make_head(self, pooling: "Pooling") -> "LabelHead":
        from cosy.tasks.classify.head import LabelHead

        head = LabelHead(pooling=pooling, labels=len(self.labels), settings=self.settings)
        if self.state.distance_quantiles:
            head.add_distance()
        return head

    def featurize(
        self, examples: Sequence[Example[str]], featurizer: Featurizer, *, training: bool
    ) -> list[Features]:
        rows = super().featurize(examples, featurizer, training=training)
        if not (training and rows):
            return rows
        ids = self.state.label_ids()
        weights = self._class_weights(Counter(str(example.gold) for example in examples))
        return [replace(row, target=ids[row.target], weight=weights[row.target]) for row in rows]

    def _class_weights(self, counts: Counter[str]) -> dict[str, float]:
        """Scale the weights to a mean of 1 over the rows, which preserves the learning rate."""
        weights = self.settings.loss.class_weights or {}
        if isinstance(weights, str):
            weights = {label: 1 / count for label, count in counts.items()}
        if unknown := weights.keys() - set(self.labels):
            raise CosyError(
                f"class_weights names {listed(sorted(unknown))}, "
                f"but the labels are {listed(self.labels)}."
            )
        mean = sum(weights.get(label, 1) * n for label, n in counts.items()) / counts.total()
        return {label: weights.get(label, 1) / mean for label in counts}

    def confident(self, labelled: Sequence[Outcome[str]], langs: Sequence[str]) -> list[Features]:
        probabilities = [self.decoder.activate(outcome.logits[0]) for outcome in labelled]
        return [row for i in most_confident(probabilities, langs) for row in labelled[i].features]
