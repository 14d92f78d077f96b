"""The loss on labelled rows."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from cosy.config.settings import Settings
from cosy.nn.edits import Edit
from cosy.research.extra_loss import ExtraLoss
from cosy.runtime.torch_backend import TorchBackend
from cosy.syntax.counterfactual import counterfactual_features, similarity
from cosy.text.features import Features
from cosy.training.token_masking import TokenMasking


class Supervised(nn.Module):
    """Eq. 7 of Yu et al. (2021): L = L_task + λ (L_cf1 + L_cf2)."""

    def __init__(
        self, backend: TorchBackend, settings: Settings, extra_loss: ExtraLoss | None = None
    ) -> None:
        super().__init__()
        self.backend, self.network = backend, backend.network
        self.settings, self.extra_loss = settings, extra_loss
        share, layer = settings.training.token_masking, settings.training.frozen_layers or 0
        self._masking = None
        if share and layer < backend.network.encoder.depth:
            self._masking = TokenMasking(backend, share=share, layer=layer)

    def noise(self, rows: Sequence[Features]) -> list[Edit]:
        return [self._masking.draw(rows)] if self._masking else []

    def forward(self, rows: Sequence[Features]) -> Tensor:
        network, settings, tensor = self.network, self.settings.loss, self.backend.hardware.tensor
        inputs = self.backend.inputs(rows)
        edits = self.noise(rows) if self.training else []
        factual, parts = network.features(network.encode(inputs, edits), inputs)
        counterfactuals = counterfactual_features(network, parts, inputs, settings) if parts else []
        logits = network.logits(factual, inputs.choices)
        targets = tensor(network.head.collate([row.target for row in rows]))
        weights = tensor(np.array([row.weight for row in rows], np.float32))
        loss = (network.head.losses(logits, targets) * weights).mean()

        weight = settings.counterfactual_weight
        weight *= network.encoder.width if settings.counterfactual_scale == "sum" else 1
        for features in counterfactuals:
            loss = loss + weight / settings.draws * similarity(factual, features, inputs.mask)
        if settings.norm_penalty:
            loss = loss + 2 * weight * similarity(factual, factual, inputs.mask)
        if self.extra_loss:
            loss = loss + self.extra_loss(factual, counterfactuals, inputs.mask, logits)
        return loss
