"""Define `multilabel`, which gives any number of labels to a text or a pair, and its metrics."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from cosy.arrays import Floats
from cosy.config.defaults import TaskDefaults
from cosy.tasks.confusions import Confusion, label_confusions
from cosy.tasks.examples import Example, Prediction
from cosy.tasks.metrics import Metrics, Scored, f1_score, match_counts, scores_by_label
from cosy.tasks.multilabel.decoder import MultilabelDecoder, multi_hot
from cosy.tasks.multilabel.schema import Labels, MultilabelSchema, MultilabelState
from cosy.tasks.task import Task
from cosy.text.features import Features, Featurizer

if TYPE_CHECKING:
    from cosy.nn.pooling import Pooling
    from cosy.tasks.multilabel.head import MultilabelHead


class MultilabelMetrics(Metrics[Labels]):
    names = ("macro_f1", "micro_f1")
    main = "macro_f1"

    def score(self, rows: Scored[Labels]) -> dict[str, float]:
        pairs = _label_sets(rows)
        return {
            "macro_f1": fmean([row["f1"] for row in scores_by_label(pairs, str).values()] or [0]),
            "micro_f1": float(f1_score(np.sum([match_counts(*pair) for pair in pairs], axis=0))),
        }

    def are_right(self, rows: Scored[Labels]) -> list[bool]:
        return [gold == predicted for gold, predicted in _label_sets(rows)]

    def are_answers_right(self, rows: Scored[Labels]) -> list[bool]:
        return [name in (example.gold or ()) for example, own in rows for name in own["labels"]]

    def confusions(self, example: Example[Labels], prediction: Prediction) -> list[Confusion]:
        return label_confusions(set(example.gold or ()), set(prediction["labels"]))

    def counts(self, rows: Scored[Labels]) -> Floats:
        pairs = _label_sets(rows)
        labels = sorted(set(self.labels).union(*(gold | predicted for gold, predicted in pairs)))
        counts = [[match_counts(a & {name}, b & {name}) for name in labels] for a, b in pairs]
        return np.array(counts, float).reshape(len(pairs), -1)

    @staticmethod
    def score_of_counts(means: Floats) -> Floats:
        """Average over the labels that are gold or predicted at least once."""
        by_label = means.reshape(*means.shape[:-1], -1, 3)
        present = (by_label.sum(axis=-1) > 1e-12).sum(axis=-1)
        return np.asarray(f1_score(by_label).sum(axis=-1) / np.maximum(present, 1))

    def baselines(self, examples: Sequence[Example[Labels]]) -> list[list[Prediction]]:
        return [[{"labels": self.labels}] * len(examples)]

    def details(self, rows: Scored[Labels], per_label: bool) -> dict[str, Any]:
        return {"labels": scores_by_label(_label_sets(rows), str)} if per_label else {}


def _label_sets(rows: Scored[Labels]) -> list[tuple[set[str], set[str]]]:
    return [(set(example.gold or ()), set(prediction["labels"])) for example, prediction in rows]


class Multilabel(Task[Labels]):
    state: MultilabelState
    schema_type, decoder_type, metrics_type = MultilabelSchema, MultilabelDecoder, MultilabelMetrics
    initial_state = MultilabelState(needs_pair=False, calibration=(), thresholds=())
    defaults = TaskDefaults(predicts="labels")
    hub_tag = "text-classification"

    def make_head(self, pooling: "Pooling") -> "MultilabelHead":
        from cosy.tasks.multilabel.head import MultilabelHead

        shares = [self.state.label_shares.get(label, 0.5) for label in self.labels]
        return MultilabelHead(pooling=pooling, shares=shares, settings=self.settings)

    def featurize(
        self, examples: Sequence[Example[Labels]], featurizer: Featurizer, *, training: bool
    ) -> list[Features]:
        rows, labels = super().featurize(examples, featurizer, training=training), self.labels
        return [replace(r, target=multi_hot(r.target, labels)) for r in rows] if training else rows
