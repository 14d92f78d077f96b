"""Count requests and predictions for Prometheus. No series is named by anything a client sends."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import prometheus_client as prom

from cosy.runtime.predictor import Predictor
from cosy.runtime.static_predictions import ANSWERED_BY, FALLBACK
from cosy.tasks.classify.familiarity import UNFAMILIAR_BELOW
from cosy.tasks.examples import Prediction
from cosy.tasks.regress.schema import RegressState
from cosy.tasks.task import Task

MAX_LABEL_SERIES = 200  # for each target
OTHER_LABELS = "__other__"

_SCORE_BUCKETS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


class ServerMetrics:
    """These last as long as the process."""

    def __init__(self) -> None:
        self.registry = prom.CollectorRegistry()
        shared: dict[str, Any] = {"registry": self.registry}
        prom.ProcessCollector(**shared)
        self.requests = prom.Counter("cosy_requests", "Requests to /predict.", ["status"], **shared)
        self.seconds = prom.Histogram("cosy_request_seconds", "Latency of /predict.", **shared)
        self.waiting = prom.Gauge("cosy_waiting_rows", "Rows waiting or running.", **shared)
        sizes = [2**power for power in range(11)]
        self.batches = prom.Histogram("cosy_batch_rows", "Rows per batch.", buckets=sizes, **shared)
        self.reloads = prom.Counter("cosy_reloads", "Reloads of the model.", ["result"], **shared)
        for result in ("ok", "failed"):  # An alert on an increase needs the series to start at 0.
            self.reloads.labels(result)


class PredictionMetrics:
    """These belong to one model, so that reloads never pile up series or mix two models."""

    def __init__(self, model: Predictor, name: str | None, checksum: str | None) -> None:
        self.registry = prom.CollectorRegistry()
        shared: dict[str, Any] = {"registry": self.registry}
        by_target: dict[str, Any] = shared | {"labelnames": ["target"]}
        # A folder's name need not be valid Unicode.
        name = (name or "").encode(errors="replace").decode()
        prom.Info("cosy_model", "The served model.", **shared).info(
            {"name": name, "checksum": checksum or "", "task": model.task.name}
        )
        self._rows = prom.Counter("cosy_rows", "Rows that got a prediction.", **shared)
        self._invalid = prom.Counter("cosy_invalid_rows", "Rows that got an error.", **shared)
        self._truncated = prom.Counter("cosy_truncated_rows", "Rows read only in part.", **shared)
        self._fallback = prom.Counter("cosy_fallback_rows", "Rows passed on.", **shared)
        self._labels = prom.Counter("cosy_labels", "Labels given.", ["target", "label"], **shared)
        self._empty = prom.Counter("cosy_empty_rows", "Rows with an empty answer.", **by_target)
        self._unfamiliar = prom.Counter(
            "cosy_unfamiliar_rows", f"Rows with familiarity below {UNFAMILIAR_BELOW}.", **by_target
        )
        self._scores = prom.Histogram("cosy_score", "Scores.", buckets=_SCORE_BUCKETS, **by_target)
        self._values = prom.Histogram(
            "cosy_value", "Predicted numbers.", buckets=_value_buckets(model.task), **by_target
        )
        self._parts = model.task.parts
        self._named: dict[str, set[str]] = {target or "": set() for target in self._parts}
        for target, task in self._parts.items():
            self._empty.labels(target or "")
            if task.decoder.has_familiarity:
                self._unfamiliar.labels(target or "")

    def count(self, predictions: Sequence[Prediction]) -> None:
        """Count predictions as the client gets them, after any thresholds."""
        valid = [row for row in predictions if not isinstance(row.get("error"), str)]
        self._rows.inc(len(valid))
        self._invalid.inc(len(predictions) - len(valid))
        self._truncated.inc(sum(row.get("truncated") is True for row in valid))
        self._fallback.inc(sum(row.get(ANSWERED_BY) == FALLBACK for row in valid))
        for target, task in self._parts.items():
            self._count(target or "", task, [row[target] if target else row for row in valid])

    def _count(self, target: str, task: Task[Any], predictions: list[Prediction]) -> None:
        decoder, named = task.decoder, self._named[target]
        empty = decoder.answer(decoder.empty_prediction())
        for prediction in predictions:
            for score in _scores(prediction):
                self._scores.labels(target).observe(score)
            if prediction.get("familiarity", 1) < UNFAMILIAR_BELOW:
                self._unfamiliar.labels(target).inc()
            if decoder.answer(prediction) == empty:
                self._empty.labels(target).inc()
                continue
            if "value" in prediction:
                self._values.labels(target).observe(prediction["value"])
            for label in decoder.labels_in(prediction):
                if len(named) < MAX_LABEL_SERIES:
                    named.add(label)
                self._labels.labels(target, label if label in named else OTHER_LABELS).inc()


def _scores(prediction: Prediction) -> list[float]:
    """Return the score of the answer, or of each of its labels or spans."""
    if "score" in prediction:
        return [prediction["score"]]
    if "labels" in prediction:
        return [prediction["scores"][label] for label in prediction["labels"]]
    return [span["score"] for span in prediction.get("spans", ())]


def _value_buckets(task: Task[Any]) -> list[float]:
    """Return the tenths of each numeric target's training range."""
    states = [part.state for part in task.parts.values() if isinstance(part.state, RegressState)]
    edges = {float(f"{x:.12g}") for s in states for x in np.linspace(s.lowest, s.highest, 11)}
    return sorted(edges) or [0.0]
