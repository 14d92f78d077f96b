"""Decode a student's logits for many rows at once, and say what it should learn for each task."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from cosy.arrays import Floats, softmax
from cosy.tasks.classify.calibration import fit_temperature
from cosy.tasks.classify.decoder import ClassifyDecoder
from cosy.tasks.decoder import Decoder
from cosy.tasks.examples import Outcome, Prediction
from cosy.tasks.multilabel.decoder import MultilabelDecoder, multi_hot
from cosy.tasks.multilabel.thresholds import fit_thresholds
from cosy.tasks.regress.task import RegressDecoder
from cosy.tasks.state import TaskState

Columns = dict[str, Sequence[Any]]  # each key of a prediction, with its value in every row

# Ridge regression weighs every logit alike. This many deviations go to the likeliest labels.
_EMPHASIS = 2.5
_TEMPERATURES = np.geomspace(0.02, 20, 141)
_CERTAIN_LOGIT = 6.0
_DECIMALS = 7
_MAX_DRAWS, _DRAWN_ROWS = 16, 16_000


def _listed(probabilities: Floats) -> list[Any]:
    """Drop the digits that single precision does not have, which are slow to write."""
    return list(probabilities.astype(np.float64).round(_DECIMALS).tolist())


class StaticDecoder(Decoder[Any]):
    """Every array here is `[rows, outputs]`, or `[rows]`. Each task also gets a familiarity."""

    @abstractmethod
    def columns(self, logits: Floats, top_k: int | None, *, with_scores: bool) -> Columns: ...

    @abstractmethod
    def targets(self, logits: Floats, golds: Sequence[Any]) -> Floats:
        """Return what to learn from the logits of the teacher, whose state this decoder has."""

    def adjusted(self, logits: Floats, trust: Floats) -> Floats:
        """Turn the table's values into logits, which say nothing where the trust is 0."""
        return logits

    def calibrated(self, logits: Floats, teacher_logits: Floats) -> TaskState:
        """Return the student's state, from both models' logits for rows that it has not seen."""
        return self.state

    def certainty(self, logits: Floats, familiarity: Floats) -> Floats:
        """Return a value from 0 to 1 that is lowest for the rows that need a larger model."""
        return familiarity

    def probabilities(self, logits: Floats) -> Floats:
        raise NotImplementedError

    def decode(self, outcome: Outcome[Any], top_k: int | None = None) -> Prediction:
        columns = self.columns(outcome.logits[0][None], top_k, with_scores=True)
        familiarity = float(outcome.outputs["familiarity"][0])
        return {key: column[0] for key, column in columns.items()} | {"familiarity": familiarity}

    def empty_prediction(self) -> Prediction:
        return super().empty_prediction() | {"familiarity": 0.0}

    def abstain(self, prediction: Prediction) -> Prediction:
        empty = self.empty_prediction()
        return prediction | {key: empty[key] for key in self.answer_keys}

    def _ranked(self, probabilities: Floats, top_k: int | None) -> list[dict[str, float]]:
        order = np.argsort(-probabilities, axis=1, kind="stable")[:, :top_k]
        names = np.array(self.labels, object)[order].tolist()
        return list(
            map(dict, map(zip, names, _listed(np.take_along_axis(probabilities, order, 1))))
        )


class StaticClassifyDecoder(StaticDecoder, ClassifyDecoder):
    def probabilities(self, logits: Floats) -> Floats:
        """Compute the softmax in place and in single precision, since it is much of the cost."""
        values: Floats = logits - logits.max(axis=1, keepdims=True)
        values /= self.state.temperature
        np.exp(values, out=values)
        values /= values.sum(axis=1, keepdims=True, dtype=np.float64).astype(values.dtype)
        return values

    def columns(self, logits: Floats, top_k: int | None, *, with_scores: bool) -> Columns:
        probabilities = self.probabilities(logits)
        columns: Columns = {
            "label": np.array(self.labels, object)[probabilities.argmax(axis=1)].tolist(),
            "score": _listed(probabilities.max(axis=1)),
        }
        return columns | ({"scores": self._ranked(probabilities, top_k)} if with_scores else {})

    def targets(self, logits: Floats, golds: Sequence[Any]) -> Floats:
        ids, logits = self.state.label_ids(), logits / self.state.temperature
        logits -= logits.mean(axis=1, keepdims=True)
        probabilities = softmax(logits)
        for row, gold in enumerate(golds):
            if gold is not None:
                logits[row, ids[gold]] = logits[row].max()
                probabilities[row] = np.arange(len(ids)) == ids[gold]
        return np.asarray(logits / (logits.std() + 1e-9) + _EMPHASIS * probabilities, np.float32)

    def adjusted(self, logits: Floats, trust: Floats) -> Floats:
        """Also take the root of each row's scale, which a linear model exaggerates."""
        factors: Floats = trust / np.sqrt(np.maximum(logits.max(axis=1), 0.1))
        return logits * factors[:, None]

    def calibrated(self, logits: Floats, teacher_logits: Floats) -> TaskState:
        """Be no more confident than the agreement with the teacher allows, nor than the teacher."""
        ceiling = softmax(teacher_logits / self.state.temperature).max(axis=1).mean()
        agreeing = fit_temperature(logits, teacher_logits.argmax(axis=1).tolist())
        modest = (t for t in _TEMPERATURES if softmax(logits / t).max(axis=1).mean() <= ceiling)
        temperature = max(agreeing, float(next(modest, _TEMPERATURES[-1])))
        return self.state.uncalibrated().changed(temperature=temperature)

    def certainty(self, logits: Floats, familiarity: Floats) -> Floats:
        return np.asarray(self.probabilities(logits).max(axis=1))


