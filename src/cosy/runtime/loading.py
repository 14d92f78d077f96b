"""Opening a saved model. torch is imported late, since an exported one does without it."""

import json
from pathlib import Path
from typing import Any

from cosy.config.groups import MachineSettings, Precision
from cosy.config.settings import validated
from cosy.errors import CosyError, first_line
from cosy.runtime.card_edits import read_card
from cosy.runtime.onnx_backend import OnnxBackend, OnnxParser
from cosy.runtime.predictor import Backend, Predictor
from cosy.runtime.storage.checksums import verify
from cosy.runtime.storage.folder import CARD, MANIFEST, PARSER, SCORES
from cosy.runtime.storage.manifest import Manifest
from cosy.syntax.parser.base import Parser
from cosy.syntax.parser.builtin import BuiltinParser
from cosy.syntax.parser.description import shipped_for
from cosy.syntax.parser.opening import open_parser, reopen_parser
from cosy.syntax.parser.service import ParsingService
from cosy.tasks.base import Task
from cosy.tasks.registry import make_task, resolve


def open_model(
    folder: Path,
    *,
    parser: str | Path | None = None,
    device: str = "auto",
    precision: Precision | None = None,
    shares_trunk: bool = True,
) -> Predictor:
    manifest = Manifest.read(folder)
    verify(folder, manifest.checksums, skipped=f"{PARSER}/" if parser else None)
    default = "fp32" if manifest.settings.get("precision") == "fp32" else "auto"
    machine = validated(MachineSettings, {"device": device, "precision": precision or default})
    values, parsing = manifest.model.model_dump() | manifest.task_settings, None
    if manifest.parser and parser:
        values["parser"] = str(parser)
        builtin = shipped_for(manifest.model.encoder)
        parsing = ParsingService(
            open_parser(parser, machine.device, machine.precision, builtin=builtin)
        )
    task = make_task(resolve(values))
    restore_task(task, folder, manifest)
    backend = _saved_backend(folder, manifest, task, machine)
    if manifest.parser and not parser:
        parsing = ParsingService(_saved_parser(folder, manifest, machine, backend))
    if (
        parsing
        and isinstance(parsing.parser, BuiltinParser)
        and shares_trunk
        and not manifest.export
    ):
        from cosy.runtime.torch_backend import TorchBackend

        assert isinstance(backend, TorchBackend)
        parsing.parser.on_loading = backend.share_with
    return Predictor(
        task=task,
        backend=backend,
        parsing=parsing,
        train_language=manifest.train_language,
        columns=manifest.columns,
        trained_with=manifest.settings,
        training=manifest.training,
        scores=saved_scores(folder),
        card=read_card(folder / CARD),
        folder=folder.absolute(),
    )


def restore_task(task: Task[Any], folder: Path, manifest: Manifest) -> None:
    try:
        task.restore(manifest.labels, manifest.task_state)
    except (LookupError, TypeError, ValueError) as error:
        raise CosyError(
            f"{folder / MANIFEST} has a damaged task_state ({first_line(error)}). Copy it again."
        ) from None


def _saved_parser(
    folder: Path, manifest: Manifest, machine: MachineSettings, backend: Backend
) -> Parser:
    if isinstance(backend, OnnxBackend):
        return OnnxParser(folder, manifest, backend)
    saved = manifest.model.parser, str(manifest.parser), folder / PARSER
    return reopen_parser(*saved, machine.device, machine.precision)


def _saved_backend(
    folder: Path, manifest: Manifest, task: Task[Any], machine: MachineSettings
) -> Backend:
    if manifest.export:
        if machine.device not in {"auto", "cpu"} or machine.precision not in {"auto", "fp32"}:
            raise CosyError(
                f"{folder} is an export, which runs on the CPU as it was written. "
                "Leave out the device and the precision, or use the original model."
            )
        return OnnxBackend(folder, manifest, manifest.export)
    import torch

    from cosy.nn.hardware import Hardware
    from cosy.runtime.storage.weights import load_own_weights, saved_encoder, saved_second_encoder
    from cosy.runtime.torch_backend import TorchBackend

    with torch.random.fork_rng(devices=[]):
        hardware = Hardware.choose(machine.device, machine.precision)
        encoder, second = saved_encoder(folder, manifest), saved_second_encoder(folder, manifest)
        backend = TorchBackend.build(task, encoder, hardware, second)
    load_own_weights(backend.network.eval(), folder, manifest)
    return backend


def saved_scores(folder: Path) -> dict[str, Any]:
    """Scores are a record only, so a model without them still opens."""
    try:
        return dict(json.loads((folder / SCORES).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
