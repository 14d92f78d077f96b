"""Where a run starts from: a pretrained encoder, or with `init` a saved model."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cosy import progress
from cosy.config.settings import Settings
from cosy.errors import CosyError
from cosy.hub import encoder_folder
from cosy.nn.encoder import Encoder
from cosy.nn.network import Network
from cosy.nn.profiles import text_prefix_of
from cosy.parser.opening import open_parser, saved_name
from cosy.parser.service import ParsingService
from cosy.runtime.storage.checksums import verify
from cosy.runtime.storage.folder import PARSER
from cosy.runtime.storage.manifest import Manifest
from cosy.runtime.storage.remote import model_folder
from cosy.runtime.storage.weights import saved_encoder, saved_weights
from cosy.tasks.base import Task
from cosy.tasks.registry import resolve


def starting_settings(chosen: Mapping[str, Any]) -> Settings:
    """A saved model brings its encoder and, unless others are chosen, its parser and width."""
    settings = resolve(chosen)
    if (init := settings.training.init) is None:
        if settings.model.text_prefix is None:
            return settings.changed(text_prefix=text_prefix_of(settings.model.encoder))
        return settings
    folder = model_folder(chosen["init"] if isinstance(chosen["init"], os.PathLike) else init)
    manifest = Manifest.read_original(folder)
    verify(folder, manifest.checksums)
    earlier, syntax = manifest.model, settings.model.syntax
    inherited: dict[str, Any] = {
        "encoder": earlier.encoder,
        "text_prefix": earlier.text_prefix or "",
    }
    if earlier.syntax and syntax:
        inherited["syntax_width"] = earlier.syntax_width
    for key, value in inherited.items():
        if chosen.get(key) is not None and getattr(settings.model, key) != value:
            raise CosyError(f"The model in {folder} has {key}={value}. With --init, leave it out.")
    if manifest.parser and syntax and "parser" not in chosen:
        inherited["parser"] = saved_name(earlier.parser, manifest.parser, folder / PARSER)
    if folder != Path(init).expanduser():  # from the Hub: the whole run has one commit
        inherited["init"] = str(folder)
    return settings.changed(**inherited)


def starting_encoder(settings: Settings) -> Encoder:
    if settings.training.init is not None:
        folder = Path(settings.training.init).expanduser()
        return saved_encoder(folder, Manifest.read(folder))
    name, prefix = settings.model.encoder, settings.model.text_prefix or ""
    return Encoder(encoder_folder(name), name=name, text_prefix=prefix)


def starting_parser(settings: Settings) -> ParsingService | None:
    if not settings.model.syntax:
        return None
    machine = settings.machine
    return ParsingService(open_parser(settings.model.parser, machine.device, machine.precision))


def inherit_weights(network: Network, task: Task[Any]) -> None:
    """Take the syntax layers from `init`, and its head too if task and labels are the same."""
    if task.settings.training.init is None:
        return
    folder = Path(task.settings.training.init).expanduser()
    earlier = Manifest.read(folder)
    then = earlier.model.task, earlier.model.syntax, tuple(earlier.labels)
    now = task.name, task.settings.model.syntax, task.labels
    keeps_head = then == now and not task.settings.training.new_head
    weights = saved_weights(folder, earlier)
    network.load_state_dict(
        {name: w for name, w in weights.items() if keeps_head or not name.startswith("head.")},
        strict=False,
    )
    progress.note(f"Starting from {folder}, with {'its own' if keeps_head else 'a new'} head.")
