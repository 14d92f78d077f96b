"""Find the score that each language's answers need to reach a precision."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from cosy.arrays import Bools, Floats
from cosy.errors import CosyError
from cosy.runtime.evaluation.rows import by_language
from cosy.runtime.report import Report
from cosy.tasks.intervals import wilson_interval
from cosy.tasks.metrics import Scored
from cosy.tasks.min_scores import NO_ANSWERS, MinScores
from cosy.tasks.platt import Platt
from cosy.tasks.task import Task

FOUND, TOO_FEW, UNREACHABLE = "found", "too few rows", "out of reach"
TOLERANCE = 0.02

_STEPS = 10_000  # so that `--min-score` can be given exactly the printed threshold
_MIN_ANSWERS = 30
_POOLING_L2 = 10.0  # chosen on halves of MASSIVE's dev rows


class Answers(NamedTuple):
    """Holds what a threshold keeps or withholds one by one: rows, labels or spans."""

    scores: Floats
    are_right: Bools

    @classmethod
    def of(cls, task: Task[Any], rows: Scored[Any]) -> Self:
        scores = [score for _, own in rows for score in task.decoder.answer_scores(own)]
        return cls(np.array(scores, float), np.array(task.metrics.are_answers_right(rows), bool))

    @property
    def logits(self) -> Floats:
        scores = self.scores.clip(1e-6, 1 - 1e-6)
        return np.asarray(np.log(scores / (1 - scores)))

    def at(self, threshold: float) -> Report:
        """Return what `--min-score` gives at this threshold."""
        kept = self.are_right[self.scores >= threshold]
        return {
            "threshold": threshold,
            "kept": len(kept),
            "right": int(kept.sum()),
            "coverage": 100 * len(kept) / max(1, len(self.scores)),
            "precision": 100 * float(kept.mean()) if len(kept) else None,
        }


def check_precision_target(task: Task[Any], target: float) -> None:
    if not 0 < target < 1:
        raise CosyError(f"--precision-target is {target}, but must be between 0 and 1, as 0.95.")
    if not any(part.decoder.answer_unit for part in task.parts.values()):
        raise CosyError("A regress model gives no scores. Leave out --precision-target.")


def answers_needed(target: float) -> int:
    """Return the fewest answers that, if all are right, show the target with 95% confidence."""
    return max(_MIN_ANSWERS, math.ceil(math.log(0.05) / math.log(target)))


def find_thresholds(task: Task[Any], rows: Scored[Any], target: float) -> Report:
    """Return each language's threshold, and one for other languages that is no lower than any."""
    pooled = Answers.of(task, rows)
    prior = Platt().fitted(pooled.logits, pooled.are_right)
    languages = {}
    for lang, own in by_language(rows).items():
        answers = Answers.of(task, own)
        platt = prior.fitted(answers.logits, answers.are_right, _POOLING_L2)
        languages[lang] = _threshold(answers, platt, target)
    entries = [_threshold(pooled, prior, target), *languages.values()]
    reached = [entry["threshold"] for entry in entries if entry["status"] == FOUND]
    return {
        "target": target,
        "unit": task.decoder.answer_unit,
        "needed": answers_needed(target),
        "languages": languages,
        "other": max(reached, default=None),
    }


def _threshold(answers: Answers, platt: Platt, target: float) -> Report:
    """Choose by a fitted curve. The lowest score that happens to pass would fail on new rows."""
    order, needed = np.argsort(-answers.scores, kind="stable"), answers_needed(target)
    scores, right = answers.scores[order], answers.are_right[order].cumsum()
    expected = platt(answers.logits[order]).cumsum()
    levels = np.unique(np.floor(scores * _STEPS).clip(max=_STEPS - 1)) / _STEPS
    kept = np.searchsorted(-scores, -levels, side="right")
    levels, kept = levels[kept >= needed], kept[kept >= needed]
    hits = right[kept - 1]
    is_expected = (expected[kept - 1] >= target * kept) & (hits >= (target - TOLERANCE) * kept)
    # Where the curve fits badly, the counts alone may still show that the target is reached.
    lows = np.array([wilson_interval(*pair)[0] for pair in zip(hits, kept, strict=True)])
    passes = is_expected | (lows >= target)
    if passes.any():
        entry = answers.at(float(levels[passes][0]))
        low, high = wilson_interval(entry["right"], entry["kept"])
        bounds = {"low": 100 * low, "high": 100 * high}
        return {"n": len(scores), "status": FOUND, **entry, **bounds}
    # Only a language whose most confident answers clearly fall short is out of reach.
    best = min(needed, len(scores) // 2)
    is_clear = best >= _MIN_ANSWERS and wilson_interval(int(right[best - 1]), best)[1] < target
    return {"n": len(scores), "status": UNREACHABLE if is_clear else TOO_FEW, "threshold": None}


def min_scores_of(found: Report, unknown: Sequence[str], column: str | None) -> MinScores:
    """Withhold the answers of a language that is out of reach. One with too few counts as other."""
    if found["other"] is None:
        subject = f" for {column!r}" if column else ""
        raise CosyError(
            f"No threshold{subject} keeps {found['needed']:,} {found['unit']} at a precision of "
            f"{found['target']}, so none was saved. Label more rows, or lower --precision-target."
        )
    languages = {
        lang: entry["threshold"] if entry["status"] == FOUND else NO_ANSWERS
        for lang, entry in found["languages"].items()
        if entry["status"] != TOO_FEW
    }
    return MinScores(
        precision_target=found["target"],
        languages=languages,
        other=found["other"],
        unknown=tuple(lang for lang in unknown if lang in languages),
    )
