"""Save a model. Its folder holds no pickle and no code."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cosy import progress
from cosy.errors import CosyError
from cosy.io.write.files import write_atomically
from cosy.io.write.json_text import json_text
from cosy.io.write.local_paths import without_paths
from cosy.nn.outputs import head_name
from cosy.runtime.card import model_card
from cosy.runtime.card_edits import is_edited, read_card, strip_legacy_text, with_edits
from cosy.runtime.onnx_backend import OnnxBackend
from cosy.runtime.predictor import Predictor
from cosy.runtime.static_backend import StaticBackend
from cosy.runtime.storage.checksums import checksums_of
from cosy.runtime.storage.claims import claimed, claimed_for_model
from cosy.runtime.storage.folder import (
    CARD,
    MANIFEST,
    PARSER,
    SCORES,
    WEIGHTS,
    files_in,
    transaction,
)
from cosy.runtime.storage.manifest import Export, HeadRecord, Manifest, StaticRecord
from cosy.tasks.min_scores import MinScores
from cosy.tasks.task import Task


def save(model: Predictor, folder: Path) -> None:
    backend = model.backend
    claim = claimed_for_model(folder, overwrite=True, exported=isinstance(backend, OnnxBackend))
    with claim, transaction(folder) as staging:
        if isinstance(backend, OnnxBackend):
            backend.copy_model(staging)
            if model.syntax:
                model.syntax.parser.save(staging / PARSER)
            describe(model, staging, folder, backend.export)
        elif isinstance(backend, StaticBackend):
            backend.table.save(staging / WEIGHTS)
            describe(model, staging, folder)
        else:
            # Imported late, since an export is saved without torch.
            from cosy.runtime.storage.weights import save_network
            from cosy.runtime.torch_backend import torch_backend

            save_network(network := torch_backend(model).network, staging)
            if model.syntax:
                model.syntax.save(staging / PARSER, network.encoder)
            describe(model, staging, folder)
    model.folder = model.folder or folder.absolute()
    if model.folder == folder.absolute():
        model.checksums = Manifest.read(folder).checksums


def folder_for_thresholds(model: Predictor) -> Path | None:
    """Return the model's own folder, if it has one and that still holds this model."""
    if not (folder := model.folder) or not folder.exists():
        return None
    if folder.parent.name == "snapshots" and folder.parent.parent.name.startswith("models--"):
        raise CosyError(
            "Thresholds cannot be saved in a model from the Hub. Copy it with "
            "cosy.load(NAME).save_pretrained(FOLDER), and evaluate that folder."
        )
    if Manifest.read(folder).checksums != model.checksums:
        raise CosyError(f"{folder} now holds another model. Load it again to save thresholds.")
    if not os.access(folder, os.W_OK):
        raise CosyError(f"Cannot save thresholds in {folder}, which is read-only. Copy the model.")
    return folder


def save_min_scores(model: Predictor, min_scores: Mapping[str | None, MinScores]) -> None:
    """Replace only the manifest, which keeps its format. No checksum covers it."""
    if not (folder := folder_for_thresholds(model)):
        progress.note("The model has no folder, so `save_pretrained` will save its thresholds.")
        return
    with claimed(folder, resume=None, overwrite=True):
        folder_for_thresholds(model)  # again, now that no other run can replace the model
        manifest = json.loads((folder / MANIFEST).read_bytes())
        manifest["min_scores"] = _by_head(min_scores)
        write_atomically(folder / MANIFEST, json_text(manifest, indent=2))


def _by_head(min_scores: Mapping[str | None, MinScores]) -> dict[str, Any]:
    return {head_name(target): own.model_dump(mode="json") for target, own in min_scores.items()}


def describe(model: Predictor, folder: Path, target: Path, export: Export | None = None) -> None:
    """Write the card, the scores and, last since it lists every file, the manifest.

    `target` is where the files of `folder` will go.
    """
    _write_scores(model, folder, target, export)
    task, parser = model.task, {}
    if model.syntax:
        identity, (tags, relations) = model.syntax.parser.saved_identity, model.syntax.inventory
        parser = {"parser_identity": identity, "tags": tags, "relations": relations}
    heads = {head_name(k): _head_record(part, k) for k, part in {None: task, **task.parts}.items()}
    manifest = Manifest.from_settings(
        task.settings.changed(**without_paths(task.settings.model.model_dump())).model,
        parser,
        heads=heads,
        train_language=model.train_language,
        columns=model.columns,
        export=export,
        static=StaticRecord.model_validate(vars(model.backend)) if model.is_static else None,
        min_scores=_by_head(task.min_scores),
        files=files_in(folder),
        checksums=checksums_of(folder),
        settings=without_paths(model.trained_with),
        training=without_paths(model.training),
    )
    _write_json(manifest.model_dump(mode="json"), folder / MANIFEST)


def _head_record(task: Task[Any], target: str | None) -> HeadRecord:
    group = task.settings.group(task.settings_group) if task.settings_group else None
    return HeadRecord(
        task=task.name,
        target=target,
        labels=list(task.labels),
        state=task.state.model_dump(mode="json", exclude={"labels"}),
        options=group.model_dump(mode="json") if group else {},
    )


def save_scores(model: Predictor, folder: Path) -> None:
    with transaction(folder) as staging:
        _write_scores(model, staging, folder, None)


def _write_scores(model: Predictor, folder: Path, target: Path, export: Export | None) -> None:
    _write_json(model.scores, folder / SCORES)
    card = model_card(model, export)
    previous = (read_card(model.folder / CARD) if model.folder else None) or model.card
    if previous and is_edited(previous):
        card = with_edits(card, previous)
    elif (replaced := read_card(target / CARD)) and is_edited(replaced):
        card = with_edits(card, strip_legacy_text(replaced, card))
    (folder / CARD).write_text(card, encoding="utf-8", errors="surrogateescape")


def _write_json(value: object, path: Path) -> None:
    path.write_text(json_text(value, indent=2), encoding="utf-8", errors="backslashreplace")
