"""Upgrades the manifests and weights of earlier formats, one format at a time.

Every name here is spelled out, since it belongs to a file that has already been written.
"""

import re
from typing import Any

from cosy.io.write.local_paths import public_name

_QA_OPTIONS = ("stride", "max_question_length", "max_answer_length", "scorer")
_STATE_KEYS_IN_4 = {"usual_distances": "distance_quantiles", "habits": "span_priors"}


def migrate(manifest: dict[str, Any]) -> dict[str, Any]:
    if manifest["format_version"] < 3:
        manifest = _to_format_3(manifest)
    return manifest if "heads" in manifest else _to_format_4(manifest)


def migrate_weight_name(name: str) -> str:
    """Format 4 names its heads, and keeps the syntax layers together."""
    name = re.sub(r"^head\.", "heads.main.", name)
    return re.sub(r"^(?=(graph_attention|fusion|gate)\.)", "syntax.", name)


def _to_format_3(manifest: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 have every setting in one list, and no checksums."""
    settings = manifest["settings"]
    names = _QA_OPTIONS if settings["task"] == "qa" else ()
    options = {name: settings[name] for name in names if name in settings}
    return manifest | {"model": settings, "task_settings": options, "checksums": {}}


def _to_format_4(manifest: dict[str, Any]) -> dict[str, Any]:
    """Format 3 stores the settings as they were named then, and has one head."""
    model, state = manifest["model"], manifest["task_state"]
    if teacher := manifest.get("training", {}).get("teacher"):
        method, _, encoder = teacher["name"].partition(" on ")  # which may be a local path
        teacher["name"] = f"{method} on {public_name(encoder)}"
    syntax = {
        "width": model["syntax_width"],
        "gate": model.get("gate", False),
        "parser": model["parser"],
        "parser_identity": manifest["parser"],
        "tags": manifest["tags"],
        "relations": manifest["relations"],
    }
    head = {
        "task": model["task"],
        "labels": manifest["labels"],
        "state": {_STATE_KEYS_IN_4.get(key, key): value for key, value in state.items()},
        "options": manifest["task_settings"],
    }
    return manifest | {
        "encoder": {
            "name": model["encoder"],
            "second_name": model.get("second_encoder"),
            "text_prefix": model.get("text_prefix") or "",
            "max_length": model["max_length"],
            "pooling": model.get("pooling") or "mean",
            "is_bi_encoder": bool(model.get("pairs_apart")),
            "matching": model.get("matching", False),
            "cleaning": "characters",  # the other steps could change a result that was right
        },
        "syntax": syntax if model["syntax"] else None,
        "heads": {"main": head},
        "method": model["method"],
    }
