"""Dropout with cheap draws. On a CPU, torch's own draws take up to a tenth of a training step."""

import numpy as np
import torch
from torch import Tensor, nn

_LEVELS = 1 << 16


def dropout(values: Tensor, share: float) -> Tensor:
    """As `torch.dropout` in training. On a CPU, `share` is rounded to a multiple of 1/65,536."""
    dropped = round(share * _LEVELS)
    if not values.is_cpu or not 0 < dropped < _LEVELS:
        return nn.functional.dropout(values, share)
    # Seeded from torch, whose state is the one that checkpoints and recomputation restore.
    generator = np.random.SFC64(torch.randint(1 << 62, (2,)).numpy())
    draws = generator.random_raw(values.numel() // 4 + 1).view(np.uint16)[: values.numel()]
    kept = torch.from_numpy((draws >= dropped).view(np.uint8)).view(values.shape)
    return values * kept.to(values.dtype).mul_(_LEVELS / (_LEVELS - dropped))


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p) if self.training else input


def quicken_dropout(network: nn.Module) -> None:
    for name, module in list(network.named_modules()):
        if type(module) is nn.Dropout:
            network.set_submodule(name, Dropout(module.p).train(module.training))
