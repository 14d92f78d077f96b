"""Speed up dropout on a CPU, where torch's random draws take up to a tenth of a step."""

import numpy as np
import torch
from torch import Tensor, nn

_LEVELS = 1 << 16


def dropout(values: Tensor, probability: float) -> Tensor:
    """Apply dropout. On a CPU, `probability` is rounded to a multiple of 1/65,536."""
    threshold = round(probability * _LEVELS)
    if not values.is_cpu or not 0 < threshold < _LEVELS:
        return nn.functional.dropout(values, probability)
    # Seeded from torch, whose state is the one that checkpoints and recomputation restore.
    generator = np.random.SFC64(torch.randint(1 << 62, (2,)).numpy())
    draws = generator.random_raw(values.numel() // 4 + 1).view(np.uint16)[: values.numel()]
    keep_mask = torch.from_numpy((draws >= threshold).view(np.uint8)).view(values.shape)
    return values * keep_mask.to(values.dtype).mul_(_LEVELS / (_LEVELS - threshold))


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p) if self.training else input


def use_fast_dropout(network: nn.Module) -> None:
    for name, module in list(network.named_modules()):
        if type(module) is nn.Dropout:
            network.set_submodule(name, Dropout(module.p).train(module.training))
