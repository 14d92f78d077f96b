"""Saving a model. Nothing in its folder is a pickle, or is ever run."""

from pathlib import Path

from cosy.io.write.json_text import json_text
from cosy.runtime.card import model_card
from cosy.runtime.onnx_backend import OnnxBackend
from cosy.runtime.predictor import Predictor
from cosy.runtime.storage.checksums import checksums_of
from cosy.runtime.storage.claims import claimed_for_model
from cosy.runtime.storage.folder import CARD, MANIFEST, PARSER, SCORES, files_in, transaction
from cosy.runtime.storage.manifest import Export, Manifest


def save(model: Predictor, folder: Path) -> None:
    backend = model.backend
    with (
        claimed_for_model(folder, overwrite=True, exported=isinstance(backend, OnnxBackend)),
        transaction(folder) as staging,
    ):
        if isinstance(backend, OnnxBackend):
            backend.copy_model(staging)
            return
        # Late, since an exported model does without torch.
        from cosy.runtime.storage.weights import save_network
        from cosy.runtime.torch_backend import torch_backend

        save_network(torch_backend(model).network, staging)
        if model.parsing:
            model.parsing.parser.save(staging / PARSER)
        describe(model, staging)


def describe(model: Predictor, folder: Path, export: Export | None = None) -> None:
    """Write the card, the scores and, last since it lists every file, the manifest."""
    _write_scores(model, folder, export)
    settings, own = model.task.settings, model.task.own_settings
    manifest = Manifest(
        model=settings.model,
        task_settings=settings.group(own).model_dump(mode="json") if own else {},
        labels=model.labels,
        task_state=model.task.state(),
        parser=model.parsing.parser.identity if model.parsing else None,
        train_language=model.train_language,
        columns=model.columns,
        export=export,
        files=files_in(folder),
        checksums=checksums_of(folder),
        settings=model.trained_with,
        training=model.training,
    )
    _write_json(manifest.model_dump(mode="json"), folder / MANIFEST)


def save_scores(model: Predictor, folder: Path) -> None:
    with transaction(folder) as staging:
        _write_scores(model, staging, None)


def _write_scores(model: Predictor, folder: Path, export: Export | None) -> None:
    _write_json(model.scores, folder / SCORES)
    (folder / CARD).write_text(model_card(model, export), encoding="utf-8", errors="replace")


def _write_json(value: object, path: Path) -> None:
    path.write_text(json_text(value, indent=2), encoding="utf-8", errors="backslashreplace")
