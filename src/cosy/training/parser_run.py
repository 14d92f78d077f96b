"""Train a parser on treebanks and save it, for `cosy parser train`."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import safetensors.torch
import torch

from cosy import progress
from cosy.config.groups import ParserSettings
from cosy.errors import as_cosy_error
from cosy.nn.hardware import Hardware
from cosy.runtime.storage.claims import claimed
from cosy.runtime.storage.folder import transaction
from cosy.syntax.parse import Parse
from cosy.syntax.parser.description import ParserFiles
from cosy.syntax.parser.training.objective import ParserObjective
from cosy.syntax.parser.training.preparation import new_head, prepare
from cosy.training.checkpoints import Checkpoints
from cosy.training.schedule import Schedule
from cosy.training.stage import Epoch, Stage
from cosy.training.stages import run_stages

RECORD = "training.json"

Treebanks = Mapping[Path, Sequence[Parse]]


def train_and_save_parser(
    treebanks: Treebanks, settings: ParserSettings, out: Path, *, resume: bool, overwrite: bool
) -> None:
    with claimed(out, resume=resume, overwrite=overwrite):
        recipe = settings.model_dump(mode="json", exclude={"device", "precision"})
        checkpoints = Checkpoints(out, recipe | {"treebanks": _fingerprint(treebanks)})
        if overwrite:
            checkpoints.remove()
        checkpoints.check()
        if resume and (out / RECORD).exists() and not checkpoints.exists():
            checkpoints.require_same(_recorded_recipe(out / RECORD))
            progress.note(f"The run in {out} has already finished.")
            return
        files, history = train_parser(treebanks, settings, checkpoints)
        record = {"recipe": checkpoints.recipe, "epochs": [epoch._asdict() for epoch in history]}
        with transaction(out) as staging:
            files.write(staging)
            (staging / RECORD).write_text(json.dumps(record, indent=1) + "\n")
        checkpoints.remove()
        progress.note(f"Saved the parser in {out}.")


def train_parser(
    treebanks: Treebanks, settings: ParserSettings, checkpoints: Checkpoints | None = None
) -> tuple[ParserFiles, list[Epoch]]:
    hardware = Hardware.choose(settings.device, settings.precision)
    description, train, dev = prepare(treebanks, settings, hardware)
    head = new_head(description, train, settings).to(hardware.device)
    objective = ParserObjective(head, hardware)
    stage = Stage(
        objective=objective,
        items=train,
        lengths=[len(example.words) for example in train],
        schedule=Schedule(
            epochs=settings.epochs,
            batch_size=settings.batch_size,
            learning_rate=settings.learning_rate,
            warmup=0.03,
            weight_decay=0.05,
            max_grad_norm=5.0,
            seed=settings.seed,
            betas=(0.9, 0.98),
        ),
        dev_score=(lambda: objective.attachment_score(dev)) if dev else None,
        dev_metric="LAS on gold words",
    )
    history = run_stages([lambda: stage], head, hardware, checkpoints)
    weights = {name: weight.to("cpu", torch.float16) for name, weight in head.state_dict().items()}
    return ParserFiles(description, safetensors.torch.save(weights)), history


def _fingerprint(treebanks: Treebanks) -> str:
    digest = hashlib.sha256()
    for path, sentences in sorted(treebanks.items()):
        digest.update(ascii(path.name).encode())
        for sentence in sentences:
            digest.update(ascii(sentence.text).encode() + sentence.table.tobytes())
    return digest.hexdigest()[:16]


def _recorded_recipe(path: Path) -> dict[str, object]:
    problem, fix = f"{path} cannot be read", "Start again with --overwrite."
    with as_cosy_error(OSError, ValueError, KeyError, TypeError, problem=problem, fix=fix):
        return dict(json.loads(path.read_bytes())["recipe"])
