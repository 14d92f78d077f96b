"""A student beside its teacher."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from cosy import progress
from cosy.io.write.local_paths import public_name
from cosy.runtime.predictor import Predictor
from cosy.runtime.torch_backend import TorchBackend
from cosy.tasks.examples import Example, Prediction
from cosy.training.run import Run


def plan_teacher_comparison(run: Run) -> None:
    def compare() -> None:
        if run.teacher and (unseen := run.splits.unseen):
            run.backend.state_cache = None  # it would flatter the student's speed
            run.model.training["teacher"] = _compare(
                run.teacher, run.model, unseen.examples, unseen.langs
            )

    run.after_fitting.append(compare)


def _compare(
    teacher: Predictor, student: Predictor, examples: Sequence[Example[Any]], langs: Sequence[str]
) -> dict[str, Any]:
    """Size, speed, and by language how often they agree."""
    (theirs, of_teacher), (ours, of_student) = (_run(own, examples) for own in (teacher, student))
    agreed = defaultdict(list)
    for lang, one, other in zip(langs, theirs, ours, strict=True):
        agreed[lang].append(student.task.decoder.agree(one, other))
    settings = teacher.task.settings.model
    return {
        "name": f"{settings.method} on {public_name(settings.encoder)}",
        "teacher": of_teacher,
        "student": of_student,
        "languages": {
            lang: {"rows": len(own), "agreement": round(100 * fmean(own), 1)}
            for lang, own in sorted(agreed.items())
        },
    }


def _run(
    model: Predictor, examples: Sequence[Example[Any]]
) -> tuple[list[Prediction], dict[str, float | None]]:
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
