"""The model card, in Markdown."""

from cosy.markup import markdown_table, markdown_text
from cosy.model.model import Model
from cosy.model.report import language_table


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
    lines += [f"- {name}: {markdown_text(value)}" for name, value in facts.items() if value]
    lines += ["", "Use it with `cosy predict FOLDER FILE`, or `cosy.load(FOLDER).predict(rows)`."]
    lines += ["Its settings and training record are in `cosy.json`."]
    for split, report in model.scores.items():
        lines += ["", f"## Scores on the {split} data", "", markdown_table(language_table(report))]
        lines += ["", f"Scorer: {report['scorer']}."] if "scorer" in report else []
    return "\n".join(lines) + "\n"
