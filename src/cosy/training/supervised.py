"""Compute the loss on labelled rows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from torch import Tensor, nn

from cosy.config.settings import Settings
from cosy.runtime.torch_backend import TorchBackend
from cosy.text.features import Features
from cosy.training.token_masking import TokenMasking

if TYPE_CHECKING:
    from cosy.syntax.counterfactual import CounterfactualLoss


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
        network, regulariser, tensor = self.network, self.regulariser, self.backend.hardware.tensor
        inputs = self.backend.inputs(rows)
        edits = [self._masking.draw(rows)] if self._masking and self.training else []
        factual, parts = network.features(network.hidden_states(inputs, edits), inputs)
        branches = []
        if regulariser and network.syntax and parts:
            branches = regulariser.branches(network.syntax, parts, inputs)
        logits = network.logits(factual, inputs.choices)
        targets = tensor(network.head.collate([row.target for row in rows]))
        weights = tensor(np.array([row.weight for row in rows], np.float32))
        loss = (network.head.losses(logits, targets) * weights).mean()
        terms = regulariser.terms(factual, branches, inputs.mask, logits) if regulariser else ()
        return sum(terms, loss)
