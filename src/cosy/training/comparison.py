"""Compare a distilled student with its teacher."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

from cosy import progress
from cosy.io.write.local_paths import public_name
from cosy.runtime.predictor import Predictor
from cosy.runtime.torch_backend import TorchBackend
from cosy.tasks.examples import Examples, Prediction
from cosy.training.pool import Pool
from cosy.training.pool_report import agreement_by_language
from cosy.training.run import Run


def plan_teacher_comparison(run: Run) -> None:
    if run.teacher and run.splits.unseen:
        run.after_fitting.append(partial(_compare, run, run.teacher, run.splits.unseen))
    if run.splits.answered_by:
        run.after_fitting.append(partial(_credit_answers, run))


def _credit_answers(run: Run) -> None:
    """Name the teacher, and mark scores on its answers, which are not scores on the truth."""
    run.model.training["answered_by"] = run.splits.answered_by
    if (run.splits.holds_out or run.splits.cross_validates) and "dev" in run.model.scores:
        run.model.scores["dev"]["against_teacher"] = True
        progress.note(
            "The dev scores measure agreement with the teacher. For accuracy, give --dev."
        )


def _compare(run: Run, teacher: Predictor, unseen: Pool) -> None:
    """Record both models' size and speed, and their agreement in each language."""
    run.backend.state_cache = None  # it would inflate the student's speed
    teacher_predictions, teacher_costs = _benchmark(teacher, unseen.examples)
    student_predictions, student_costs = _benchmark(run.model, unseen.examples)
    agreements = list(map(run.task.decoder.agree, teacher_predictions, student_predictions))
    settings = teacher.task.settings.model
    run.model.training["teacher"] = {
        "name": f"{settings.method} on {public_name(settings.encoder)}",
        "teacher": teacher_costs,
        "student": student_costs,
        "languages": agreement_by_language(unseen.langs, agreements),
    }


def _benchmark(model: Predictor, examples: Examples) -> tuple[list[Prediction], dict[str, Any]]:
    if model.syntax:
        model = replace(model, syntax=model.syntax.of(model.syntax.parser, cached=False))
    with progress.hidden():
        list(model.stream(examples[:1], 1, store=False))  # a parser loads at its first use
        started = time.perf_counter()
        predictions = list(model.stream(examples, 1, store=False))
    speed = round(len(examples) / (time.perf_counter() - started), 1)
    size = None
    if isinstance(model.backend, TorchBackend):
        size = round(sum(weight.nbytes for weight in model.backend.network.parameters()) / 1e6)
    return predictions, {"megabytes": size, "rows_per_second": speed}
