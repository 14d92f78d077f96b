"""Load a saved model or an export. torch is imported late, since an export runs without it."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from cosy.config.groups import MachineSettings, Precision
from cosy.config.settings import Settings, validated
from cosy.errors import CosyError, as_cosy_error, listed
from cosy.nn.outputs import head_name
from cosy.runtime.card_edits import read_card
from cosy.runtime.onnx_backend import OnnxBackend
from cosy.runtime.predictor import Backend, Predictor
from cosy.runtime.static_backend import StaticBackend
from cosy.runtime.storage.checksums import verify
from cosy.runtime.storage.folder import CARD, MANIFEST, PARSER, SCORES, TOKENIZER, WEIGHTS
from cosy.runtime.storage.manifest import Manifest
from cosy.static.table import NgramTable
from cosy.static.tasks import static_task
from cosy.tasks.registry import make_task, task_type
from cosy.tasks.state import TaskState
from cosy.tasks.task import Task

if TYPE_CHECKING:
    from cosy.runtime.torch_backend import TorchBackend
    from cosy.syntax.component import Syntax


def open_model(
    folder: Path,
    *,
    parser: str | Path | None = None,
    device: str = "auto",
    precision: Precision | None = None,
    share: bool = True,
) -> Predictor:
    """Load a model. With `share`, its encoder and its parser share their identical layers."""
    manifest = Manifest.read(folder)
    if parser and not manifest.syntax:
        raise CosyError(f"--parser would do nothing, since {folder} has no syntax. Leave it out.")
    verify(folder, manifest.checksums, skipped=f"{PARSER}/" if parser else None)
    default = "fp32" if manifest.settings.get("precision") == "fp32" else "auto"
    machine = validated(MachineSettings, {"device": device, "precision": precision or default})
    values = manifest.to_settings().model_dump() | manifest.head.options
    group = task_type(manifest.head.task).settings_group
    settings = Settings.of(values | ({"parser": parser} if parser else {}), filter(None, [group]))
    task = with_saved_state(make_task(settings), folder, manifest)
    task = static_task(task) if manifest.static else task
    heads = {head_name(target): target for target in task.parts}
    saved = {heads[name]: own for name, own in manifest.min_scores.items() if name in heads}
    task = replace(task, min_scores=saved)
    backend = _open_backend(folder, manifest, task, machine)
    syntax = _open_syntax(folder, manifest, settings if parser else None, machine)
    if syntax and share and not manifest.export:
        # The parser reads a pair's texts separately, so only its work on single texts is reused.
        cast("TorchBackend", backend).share_trunk(syntax, reuse=len(task.schema.text_names()) == 1)
    return Predictor(
        task=task,
        backend=backend,
        syntax=syntax,
        train_language=manifest.train_language,
        columns=manifest.columns,
        trained_with=manifest.settings,
        training=manifest.training,
        scores=saved_scores(folder),
        card=read_card(folder / CARD),
        folder=folder.absolute(),
        checksums=manifest.checksums,
    )


def check_fallback(student: Predictor, fallback: Predictor) -> None:
    """Refuse a fallback whose predictions could not stand in for the student's."""
    ours, theirs = student.task.parts, fallback.task.parts

    def summary(parts: Mapping[str | None, Task[Any]]) -> str:
        return ", ".join(f"{k}={task.name}" if k else task.name for k, task in parts.items())

    if summary(ours) != summary(theirs):
        problem = f"has the task {summary(theirs)}, and the student has {summary(ours)}"
    elif any(len(task.schema.text_names()) > 1 for task in theirs.values()):
        problem = "reads pairs of texts"
    elif odd := sorted(n for k in ours for n in {*ours[k].labels} ^ {*theirs[k].labels}):
        problem = f"and the student do not both have the labels {listed(odd, 5)}"
    else:
        return
    raise CosyError(f"The fallback {problem}. Name the student's teacher, or an export of it.")


def with_saved_state(task: Task[Any], folder: Path, manifest: Manifest) -> Task[Any]:
    problem = f"{folder / MANIFEST} has a damaged task state"

    def saved_state(part: Task[Any], target: str | None) -> TaskState:
        with as_cosy_error(ValueError, KeyError, problem=problem, fix="Copy it again."):
            head = manifest.heads[head_name(target)]
            return part.state.model_validate(head.state | {"labels": head.labels})

    state = saved_state(task, None)
    if targets := {column: saved_state(part, column) for column, part in task.targets.items()}:
        state = state.changed(targets=targets)
    return replace(task, state=state)


def _open_syntax(
    folder: Path, manifest: Manifest, override: Settings | None, machine: MachineSettings
) -> "Syntax | None":
    if not (saved := manifest.syntax):
        return None
    from cosy.syntax.component import Syntax

    if (saved.tags, saved.relations) != Syntax.inventory:
        raise CosyError(f"{folder / MANIFEST} lists other tags or relations than its format has.")
    if override:
        return Syntax.open(override.model, machine)
    if export := manifest.export:
        variant = "-int8" * export.int8 + f"-{manifest.checksums.get(TOKENIZER)}" * export.is_cut
        return Syntax.exported(folder / PARSER, export.parser_pad_id, variant)
    return Syntax.saved(folder / PARSER, saved.parser, saved.parser_identity, machine)


def _open_backend(
    folder: Path, manifest: Manifest, task: Task[Any], machine: MachineSettings
) -> Backend:
    is_plain_cpu = machine.device in {"auto", "cpu"} and machine.precision in {"auto", "fp32"}
    if (manifest.export or manifest.static) and not is_plain_cpu:
        kind = "an export" if manifest.export else "a static student"
        raise CosyError(
            f"{folder} is {kind}, which runs on the CPU as it was written. "
            "Leave out the device and the precision, or use the original model."
        )
    if manifest.export:
        return OnnxBackend(folder, manifest, manifest.export)
    if manifest.static:
        table = NgramTable.load(folder / WEIGHTS, task.settings.model.clean)
        return StaticBackend(table, **dict(manifest.static))
    import torch

    from cosy.nn.hardware import Hardware
    from cosy.runtime.storage.weights import load_weights, saved_encoders
    from cosy.runtime.torch_backend import TorchBackend

    with torch.random.fork_rng(devices=[]):
        hardware = Hardware.choose(machine.device, machine.precision)
        encoder, second = saved_encoders(folder, manifest, trainable=False)
        backend = TorchBackend.build(task, encoder, hardware, second)
    load_weights(backend.network.eval(), folder, manifest)
    return backend


def saved_scores(folder: Path) -> dict[str, Any]:
    """Read the saved scores. They are only a record, so a model without them still opens."""
    try:
        return dict(json.loads((folder / SCORES).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
