"""Where a run starts from: a pretrained encoder, or with `init` a saved model."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cosy import progress
from cosy.config.methods import OF_A_METHOD, PAPERS_TRAINING
from cosy.config.settings import Settings
from cosy.errors import CosyError, listed
from cosy.hub import encoder_folder
from cosy.nn.encoder import Encoder
from cosy.nn.network import Network
from cosy.nn.profiles import text_prefix_of
from cosy.parser.description import shipped_for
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
    """A saved model brings its encoder and width and, unless told, its method and parser."""
    settings = resolve(chosen)
    if (init := settings.training.init) is None:
        if settings.model.text_prefix is None:
            return settings.changed(text_prefix=text_prefix_of(settings.model.encoder))
        return settings
    folder = model_folder(chosen["init"] if isinstance(chosen["init"], os.PathLike) else init)
    manifest = Manifest.read_original(folder)
    verify(folder, manifest.checksums)
    if "method" not in chosen:
        settings = resolve(_method_of(manifest) | dict(chosen))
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
    if earlier.task == settings.model.task and settings.model.pairs_apart is None:
        inherited["pairs_apart"] = bool(earlier.pairs_apart)
    if manifest.parser and syntax and "parser" not in chosen:
        inherited["parser"] = saved_name(earlier.parser, manifest.parser, folder / PARSER)
    if folder != Path(init).expanduser():  # from the Hub: the whole run has one commit
        inherited["init"] = str(folder)
    return settings.changed(**inherited)


def _method_of(manifest: Manifest) -> dict[str, Any]:
    """With any change that was made to it. What suits the data is decided anew."""
    kept = OF_A_METHOD - {*PAPERS_TRAINING, "label_smoothing"}
    values = manifest.settings | manifest.model.model_dump()
    return {name: value for name, value in values.items() if name in kept}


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
    name, builtin = settings.model.parser, shipped_for(settings.model.encoder)
    return ParsingService(open_parser(name, machine.device, machine.precision, builtin=builtin))


def has_new_syntax_layers(settings: Settings) -> bool:
    init = settings.training.init
    is_inherited = init is not None and Manifest.read(Path(init).expanduser()).model.syntax
    return settings.model.syntax and not is_inherited


def inherit_weights(network: Network, task: Task[Any]) -> list[int] | None:
    """Take the syntax layers from `init`, and for the same task the head's rows of known labels.

    Returns the outputs whose rows were kept, or None for a new head.
    """
    if task.settings.training.init is None:
        return None
    folder = Path(task.settings.training.init).expanduser()
    earlier = Manifest.read(folder)
    weights, needed = saved_weights(folder, earlier), network.own_weights()
    head = {name: weights.pop(name) for name in list(weights) if name.startswith("head.")}
    is_alike = (earlier.model.task, earlier.model.syntax) == (task.name, task.settings.model.syntax)
    outputs = task.output_names(task.labels)
    places = {name: at for at, name in enumerate(task.output_names(earlier.labels))}
    kept = [at for at, name in enumerate(outputs) if name in places]
    known = set(task.labels) & set(earlier.labels)
    if not is_alike or task.settings.training.new_head or (task.labels and not known):
        head, described = {}, "a new head"
    elif tuple(earlier.labels) == task.labels:
        described = "its own head"
    else:
        for name in ("head.linear.weight", "head.linear.bias"):
            rows = needed[name].to("cpu", copy=True)
            rows[kept] = head[name][[places[outputs[at]] for at in kept]]
            head[name] = rows
        described = f"what its head knows of {len(known):,} of the {len(task.labels):,} labels"
        if gone := [label for label in earlier.labels if label not in task.labels]:
            progress.warn(f"No training row has {listed(gone)}, so the new model will lack them.")
    network.load_state_dict(weights | head, strict=False)
    progress.note(f"Starting from {folder}, with {described}.")
    return kept if head else None
