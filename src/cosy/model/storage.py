"""Saving and loading a model. Nothing in its folder is a pickle, or is ever run."""

import json
import os
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError

from cosy.errors import CosyError, first_line, listed
from cosy.model.card import model_card
from cosy.model.folder import MANIFEST, files_in, transaction
from cosy.model.manifest import Manifest
from cosy.model.model import Model
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.nn.network import Network
from cosy.parsers import open_parser, reopen_parser
from cosy.parsers.service import ParsingService
from cosy.settings import Precision, RunSettings, validated
from cosy.tasks import make_task

ENCODER = "encoder"
PARSER = "parser"
WEIGHTS = "weights.safetensors"
SCORES = "scores.json"
CARD = "README.md"
ENTRIES = (MANIFEST, ENCODER, PARSER, WEIGHTS, SCORES, CARD)


def save(model: Model, network: Network, training: dict[str, Any], folder: Path) -> None:
    with transaction(folder) as staging:
        network.encoder.save(staging / ENCODER)
        weights = {name: weight.cpu() for name, weight in network.own_weights().items()}
        (staging / WEIGHTS).write_bytes(safetensors.torch.save(weights))
        if model.parsing:
            model.parsing.parser.save(staging / PARSER)
        _write_scores(model, staging)
        manifest = Manifest(
            settings=model.task.settings,
            labels=model.labels,
            task_state=model.task.state(),
            parser=model.parsing.parser.identity if model.parsing else None,
            train_language=model.train_language,
            training=training,
            files=files_in(staging),
        )
        _write_json(manifest.model_dump(mode="json"), staging / MANIFEST)


def save_scores(model: Model, folder: Path) -> None:
    with transaction(folder) as staging:
        _write_scores(model, staging)


def _write_scores(model: Model, folder: Path) -> None:
    _write_json(model.scores, folder / SCORES)
    (folder / CARD).write_text(model_card(model), encoding="utf-8", errors="replace")


def _write_json(value: object, path: Path) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    path.write_text(text, encoding="utf-8", errors="backslashreplace")


def load(
    path: str | os.PathLike[str],
    *,
    parser: str | Path | None = None,
    device: str = "auto",
    precision: Precision | None = None,
) -> Model:
    """Open a saved model. It parses with the parser that it was trained with, unless told.

    Precision is chosen from the hardware, but a model trained with `precision=fp32` keeps it.
    """
    folder = Path(path).expanduser()
    manifest = Manifest.read(folder)
    default = "fp32" if manifest.settings.precision == "fp32" else "auto"
    run = validated(RunSettings, {"device": device, "precision": precision or default})
    task = make_task(manifest.settings)
    task.restore(manifest.labels, manifest.task_state)

    parsing = None
    if manifest.parser and parser:
        parsing = ParsingService(open_parser(parser, run.device, run.precision))
    elif manifest.parser:
        saved = manifest.settings.parser, manifest.parser, folder / PARSER
        parsing = ParsingService(reopen_parser(*saved, run.device, run.precision))
    with torch.random.fork_rng(devices=[]):
        network = Network(
            encoder=saved_encoder(folder),
            task=task,
            hardware=Hardware.choose(run.device, run.precision),
        )
    weights = saved_weights(folder)
    needed = network.own_weights()
    if wrong := [n for n in needed if n not in weights or weights[n].shape != needed[n].shape]:
        raise CosyError(f"{folder / WEIGHTS} lacks {listed(wrong, 3)}. Copy the model again.")
    network.load_state_dict(weights, strict=False)
    return Model(
        task=task,
        network=network.eval(),
        parsing=parsing,
        train_language=manifest.train_language,
        scores=_saved_scores(folder),
    )


def saved_encoder(folder: Path) -> Encoder:
    return Encoder(folder / ENCODER, name=str(folder / ENCODER))


def saved_weights(folder: Path) -> dict[str, torch.Tensor]:
    try:
        return safetensors.torch.load_file(folder / WEIGHTS)
    except (OSError, SafetensorError) as error:
        raise CosyError(
            f"{folder / WEIGHTS} cannot be read ({first_line(error)}). Copy the model again."
        ) from None


def _saved_scores(folder: Path) -> dict[str, Any]:
    """Scores are a record only, so a model without them still opens."""
    try:
        return dict(json.loads((folder / SCORES).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
