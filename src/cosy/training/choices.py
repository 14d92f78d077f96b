"""Collect the user's settings and inherited ones. `config.defaults.configure` decides the rest."""

import os
from collections.abc import Collection, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from cosy import progress
from cosy.config.encoders import AUTO, full_names
from cosy.config.methods import METHODS, PAPERS_TRAINING
from cosy.config.settings import GROUPS, Settings, with_method
from cosy.config.sources import gather_choices
from cosy.errors import CosyError
from cosy.io.write.local_paths import public_name
from cosy.runtime.storage.checksums import verify
from cosy.runtime.storage.folder import PARSER
from cosy.runtime.storage.manifest import Manifest
from cosy.runtime.storage.remote import model_folder
from cosy.tasks.registry import resolve, unused_settings
from cosy.training.origin import is_checkpoint

# Importing one of these registers its settings and its planners.
PLUGINS = ("cosy.research.plugin",)

_FEW_SHOT = {"epochs": 3, "learning_rate": 1e-5, "batch_size": 32, "warmup": 0, "holdout": 0}
_WITH_A_POOL = {"head_start": "random", "label_names": False, "holdout": 0}
_FIXED_BY_ADAPT = (
    "task",
    "target",
    "method",
    "pooling",
    "syntax",
    "syntax_width",
    "gate",
    "matching",
)


def user_choices(
    config: str | os.PathLike[str] | None, keywords: Mapping[str, Any]
) -> dict[str, Any]:
    """Merge the config file with the keywords, and expand the encoders' short names."""
    for plugin in PLUGINS:
        import_module(plugin)
    choices = gather_choices(config, keywords)
    for key in ("second_encoder", "encoder"):
        if isinstance(name := choices.get(key), str) and not Path(name, "config.json").is_file():
            choices |= dict(zip((key, "second_encoder"), full_names(name), strict=False))
    return choices


def refuse_unused(choices: Mapping[str, Any], settings: Settings, data: Collection[str]) -> None:
    for name, reason in unused_settings(settings, data).items():
        if choices.get(name) is not None:
            raise CosyError(f"The setting {name} would do nothing, since {reason}. Leave it out.")


def settings_for_training(
    choices: Mapping[str, Any], inherited: Mapping[str, Any] = {}
) -> Settings:
    """Validate the choices. A saved `init` supplies its encoder, and by default its method."""
    choices = {k: v for k, v in choices.items() if k not in {"encoder", "method"} or v != AUTO}
    settings = resolve(choices, inherited)
    if (init := settings.training.init) is None:
        return settings
    name = choices["init"] if isinstance(choices["init"], os.PathLike) else init
    folder = model_folder(name, or_checkpoint=True)
    if is_checkpoint(folder):
        if "encoder" in choices or settings.model.second_encoder:
            raise CosyError(f"The checkpoint {init} is the encoder. With --init, leave that out.")
        method = with_method({**choices, "task": None})["method"]
        return resolve({**choices, "method": method}).changed(encoder=init, init=str(folder))
    manifest = Manifest.read_original(folder)
    verify(folder, manifest.checksums)
    if "method" not in choices:
        # Settings that depend on the data are decided again.
        names = {"method"}.union(*METHODS.values()) - {*PAPERS_TRAINING, "label_smoothing"}
        settings = resolve(choices, _saved_values(manifest, names) | dict(inherited))
    if folder != Path(init).expanduser():  # from the Hub, so the whole run uses one commit
        settings = settings.changed(init=str(folder))
    return settings.changed(**_architecture_of(manifest, folder, choices, settings))


def settings_for_adapting(choices: Mapping[str, Any], folder: Path, *, has_pool: bool) -> Settings:
    """Apply the choices to the saved model's settings, and refuse to change its architecture."""
    manifest = Manifest.read(folder)
    kept = [name for group in GROUPS for name in group.kept_by_adapt]
    inherited = _saved_values(manifest, [*_FIXED_BY_ADAPT, "max_length", "clean", *kept])
    inherited |= manifest.head.options
    inherited = (_WITH_A_POOL if has_pool else PAPERS_TRAINING | _FEW_SHOT) | inherited
    settings = resolve(choices, inherited)
    for key in _FIXED_BY_ADAPT:
        if getattr(settings.model, key) != inherited[key]:
            raise CosyError(
                f"The model has {key}={inherited[key]}, which adapting keeps. "
                "To change it, use `cosy train --init MODEL`."
            )
    for group in settings.groups.values():
        inherited |= group.adapt_defaults()
    if (extra_loss := manifest.settings.get("extra_loss")) and "extra_loss" not in choices:
        progress.warn(
            f"The model was trained with extra_loss={extra_loss!r}. "
            "It is not run unless you set it again."
        )
    return settings_for_training({**choices, "init": folder}, inherited)


def _saved_values(manifest: Manifest, names: Collection[str]) -> dict[str, Any]:
    values = manifest.settings | manifest.to_settings().model_dump()
    return {name: value for name, value in values.items() if name in names}


def _architecture_of(
    manifest: Manifest, folder: Path, choices: Mapping[str, Any], settings: Settings
) -> dict[str, Any]:
    """Return the settings that the saved weights impose on a run that starts from them."""
    saved, model = manifest.to_settings(), settings.model
    imposed = saved.model_dump(include={"encoder", "second_encoder", "text_prefix"})
    if saved.syntax and model.syntax:
        imposed["syntax_width"] = saved.syntax_width
    if public_name(model.encoder) == saved.encoder:
        del imposed["encoder"]  # keep the folder that it came from, which LAKM needs
    for key, value in imposed.items():
        if choices.get(key) is not None and getattr(model, key) != value:
            raise CosyError(f"The model in {folder} has {key}={value}. With --init, leave it out.")
    if saved.task == model.task and model.pairs_apart is None:
        imposed["pairs_apart"] = saved.pairs_apart
    if (saved.task, saved.syntax) == (model.task, model.syntax):
        imposed["pooling"] = model.pooling or saved.pooling
    if manifest.syntax and model.syntax and "parser" not in choices:
        from cosy.syntax.component import Syntax

        identity = manifest.syntax.parser_identity
        imposed["parser"] = Syntax.saved_parser_name(saved.parser, identity, folder / PARSER)
    return imposed