class StaticMultilabelDecoder(StaticDecoder, MultilabelDecoder):
    def probabilities(self, logits: Floats) -> Floats:
        return self._probabilities(logits)

    def columns(self, logits: Floats, top_k: int | None, *, with_scores: bool) -> Columns:
        probabilities = self.probabilities(logits)
        rows, indices = np.nonzero(probabilities >= self.state.thresholds)
        order = np.argsort(-probabilities[rows, indices], kind="stable")
        labels: list[list[str]] = [[] for _ in logits]
        for row, index in zip(rows[order].tolist(), indices[order].tolist(), strict=True):
            labels[row].append(self.labels[index])
        if not with_scores:
            return {"labels": labels}
        scores = self._ranked(probabilities, None)
        if top_k:
            scores = [
                {
                    name: ranked[name]
                    for rank, name in enumerate(ranked)
                    if rank < top_k or name in own
                }
                for ranked, own in zip(scores, labels, strict=True)
            ]
        return {"labels": labels, "scores": scores}

    def targets(self, logits: Floats, golds: Sequence[Any]) -> Floats:
        slopes, shifts = np.array(self.state.calibration).T
        logits = np.clip(slopes * logits + shifts, -_CERTAIN_LOGIT, _CERTAIN_LOGIT)
        for row, gold in enumerate(golds):
            if gold is not None:
                signs = 2 * multi_hot(gold, self.labels) - 1
                logits[row] = signs * np.maximum(signs * logits[row], 1)
        return np.asarray(logits, np.float32)

    def adjusted(self, logits: Floats, trust: Floats) -> Floats:
        return np.asarray(logits - (1 - trust[:, None]) * np.maximum(logits + _CERTAIN_LOGIT, 0))

    def calibrated(self, logits: Floats, teacher_logits: Floats) -> TaskState:
        """Fit the scores to the teacher's, and give each label as often as the teacher does."""
        chances = self.probabilities(teacher_logits)
        shares = (chances >= self.state.thresholds).mean(axis=0)
        # Platt scaling takes true or false answers, so they are drawn with the teacher's chances.
        draws = int(np.clip(_DRAWN_ROWS // len(logits), 1, _MAX_DRAWS))
        chances = np.tile(chances, (draws, 1))
        are_true = np.random.default_rng(0).random(chances.shape) < chances
        calibration = [platt for platt, _ in fit_thresholds(np.tile(logits, (draws, 1)), are_true)]
        thresholds = [
            float(np.quantile(platt(column), 1 - share)) if 0 < share < 1 else usual
            for platt, column, share, usual in zip(
                calibration, logits.T, shares, self.state.thresholds, strict=True
            )
        ]
        return self.state.changed(calibration=tuple(calibration), thresholds=tuple(thresholds))

    def certainty(self, logits: Floats, familiarity: Floats) -> Floats:
        """Return how far the closest decision is from its threshold, in odds."""
        probabilities, thresholds = self.probabilities(logits), np.array(self.state.thresholds)
        ours, needed = probabilities * (1 - thresholds), thresholds * (1 - probabilities)
        return np.asarray((np.abs(ours - needed) / (ours + needed)).min(axis=1))


class StaticRegressDecoder(StaticDecoder, RegressDecoder):
    def columns(self, logits: Floats, top_k: int | None, *, with_scores: bool) -> Columns:
        values = self.state.mean + self.state.deviation * logits[:, 0].astype(np.float64)
        return {"value": values.clip(self.state.lowest, self.state.highest).tolist()}

    def targets(self, logits: Floats, golds: Sequence[Any]) -> Floats:
        values = [
            value if gold is None else (gold - self.state.mean) / self.state.deviation
            for value, gold in zip(logits[:, 0].tolist(), golds, strict=True)
        ]
        return np.array(values, np.float32)[:, None]
