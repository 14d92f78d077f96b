"""The model card, in Markdown."""

import re
from collections.abc import Iterable

from cosy.model.model import Model
from cosy.model.report import language_table

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$@:]")


def model_card(model: Model) -> str:
    settings = model.task.settings
    facts = {
        "Task": settings.task,
        "Method": settings.method,
        "Encoder": settings.encoder,
        "Parser": model.parsing.parser.identity if model.parsing else "none",
        "Training language": model.train_language,
        "Labels": ", ".join(model.labels),
    }
    lines = ["# A cosy model", ""]
    lines += [f"- {name}: {_as_text(value)}" for name, value in facts.items() if value]
    lines += ["", "Use it with `cosy predict FOLDER FILE`, or `cosy.load(FOLDER).predict(rows)`."]
    lines += ["Its settings and training record are in `cosy.json`."]
    for split, report in model.scores.items():
        header, *rows = language_table(report)
        lines += [
            "",
            f"## Scores on the {split} data",
            "",
            _row(header),
            "| --- " * len(header) + "|",
        ]
        lines += map(_row, rows)
        lines += ["", f"Scorer: {report['scorer']}."] if "scorer" in report else []
    return "\n".join(lines) + "\n"


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(map(_as_text, cells)) + " |"


def _as_text(value: str) -> str:
    """Labels and language names are the user's, and must not turn into markup."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(value.split()))
