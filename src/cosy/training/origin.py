"""Open what a run starts from: a pretrained encoder, a fine-tuned checkpoint or a saved model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from torch import Tensor, nn

from cosy import progress
from cosy.config.encoders import short_name
from cosy.config.settings import Settings
from cosy.errors import listed
from cosy.hub import encoder_folder
from cosy.nn.encoder import Encoder
from cosy.nn.network import Network
from cosy.nn.outputs import MAIN_HEAD, head_name
from cosy.nn.profiles import text_prefix_of
from cosy.nn.published import published_prompt
from cosy.runtime.loading import saved_scores
from cosy.runtime.storage.folder import MANIFEST
from cosy.runtime.storage.manifest import Manifest
from cosy.runtime.storage.weights import saved_encoders, saved_weights
from cosy.tasks.task import Task


def is_checkpoint(folder: Path) -> bool:
    """Tell whether the folder holds a `transformers` model rather than a cosy model."""
    return (folder / "config.json").is_file() and not (folder / MANIFEST).exists()


def open_encoder(name: str, prefix: str | None = None) -> Encoder:
    """Open a pretrained encoder. The text prefix defaults to its published prompt."""
    folder = encoder_folder(name)
    if prefix is None:
        prefix = published_prompt(folder) or text_prefix_of(name)
    with progress.step(f"Loading the encoder {short_name(name)}"):
        return Encoder(folder, name=name, text_prefix=prefix)


def pretrained_encoders(settings: Settings) -> tuple[Encoder, Encoder | None]:
    model = settings.model
    second = open_encoder(model.second_encoder, "") if model.second_encoder else None
    return open_encoder(settings.training.init or model.encoder, model.text_prefix), second


@dataclass(frozen=True)
class SavedModel:
    """Reads the saved model that `init` names."""

    folder: Path
    manifest: Manifest

    @classmethod
    def of(cls, settings: Settings) -> Self | None:
        folder = Path(init).expanduser() if (init := settings.training.init) else None
        return cls(folder, Manifest.read(folder)) if folder and not is_checkpoint(folder) else None

    def encoders(self) -> tuple[Encoder, Encoder | None]:
        return saved_encoders(self.folder, self.manifest)

    def held_out_scores(self, task: str, target: str | None) -> dict[str, float] | None:
        if not (name := self._head_for(task, target)):
            return None
        dev, start = (
            saved_scores(self.folder).get("dev", {}),
            self.manifest.training.get("start_scores"),
        )
        if column := self.manifest.heads[name].target:
            dev, start = dev.get("targets", {}).get(column, {}), (start or {}).get(column)
        scores: dict[str, float] | None = dev.get("average")
        return scores or start  # `adapt` holds out no rows

    def _head_for(self, task: str, target: str | None) -> str | None:
        """Name that target's saved head. If a model has no targets, the task alone must match."""
        heads = [name for name, head in self.manifest.heads.items() if head.task == task]
        matches = (n for n in heads if n in {head_name(target), MAIN_HEAD} or target is None)
        return next(matches, None)

    def load_into(self, network: Network, task: Task[Any]) -> dict[str | None, list[int]]:
        """Load the syntax layers and, for the same task, a head's rows for the known labels.

        Return the indices of the logits whose weights were kept, for each head that is not new.
        """
        weights = saved_weights(self.folder, self.manifest)
        shared = {name: weight for name, weight in weights.items() if not name.startswith("heads.")}
        network.load_state_dict(shared, strict=False)
        kept: dict[str | None, list[int]] = {}
        for target, part in task.parts.items():
            head = network.head_named(head_name(target))
            indices, summary = self._load_head(head, part, target, weights)
            subject = f" for {target!r}" if target else ""
            progress.note(f"Starting from {self.folder}, with {summary}{subject}.")
            kept |= {} if indices is None else {target: indices}
        return kept

    def _load_head(
        self, head: nn.Module, task: Task[Any], target: str | None, weights: dict[str, Tensor]
    ) -> tuple[list[int] | None, str]:
        old, new, name = (
            self.manifest.to_settings(),
            task.settings.model,
            self._head_for(task.name, target),
        )
        is_compatible = old.syntax == new.syntax and not task.settings.training.new_head
        if not task.defaults.has_spans:
            is_compatible &= (old.pooling == "published") == (new.pooling == "published")
        labels = self.manifest.heads[name].labels if name else []
        known = set(task.labels) & set(labels)
        if not (name and is_compatible) or (task.labels and not known):
            return None, "a new head"
        prefix, summary = f"heads.{name}.", "its own head"
        own = {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}
        names = task.logit_names(task.labels)
        old_rows = {logit: index for index, logit in enumerate(task.logit_names(labels))}
        kept = [index for index, logit in enumerate(names) if logit in old_rows]
        if tuple(labels) != task.labels:
            for key in ("linear.weight", "linear.bias"):
                rows = head.state_dict()[key].to("cpu", copy=True)
                rows[kept] = own[key][[old_rows[names[index]] for index in kept]]
                own[key] = rows
            summary = f"what its head knows of {len(known):,} of the {len(task.labels):,} labels"
            if lost := [label for label in labels if label not in task.labels]:
                progress.warn(f"No training row has {listed(lost)}, so the new model lacks them.")
        head.load_state_dict(own, strict=False)
        return kept, summary
