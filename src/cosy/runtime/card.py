"""The model card: Markdown, headed by the metadata that the Hub reads."""

import re

import yaml

from cosy.io.read.languages import UNDETERMINED, base_language
from cosy.io.write.markup import markdown_table, markdown_text
from cosy.runtime.predictor import Predictor
from cosy.runtime.report import language_table, pool_table, what_was_scored
from cosy.runtime.storage.manifest import Export
from cosy.runtime.storage.remote import HUB_NAME

_SETTINGS_SHOWN = ("epochs", "learning_rate", "batch_size", "max_length", "frozen_layers", "seed")


def model_card(model: Predictor, export: Export | None) -> str:
    settings = model.task.settings.model
    facts = {
        "Task": settings.task,
        "Method": settings.method,
        "Encoder": settings.encoder,
        "Parser": model.parsing.parser.identity if model.parsing else "none",
        "Training language": model.train_language,
        "Training rows": model.training.get("rows"),
        "Unlabelled rows": model.training.get("unlabelled", {}).get("rows"),
        "Distilled from": model.training.get("teacher", {}).get("name"),
        "Labels": ", ".join(model.labels),
        "Settings": ", ".join(f"{key}={model.trained_with.get(key)}" for key in _SETTINGS_SHOWN),
    }
    lines = ["---", yaml.safe_dump(_metadata(model, export)) + "---", "", "# A cosy model", ""]
    lines += [f"- {name}: {markdown_text(str(value))}" for name, value in facts.items() if value]
    lines += ["", "Use it with `cosy predict MODEL FILE`, or `cosy.load(MODEL).predict(rows)`."]
    lines += ["All its settings and its training record are in `cosy.json`."]
    if export:
        kind = "int8" if export.int8 else "fp32"
        lines += [f"This is an ONNX export in {kind}. Any scores below are the original's."]
    for split, report in model.scores.items():
        lines += ["", f"## {what_was_scored(split, report)}"]
        lines += ["", markdown_table(language_table(report))]
        lines += ["", f"Scorer: {report['scorer']}."] if "scorer" in report else []
    if record := model.training.get("unlabelled"):
        lines += ["", "## The unlabelled rows", "", markdown_table(pool_table(record)), ""]
        lines += ["Agreement is with the teacher. Where rows named no language, it was guessed."]
    return "\n".join(lines) + "\n"


def _metadata(model: Predictor, export: Export | None) -> dict[str, object]:
    """The Hub refuses a card with a language or a base model that it cannot make sense of."""
    settings = model.task.settings.model
    scored = [lang for report in model.scores.values() for lang in report["languages"]]
    scored += model.training.get("unlabelled", {}).get("languages", ())
    codes = {base_language(lang) for lang in (model.train_language, *scored)} - {UNDETERMINED}
    metadata: dict[str, object] = {
        "library_name": "cosy",
        "language": ["multilingual", *sorted(c for c in codes if re.fullmatch("[a-z]{2,3}", c))],
        "pipeline_tag": model.task.hub_tag,
        "tags": ["cosy", "cross-lingual", *["onnx"] * bool(export)],
    }
    if HUB_NAME.fullmatch(settings.encoder):
        metadata["base_model"] = settings.encoder
    return metadata
