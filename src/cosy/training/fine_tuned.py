"""Reuse the head of a fine-tuned `transformers` checkpoint that a run starts from."""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import nn

from cosy import progress
from cosy.errors import listed
from cosy.nn.pretrained import FineTunedHead, load_fine_tuned_head
from cosy.tasks.labels import normalise_label
from cosy.tasks.regress.task import Regress
from cosy.tasks.task import Task


class KeptHead(NamedTuple):
    head: FineTunedHead
    rows: dict[int, int]  # from the task's logit index to the checkpoint's


def matching_heads(task: Task[Any], folder: Path) -> dict[str | None, KeptHead]:
    """Return the checkpoint's head for each of the task's parts that it matches."""
    heads = {target: _matching_head(part, folder) for target, part in task.parts.items()}
    return {target: head for target, head in heads.items() if head}


def _matching_head(task: Task[Any], folder: Path) -> KeptHead | None:
    """Return the checkpoint's head if it does this task, with the outputs that match by name."""
    head = None if task.settings.training.new_head else load_fine_tuned_head(folder)
    # A sequence classifier reads the first token, which syntax never reaches.
    if not head or head.task != task.hub_tag or (head.pooling and task.settings.model.syntax):
        progress.note("Starting from the checkpoint's encoder, with a new head.")
        return None
    if not task.labels:
        is_same = len(head.labels) == (1 if isinstance(task, Regress) else 2)
        rows = {index: index for index in range(len(head.labels))} if is_same else {}
    else:
        rows = _rows_by_name(task.logit_names(task.labels), head.labels)
    if not rows or (head.task == "token-classification" and len(rows) == 1):  # `O` alone
        progress.warn(
            f"The checkpoint's head has {listed(head.labels, 6)}, and the training rows do not, so "
            "the run starts a new head. To keep it, use its names with --map-label OLD=NEW."
        )
        return None
    outputs = len(task.logit_names(task.labels)) or len(rows)
    progress.note(f"Keeping the checkpoint's head for {len(rows)} of {outputs} outputs.")
    return KeptHead(head, rows)


def _rows_by_name(outputs: list[str], labels: list[str]) -> dict[int, int]:
    names = [normalise_label(label).removeprefix("label_") for label in labels]
    # A tagger in the IOB1 scheme may have no `B-` for a label.
    row_of = {f"b-{name[2:]}": row for row, name in enumerate(names) if name.startswith("i-")}
    row_of |= {name: row for row, name in enumerate(names)}
    output_names = [normalise_label(output).removeprefix("label_") for output in outputs]
    return {index: row_of[name] for index, name in enumerate(output_names) if name in row_of}


@torch.no_grad()
def copy_head(kept: KeptHead, head: nn.Module, task: Task[Any]) -> list[int]:
    """Copy the matching rows into the new head, and return their logit indices."""
    linear = head.linear
    assert isinstance(linear, nn.Linear)
    targets, sources = list(kept.rows), list(kept.rows.values())
    weight, bias = (part[sources].to(linear.weight) for part in (kept.head.weight, kept.head.bias))
    if isinstance(task, Regress):  # its head is standardised, and also reads a pair's cosine
        weight = nn.functional.pad(weight, (0, 1)) / task.state.deviation
        bias = (bias - task.state.mean) / task.state.deviation
    linear.weight[targets], linear.bias[targets] = weight, bias
    return targets
