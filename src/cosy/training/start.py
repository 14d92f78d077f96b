"""Where a run starts from: a pretrained encoder, or with `init` a saved model."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cosy import progress
from cosy.config.encoders import AUTO, full_names
from cosy.config.methods import OF_A_METHOD, PAPERS_TRAINING, automatic_method
from cosy.config.settings import Settings
from cosy.errors import CosyError, listed
from cosy.hub import encoder_folder, published_licence
from cosy.io.write.local_paths import public_name
from cosy.nn.encoder import Encoder
from cosy.nn.network import Network
from cosy.nn.profiles import text_prefix_of
from cosy.nn.published import published_prompt
from cosy.runtime.loading import saved_scores
from cosy.runtime.storage.checksums import verify
from cosy.runtime.storage.folder import MANIFEST, PARSER
from cosy.runtime.storage.manifest import Manifest
from cosy.runtime.storage.remote import model_folder
from cosy.runtime.storage.weights import saved_encoder, saved_second_encoder, saved_weights
from cosy.syntax.parser.description import shipped_for
from cosy.syntax.parser.opening import open_parser, saved_name
from cosy.syntax.parser.service import ParsingService
from cosy.tasks.base import Task
from cosy.tasks.registry import resolve


def starting_settings(chosen: Mapping[str, Any]) -> Settings:
    """A saved model brings its encoder and width and, unless told, its method and parser."""
    chosen = _with_full_names(chosen)
    settings = resolve(chosen)
    if (init := settings.training.init) is None:
        return settings
    name = chosen["init"] if isinstance(chosen["init"], os.PathLike) else init
    folder = model_folder(name, or_checkpoint=True)
    if is_checkpoint(folder):
        if "encoder" in chosen or settings.model.second_encoder:
            raise CosyError(f"The checkpoint {init} is the encoder. With --init, leave that out.")
        settings = resolve({"method": automatic_method({**chosen, "task": None}), **chosen})
        return settings.changed(encoder=init, init=str(folder))
    manifest = Manifest.read_original(folder)
    verify(folder, manifest.checksums)
    if "method" not in chosen:
        settings = resolve(_method_of(manifest) | dict(chosen))
    earlier, syntax = manifest.model, settings.model.syntax
    inherited: dict[str, Any] = {
        "encoder": earlier.encoder,
        "second_encoder": earlier.second_encoder,
        "text_prefix": earlier.text_prefix or "",
    }
    if earlier.syntax and syntax:
        inherited["syntax_width"] = earlier.syntax_width
    if public_name(settings.model.encoder) == earlier.encoder:
        del inherited["encoder"]  # the folder that it came from, which LAKM needs
    for key, value in inherited.items():
        if chosen.get(key) is not None and getattr(settings.model, key) != value:
            raise CosyError(f"The model in {folder} has {key}={value}. With --init, leave it out.")
    if earlier.task == settings.model.task and settings.model.pairs_apart is None:
        inherited["pairs_apart"] = bool(earlier.pairs_apart)
    if (earlier.task, earlier.syntax) == (settings.model.task, syntax):
        inherited["pooling"] = settings.model.pooling or earlier.pooling
    if manifest.parser and syntax and "parser" not in chosen:
        inherited["parser"] = saved_name(earlier.parser, manifest.parser, folder / PARSER)
    if folder != Path(init).expanduser():  # from the Hub: the whole run has one commit
        inherited["init"] = str(folder)
    return settings.changed(**inherited)


def is_checkpoint(folder: Path) -> bool:
    """Tell whether the folder holds a `transformers` model, and none of ours."""
    return (folder / "config.json").is_file() and not (folder / MANIFEST).exists()


def _with_full_names(chosen: Mapping[str, Any]) -> dict[str, Any]:
    """Spell out short names of encoders. `auto` is the same as no choice."""
    named = {k: v for k, v in chosen.items() if k not in {"encoder", "method"} or v != AUTO}
    for key in ("second_encoder", "encoder"):
        if isinstance(name := named.get(key), str) and not Path(name, "config.json").is_file():
            named |= dict(zip((key, "second_encoder"), full_names(name), strict=False))
    return named


def _method_of(manifest: Manifest) -> dict[str, Any]:
    """With any change that was made to it. What suits the data is decided anew."""
    kept = OF_A_METHOD - {*PAPERS_TRAINING, "label_smoothing"}
    values = manifest.settings | manifest.model.model_dump()
    return {name: value for name, value in values.items() if name in kept}


def _saved_model(settings: Settings) -> Path | None:
    folder = Path(init).expanduser() if (init := settings.training.init) else None
    return None if folder is None or is_checkpoint(folder) else folder


def earlier_scores(settings: Settings) -> dict[str, float] | None:
    """Return what the saved model that a run starts from scored on its held-out rows."""
    if not (folder := _saved_model(settings)):
        return None
    if (manifest := Manifest.read(folder)).model.task != settings.model.task:
        return None
    scores: dict[str, float] | None = saved_scores(folder).get("dev", {}).get("average")
    return scores or manifest.training.get("start_scores")  # an adapted model holds out no rows


def encoder_licence(settings: Settings) -> str | None:
    if folder := _saved_model(settings):
        licence: str | None = Manifest.read(folder).training.get("encoder_licence")
        return licence
    return published_licence(encoder_folder(settings.training.init or settings.model.encoder))


def starting_checkpoint(settings: Settings) -> Path | None:
    init = settings.training.init
    return Path(init) if init and not _saved_model(settings) else None


def starting_encoders(settings: Settings) -> tuple[Encoder, Encoder | None]:
    """Open the encoder, and the second one if the model has two."""
    if folder := _saved_model(settings):
        manifest = Manifest.read(folder)
        return saved_encoder(folder, manifest), saved_second_encoder(folder, manifest)
    model = settings.model
    second = open_encoder(model.second_encoder, "") if model.second_encoder else None
    return open_encoder(settings.training.init or model.encoder, model.text_prefix), second


def open_encoder(name: str, prefix: str | None = None) -> Encoder:
    """Open a pretrained encoder. Unless it is given a prefix, it has its published prompt."""
    folder = encoder_folder(name)
    if prefix is None:
        prefix = published_prompt(folder) or text_prefix_of(name)
    return Encoder(folder, name=name, text_prefix=prefix)


def starting_parser(settings: Settings) -> ParsingService | None:
    if not settings.model.syntax:
        return None
    machine = settings.machine
    name, builtin = settings.model.parser, shipped_for(settings.model.encoder)
    return ParsingService(open_parser(name, machine.device, machine.precision, builtin=builtin))


def has_new_syntax_layers(settings: Settings) -> bool:
    folder = _saved_model(settings)
    is_inherited = folder is not None and Manifest.read(folder).model.syntax
    return settings.model.syntax and not is_inherited


def inherit_weights(network: Network, task: Task[Any]) -> list[int] | None:
    """Take the syntax layers from `init`, and for the same task the head's rows of known labels.

    Returns the outputs whose rows were kept, or None for a new head.
    """
    if (folder := _saved_model(task.settings)) is None:
        return None
    earlier = Manifest.read(folder)
    weights, needed = saved_weights(folder, earlier), network.own_weights()
    head = {name: weights.pop(name) for name in list(weights) if name.startswith("head.")}
    then, now = earlier.model, task.settings.model
    is_alike = (then.task, then.syntax) == (now.task, now.syntax)
    is_alike &= (then.pooling == "published") == (now.pooling == "published")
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
