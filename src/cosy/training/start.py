"""Where a run starts from: a pretrained encoder, or with `init` a saved model."""

from pathlib import Path
from typing import Any

from cosy import progress
from cosy.errors import CosyError
from cosy.hub import encoder_folder
from cosy.model.folder import PARSER
from cosy.model.manifest import Manifest
from cosy.model.remote import model_folder
from cosy.model.weights import saved_encoder, saved_weights
from cosy.nn.encoder import Encoder
from cosy.nn.network import Network
from cosy.parsers import open_parser, saved_name
from cosy.parsers.service import ParsingService
from cosy.settings import Settings
from cosy.tasks.base import Task


def inherit_settings(settings: Settings) -> Settings:
    """A saved model brings its encoder and, unless others are chosen, its parser and width."""
    if settings.init is None:
        return settings
    folder = model_folder(settings.init)
    manifest = Manifest.read_original(folder)
    inherited: dict[str, Any] = {"encoder": manifest.settings.encoder}
    if manifest.settings.syntax and settings.syntax:
        inherited["syntax_width"] = manifest.settings.syntax_width
    for key, value in inherited.items():
        if key in settings.model_fields_set and getattr(settings, key) != value:
            raise CosyError(f"The model in {folder} has {key}={value}. With --init, leave it out.")
    if manifest.parser and settings.syntax and "parser" not in settings.model_fields_set:
        copy = folder / PARSER
        inherited["parser"] = saved_name(manifest.settings.parser, manifest.parser, copy)
    if folder != Path(settings.init).expanduser():  # from the Hub: the whole run has one commit
        inherited["init"] = str(folder)
    return settings.model_copy(update=inherited)


def starting_encoder(settings: Settings) -> Encoder:
    if settings.init is not None:
        return saved_encoder(Path(settings.init).expanduser())
    return Encoder(encoder_folder(settings.encoder), name=settings.encoder)


def starting_parser(settings: Settings) -> ParsingService | None:
    if not settings.syntax:
        return None
    return ParsingService(open_parser(settings.parser, settings.device, settings.precision))


def inherit_weights(network: Network, task: Task[Any]) -> None:
    """Take the syntax layers from `init`, and its head too if task and labels are the same."""
    if task.settings.init is None:
        return
    folder = Path(task.settings.init).expanduser()
    earlier = Manifest.read(folder)
    then = earlier.settings.task, earlier.settings.syntax, tuple(earlier.labels)
    now = task.settings.task, task.settings.syntax, task.labels
    keeps_head = then == now and not task.settings.new_head
    weights = saved_weights(folder)
    network.load_state_dict(
        {name: w for name, w in weights.items() if keeps_head or not name.startswith("head.")},
        strict=False,
    )
    progress.note(f"Starting from {folder}, with {'its own' if keeps_head else 'a new'} head.")
