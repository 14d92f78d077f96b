"""Let a label and the spans of the same text correct each other, as an intent and its slots do."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, NonNegativeInt

from cosy.arrays import Floats, softmax
from cosy.tasks.examples import Outcome
from cosy.tasks.tag.tags import BEGINNINGS, INSIDES, class_probabilities

_PRIOR_ROWS = 2.0  # that each label is assumed to have, with the overall rates of spans
_SPAN_WEIGHT = 0.5  # a wrong label must not wipe out the right spans


class Cooccurrence(BaseModel):
    """This counts each label's training rows, and those that have a span of each type."""

    label_column: str
    span_column: str
    rows: dict[str, NonNegativeInt] = {}
    rows_with_span: dict[str, dict[str, NonNegativeInt]] = {}

    def updated(self, golds: Iterable[dict[str, Any]]) -> Self:
        rows, with_span = Counter(self.rows), defaultdict[str, Counter[str]](Counter)
        for label, counts in self.rows_with_span.items():
            with_span[label].update(counts)
        for gold in golds:
            if self.label_column in gold and self.span_column in gold:
                rows[label := gold[self.label_column]] += 1
                with_span[label].update(sorted({span.label for span in gold[self.span_column]}))
        counted = {label: dict(counts) for label, counts in with_span.items()}
        return self.model_copy(update={"rows": dict(rows), "rows_with_span": counted})

    def lift(self, labels: Sequence[str], types: Sequence[str]) -> Floats:
        """Return `[labels, types]` P(type | label) / P(type), which is 1 without evidence."""
        rows = np.array([self.rows.get(label, 0) for label in labels])[:, None]
        by_label = (self.rows_with_span.get(label, {}) for label in labels)
        counts = np.array([[found.get(name, 0) for name in types] for found in by_label])
        overall = (counts.sum(axis=0) + 1e-9) / max(1, rows.sum())
        lift = (counts / overall + _PRIOR_ROWS) / (rows + _PRIOR_ROWS)
        return np.where(counts.any(axis=0), lift, 1.0)


@dataclass(frozen=True)
class Rescorer:
    lift: Floats
    temperature: float  # of the classifier

    def rescored(
        self, label: Outcome[Any], spans: Outcome[Any]
    ) -> tuple[Outcome[Any], Outcome[Any]]:
        """Penalise the labels that the spans contradict, and then the reverse."""
        by_window = zip(spans.features, spans.logits, strict=True)
        tokens = np.concatenate([logits[row.last_text_slice] for row, logits in by_window])
        present = class_probabilities(softmax(tokens))[:, 1:].max(axis=0, initial=0)
        unlikely = np.minimum(1, self.lift)
        penalties = np.log(present * unlikely + 1 - present).sum(axis=1)
        label_logits = label.logits[0] + self.temperature * penalties
        bias = np.zeros(tokens.shape[1], np.float32)
        expected = softmax(label_logits / self.temperature) @ unlikely
        bias[BEGINNINGS] = bias[INSIDES] = _SPAN_WEIGHT * np.log(expected)
        return (
            label._replace(outputs={**label.outputs, "logits": [label_logits]}),
            spans._replace(outputs={"logits": [logits + bias for logits in spans.logits]}),
        )
