"""Write the model card: Markdown, headed by the metadata that the Hub reads."""

import re

import yaml

from cosy.config.encoders import KNOWN_ENCODERS
from cosy.io.read.languages import UNDETERMINED, base_language
from cosy.io.write.local_paths import HUB_NAME, public_name
from cosy.io.write.markup import markdown_table, markdown_text
from cosy.runtime.card_edits import LICENCES, marked
from cosy.runtime.predictor import Predictor
from cosy.runtime.report import language_table, pool_table, scores_title
from cosy.runtime.static_report import agreement_table, outlook
from cosy.runtime.storage.manifest import Export

_SETTINGS_SHOWN = ("epochs", "learning_rate", "batch_size", "max_length", "frozen_layers", "seed")


def model_card(model: Predictor, export: Export | None) -> str:
    settings, teacher = model.task.settings.model, model.training.get("teacher", {})
    facts = {
        "Task": settings.task,
        "Method": settings.method,
        "Encoder": public_name(settings.encoder),
        "Parser": model.syntax.parser.saved_identity if model.syntax else "none",
        "Second encoder": public_name(settings.second_encoder or ""),
        "Training languages": ", ".join(_training_languages(model)),
        "Training rows": model.training.get("rows"),
        "Unlabelled rows": model.training.get("unlabelled", {}).get("rows")
        or model.training.get("from_names", {}).get("unlabelled")
        or teacher.get("unlabelled"),
        "Distilled from": teacher.get("name") or model.training.get("answered_by"),
        "Labels": ", ".join(model.labels),
        **{
            f"Target {number}": f"{column}, for {task.name}. {', '.join(task.labels)}"
            for number, (column, task) in enumerate(model.task.targets.items(), start=1)
        },
    }
    if "from_names" in model.training:
        facts["Settings"] = "a linear head from the labels' names, on a frozen encoder"
    elif not model.is_static:
        facts["Settings"] = ", ".join(f"{k}={model.trained_with.get(k)}" for k in _SETTINGS_SHOWN)
    lines = ["# A cosy model", ""]
    lines += [f"- {name}: {markdown_text(str(value))}" for name, value in facts.items() if value]
    lines += ["", "Use it with `cosy predict MODEL FILE`, or `cosy.load(MODEL).predict(rows)`."]
    lines += ["All its settings and its training record are in `cosy.json`."]
    if export:
        kind = "int8" if export.int8 else "fp32"
        lines += [f"This is an ONNX export in {kind}. Any scores below are the original's."]
    for split, report in model.scores.items():
        lines += ["", f"## {scores_title(split, report)}"]
        lines += ["", markdown_table(language_table(report))]
        lines += ["", f"Scorer: {report['scorer']}."] if "scorer" in report else []
    if record := model.training.get("unlabelled"):
        lines += ["", "## The unlabelled rows", "", markdown_table(pool_table(record)), ""]
        lines += ["Agreement is with the teacher. Where rows named no language, it was guessed."]
    if model.is_static and teacher:
        lines += ["", "## Agreement with the teacher", "", markdown_table(agreement_table(teacher))]
        lines += ["", *map(markdown_text, outlook(teacher))]
    lines += ["", LICENCES, "", *_licences(model)]
    text = "\n".join(lines).encode("utf-8", "replace").decode().replace("\r", " ") + "\n"
    return marked(f"---\n{yaml.safe_dump(_metadata(model, export))}---\n", text)


def _encoders(model: Predictor) -> list[str]:
    """Return the pretrained encoders that the model comes from."""
    if model.is_static:
        return list(model.training.get("teacher", {}).get("encoders", ()))
    settings = model.task.settings.model
    return list(map(public_name, filter(None, [settings.encoder, settings.second_encoder])))


def _licences(model: Predictor) -> list[str]:
    lines, encoder = list[str](), "teacher's encoder" if model.is_static else "encoder"
    for name in _encoders(model):
        published = model.training.get("encoder_licence") if not lines else None
        licence = KNOWN_ENCODERS[name].licence if name in KNOWN_ENCODERS else published
        licence = markdown_text(licence or "a licence that its files do not name")
        lines.append(f"- The {encoder} comes from {markdown_text(name)}, under {licence}.")
    if model.syntax and model.syntax.has_shipped_parser:
        lines.append(
            "- The parser's head is under CC BY-SA 4.0. [Its card](parser/README.md) credits the "
            "Universal Dependencies treebanks that it learnt from, and the encoder that it reads."
        )
    return lines


def _training_languages(model: Predictor) -> list[str]:
    return list(dict.fromkeys([model.train_language, *model.training.get("languages", ())]))


def _metadata(model: Predictor, export: Export | None) -> dict[str, object]:
    """Return the card's metadata, without languages or base models that the Hub would refuse."""
    settings = model.task.settings.model
    scored = [lang for report in model.scores.values() for lang in report["languages"]]
    scored += model.training.get("unlabelled", {}).get("languages", ())
    scored += model.training.get("teacher", {}).get("languages", ()) if model.is_static else ()
    codes = set(map(base_language, (*_training_languages(model), *scored))) - {UNDETERMINED}
    metadata: dict[str, object] = {
        "library_name": "cosy",
        "language": ["multilingual", *sorted(c for c in codes if re.fullmatch("[a-z]{2,3}", c))],
        "pipeline_tag": model.task.hub_tag,
        "tags": ["cosy", "cross-lingual", *["onnx"] * bool(export), *["static"] * model.is_static],
    }
    if HUB_NAME.fullmatch(name := public_name(settings.encoder)):
        metadata["base_model"] = name
    return metadata
