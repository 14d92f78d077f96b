"""Validate a run with several targets by the mean of their scores."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from cosy.runtime.report import Report, build_report
from cosy.training.linear_start import FOLDS
from cosy.training.run import Run
from cosy.training.validation import Validation


class JointValidation:
    def __init__(self, run: Run, validations: Sequence[Validation | None]) -> None:
        """Take each target's validation, or None for a target that has no held-out rows."""
        self._run = run
        self._parts = {k: v for k, v in zip(run.task.targets, validations, strict=True) if v}
        self._scores_by_mean: dict[float, list[float]] = {}
        self.rows_name = next(iter(self._parts.values())).rows_name
        self.noise = fmean(part.noise for part in self._parts.values())

    def __call__(self) -> float:
        scores = [validation() for validation in self._parts.values()]
        self._scores_by_mean[fmean(scores)] = scores
        return fmean(scores)

    def report(self, score: float) -> Report:
        """Calibrate every target, and return their joint report."""
        run, parts = self._run, self._parts.values()
        scores = self._scores_by_mean.get(score) or [validation() for validation in parts]
        for validation, own in zip(parts, scores, strict=True):
            validation.report(own)
        run.collect_targets()
        source = run.model.train_language
        if dev := run.splits.dev:
            predicted = run.model.predict_examples(dev)
            return build_report(run.task, dev, predicted, source, by_rows=run.splits.holds_out)
        unread = {column: iter(part.predictions) for column, part in self._parts.items()}
        examples, predictions = [], list[dict[str, Any]]()
        for example in run.splits.train:
            if golds := {k: gold for k, gold in (example.gold or {}).items() if k in unread}:
                examples.append(replace(example, gold=golds))
                predictions.append({column: next(unread[column]) for column in golds})
        report = build_report(run.task, examples, predictions, source, by_rows=True)
        return report | {"folds": FOLDS}
