"""Summarise a model in HTML, for a notebook to show."""

from collections.abc import Iterator

from cosy.errors import listed
from cosy.io.write.local_paths import public_name
from cosy.io.write.pages import render
from cosy.runtime.predictor import Predictor
from cosy.runtime.report import language_table, scores_title


def summary_html(model: Predictor) -> str:
    settings, rows = model.task.settings.model, model.training.get("rows")
    targets = model.task.targets
    encoders = filter(None, [settings.encoder, settings.second_encoder])
    facts = {
        "Task": ", ".join(f"{name}={task.name}" for name, task in targets.items()) or settings.task,
        "Method": settings.method,
        "Encoder": " + ".join(map(public_name, encoders)),
        "Training rows": f"{rows:,}" if rows else "",
        "Labels": "" if targets else listed(model.labels),
        **{f"Labels of {name}": listed(task.labels) for name, task in targets.items()},
    }
    return render(__package__, "summary.html", facts=facts, tables=dict(_score_tables(model)))


def _score_tables(model: Predictor) -> Iterator[tuple[str, list[list[str]]]]:
    for split, report in model.scores.items():
        for target, part in report.get("targets", {"": report}).items():
            title = scores_title(split, report)
            yield f"{title}: {target}" if target else title, language_table(part)
