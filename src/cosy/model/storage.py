"""Saving and loading a model. Nothing in its folder is a pickle, or is ever run.

torch is imported late, since an exported model does without it.
"""

import json
import os
from pathlib import Path
from typing import Any

from cosy.errors import CosyError
from cosy.model.card import model_card
from cosy.model.folder import CARD, MANIFEST, PARSER, SCORES, files_in, transaction
from cosy.model.manifest import Export, Manifest
from cosy.model.model import Model, Predictor
from cosy.model.onnx_runtime import OnnxNetwork, OnnxParser
from cosy.model.out_folder import claim_for_model
from cosy.model.remote import model_folder
from cosy.parsers import open_parser, reopen_parser
from cosy.parsers.base import Parser
from cosy.parsers.service import ParsingService
from cosy.settings import Precision, RunSettings, validated
from cosy.tasks import make_task
from cosy.tasks.base import Task


def save(model: Model, folder: Path) -> None:
    claim_for_model(folder, overwrite=True, exported=isinstance(model.network, OnnxNetwork))
    with transaction(folder) as staging:
        if isinstance(model.network, OnnxNetwork):
            model.network.copy_model(staging)
            return
        from cosy.model.weights import save_network

        save_network(model, staging)
        if model.parsing:
            model.parsing.parser.save(staging / PARSER)
        describe(model, staging)


def describe(model: Model, folder: Path, export: Export | None = None) -> None:
    """Write the card, the scores and, last since it lists every file, the manifest."""
    _write_scores(model, folder, export)
    manifest = Manifest(
        settings=model.task.settings,
        labels=model.labels,
        task_state=model.task.state(),
        parser=model.parsing.parser.identity if model.parsing else None,
        train_language=model.train_language,
        training=model.training,
        export=export,
        files=files_in(folder),
    )
    _write_json(manifest.model_dump(mode="json"), folder / MANIFEST)


def save_scores(model: Model, folder: Path) -> None:
    with transaction(folder) as staging:
        _write_scores(model, staging, None)


def _write_scores(model: Model, folder: Path, export: Export | None) -> None:
    _write_json(model.scores, folder / SCORES)
    (folder / CARD).write_text(model_card(model, export), encoding="utf-8", errors="replace")


def _write_json(value: object, path: Path) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    path.write_text(text, encoding="utf-8", errors="backslashreplace")


def load(
    path: str | os.PathLike[str],
    *,
    parser: str | Path | None = None,
    device: str = "auto",
    precision: Precision | None = None,
    revision: str | None = None,
) -> Model:
    """Open a saved or exported model: a folder, or `owner/name` on the Hub at some `revision`.

    It parses with the parser that it was trained with, unless told. Precision is chosen from
    the hardware, but a model trained with `precision=fp32` keeps it.
    """
    folder = model_folder(path, revision)
    manifest = Manifest.read(folder)
    default = "fp32" if manifest.settings.precision == "fp32" else "auto"
    run = validated(RunSettings, {"device": device, "precision": precision or default})
    settings, parsing = manifest.settings, None
    if manifest.parser and parser:
        settings = settings.model_copy(update={"parser": str(parser)})
        parsing = ParsingService(open_parser(parser, run.device, run.precision))
    elif manifest.parser:
        parsing = ParsingService(_saved_parser(folder, manifest, run))
    task = make_task(settings)
    task.restore(manifest.labels, manifest.task_state)
    return Model(
        task=task,
        network=_saved_network(folder, manifest, task, run),
        parsing=parsing,
        train_language=manifest.train_language,
        training=manifest.training,
        scores=_saved_scores(folder),
    )


def _saved_parser(folder: Path, manifest: Manifest, run: RunSettings) -> Parser:
    if manifest.export:
        return OnnxParser(folder, manifest.export)
    saved = manifest.settings.parser, str(manifest.parser), folder / PARSER
    return reopen_parser(*saved, run.device, run.precision)


def _saved_network(
    folder: Path, manifest: Manifest, task: Task[Any], run: RunSettings
) -> Predictor:
    if not manifest.export:
        from cosy.model.weights import load_network

        return load_network(folder, task, run)
    if run.device not in {"auto", "cpu"} or run.precision not in {"auto", "fp32"}:
        raise CosyError(
            f"{folder} is an export, which runs on the CPU as it was written. "
            "Leave out the device and the precision, or use the original model."
        )
    return OnnxNetwork(folder, manifest, manifest.export)


def _saved_scores(folder: Path) -> dict[str, Any]:
    """Scores are a record only, so a model without them still opens."""
    try:
        return dict(json.loads((folder / SCORES).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
