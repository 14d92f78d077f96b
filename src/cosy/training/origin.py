"""Open what a run starts from: a pretrained encoder, a fine-tuned checkpoint or a saved model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from cosy import progress
from cosy.config.settings import Settings
from cosy.errors import listed
from cosy.hub import encoder_folder
from cosy.nn.encoder import Encoder
from cosy.nn.network import Network
from cosy.nn.outputs import MAIN_HEAD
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

    def held_out_scores(self, task: str) -> dict[str, float] | None:
        if self.manifest.head.task != task:
            return None
        scores: dict[str, float] | None = saved_scores(self.folder).get("dev", {}).get("average")
        return scores or self.manifest.training.get("start_scores")  # `adapt` holds out no rows

    def load_into(self, network: Network, task: Task[Any]) -> list[int] | None:
        """Load the syntax layers and, for the same task, the head's rows for the known labels.

        Return the indices of the logits whose weights were kept, or None for a new head.
        """
        weights, prefix = saved_weights(self.folder, self.manifest), f"heads.{MAIN_HEAD}."
        head = {name: weights.pop(name) for name in list(weights) if name.startswith(prefix)}
        old, new = self.manifest.to_settings(), task.settings.model
        labels = self.manifest.head.labels
        is_compatible = (old.task, old.syntax) == (new.task, new.syntax)
        is_compatible &= (old.pooling == "published") == (new.pooling == "published")
        names = task.logit_names(task.labels)
        old_rows = {name: index for index, name in enumerate(task.logit_names(labels))}
        kept = [index for index, name in enumerate(names) if name in old_rows]
        known = set(task.labels) & set(labels)
        if not is_compatible or task.settings.training.new_head or (task.labels and not known):
            head, summary = {}, "a new head"
        elif tuple(labels) == task.labels:
            summary = "its own head"
        else:
            for name in (f"{prefix}linear.weight", f"{prefix}linear.bias"):
                rows = network.non_encoder_weights()[name].to("cpu", copy=True)
                rows[kept] = head[name][[old_rows[names[index]] for index in kept]]
                head[name] = rows
            summary = f"what its head knows of {len(known):,} of the {len(task.labels):,} labels"
            if lost := [label for label in labels if label not in task.labels]:
                progress.warn(f"No training row has {listed(lost)}, so the new model lacks them.")
        network.load_state_dict(weights | head, strict=False)
        progress.note(f"Starting from {self.folder}, with {summary}.")
        return kept if head else None
