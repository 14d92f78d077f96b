"""Compute the loss on labelled rows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from cosy.config.settings import Settings
from cosy.nn.inputs import Inputs
from cosy.nn.network import tokens_read
from cosy.nn.outputs import MAIN_HEAD
from cosy.runtime.torch_backend import TorchBackend
from cosy.text.features import Features
from cosy.training.token_masking import TokenMasking

if TYPE_CHECKING:
    from cosy.syntax.counterfactual import CounterfactualLoss

# A tagger's loss is a mean over mostly easy tokens, so a label's loss would drown it.
_TOKEN_LOSS_WEIGHT = 4


class Supervised(nn.Module):
    """Computes the task's loss, plus the terms of any `regulariser`."""

    def __init__(self, backend: TorchBackend, settings: Settings) -> None:
        super().__init__()
        self.backend, self.network, self.settings = backend, backend.network, settings
        self.regulariser: CounterfactualLoss | None = None
        self.has_custom_loss = False
        share, layer = settings.training.token_masking, settings.training.frozen_layers or 0
        self._masking = None
        if share and layer < backend.network.encoder.depth:
            self._masking = TokenMasking(backend, share=share, layer=layer)

    def forward(self, rows: Sequence[Features]) -> Tensor:
        network, regulariser = self.network, self.regulariser
        inputs = self.backend.inputs(rows)
        edits = [self._masking.draw(rows)] if self._masking and self.training else []
        factual, parts = network.features(network.hidden_states(inputs, edits), inputs)
        branches = []
        if regulariser and network.syntax and parts:
            branches = regulariser.branches(network.syntax, parts, inputs)
        if MAIN_HEAD in network.heads:
            logits = network.logits(factual, inputs.choices)
            loss = self._losses(MAIN_HEAD, logits, rows).mean()
        else:
            loss, logits = self._joint_loss(factual, inputs, rows)
        terms = regulariser.terms(factual, branches, inputs.mask, logits) if regulariser else ()
        return sum(terms, loss)

    def _losses(self, name: str, logits: Tensor, rows: Sequence[Features]) -> Tensor:
        head, tensor = self.network.head_named(name), self.backend.hardware.tensor
        targets = tensor(head.collate([row.target for row in rows]))
        return head.losses(logits, targets) * tensor(np.array([r.weight for r in rows], np.float32))

    def _joint_loss(
        self, features: Tensor, inputs: Inputs, rows: Sequence[Features]
    ) -> tuple[Tensor, Tensor]:
        """Add up each head's loss on the rows that have its target. Also return the last logits."""
        losses = []
        for name in self.network.heads:
            tokens = tokens_read(self.network.head_named(name), inputs)
            logits = self.network.logits(features, tokens, name)
            losses.append(0 * logits.sum())  # so that every process has a gradient for every head
            if indices := [index for index, row in enumerate(rows) if name in row.target]:
                own = [rows[index].target[name] for index in indices]
                is_by_token = logits.ndim > 2
                chosen = logits[indices, : max(map(len, own))] if is_by_token else logits[indices]
                weight = _TOKEN_LOSS_WEIGHT if is_by_token else 1
                losses.append(weight * self._losses(name, chosen, own).sum() / len(rows))
        return torch.stack(losses).sum(), logits
