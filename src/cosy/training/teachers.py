"""Describe a teacher that is not a cosy model: a `transformers` checkpoint, or a function."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeAlias

import torch

from cosy.errors import CosyError
from cosy.io.write.local_paths import public_name
from cosy.nn.hardware import Hardware
from cosy.nn.pretrained import checkpoint_outputs, load_pipeline

Labeller: TypeAlias = Callable[[list[str]], Iterable[Any]]

ANSWER_COLUMNS = {"classify": "label", "multilabel": "labels", "regress": "score", "tag": "spans"}

_DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}
_BYTES_PER_READ = 1 << 20


@dataclass(frozen=True, kw_only=True)
class Teacher:
    name: str
    task: str
    ask: Labeller
    default_count: int
    labels: tuple[str, ...] = ()  # if they are known before it answers
    version: str = ""  # it tells apart two checkpoints that were saved under one name

    @classmethod
    def of_function(cls, function: Labeller, task: str) -> Self:
        if task not in ANSWER_COLUMNS:
            raise CosyError(
                f"A function can teach {', '.join(ANSWER_COLUMNS)}, but the task is {task!r}."
            )
        name = getattr(function, "__name__", type(function).__name__)
        return cls(name=f"the function {name}", task=task, ask=function, default_count=500)

    @classmethod
    def of_checkpoint(cls, name: str, folder: Path, hardware: Callable[[], Hardware]) -> Self:
        """Read the checkpoint's task and labels. Its weights are loaded at the first question."""
        task, labels = checkpoint_outputs(folder, name)

        @cache
        def pipeline() -> Any:
            chosen = hardware()
            dtype = _DTYPES.get(chosen.precision, torch.float32)
            return load_pipeline(folder, by_token=task == "tag", device=chosen.device, dtype=dtype)

        def ask(texts: list[str]) -> list[object]:
            return [_answer(task, found) for found in pipeline()(texts, batch_size=len(texts))]

        return cls(
            name=public_name(name),
            task=task,
            ask=ask,
            default_count=2000,
            labels=labels,
            version=_weights_digest(folder),
        )


def _answer(task: str, found: list[dict[str, Any]]) -> object:
    """Convert a pipeline's output for one text into the cell that `train` reads."""
    if task == "tag":
        return [{"start": s["start"], "end": s["end"], "label": s["entity_group"]} for s in found]
    if task == "multilabel":
        return sorted(row["label"] for row in found if row["score"] >= 0.5)
    return max(found, key=lambda row: row["score"])["label"]


def _weights_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted([*folder.glob("model*.safetensors"), *folder.glob("pytorch_model*.bin")]):
        with path.open("rb") as file:
            while block := file.read(_BYTES_PER_READ):
                digest.update(block)
    return digest.hexdigest()[:8]
