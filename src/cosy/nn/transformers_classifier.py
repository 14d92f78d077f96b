"""Express a classifier with no syntax as the weights of a plain `transformers` model.

A plain classifier reads the first token through a `tanh`, but ours uses mean pooling. So one more
layer is added, whose attention is uniform and whose values are our logits: every token then holds
their mean. Two huge constants beside them keep the layer norms from rescaling it.
"""

import math

import torch
from torch import Tensor

from cosy.errors import CosyError

_GAIN = 1e6  # large enough to swamp the residual connection
_CONSTANT = 1e4  # large enough to swamp the logits in a layer norm
_NEARLY_LINEAR = 1e-4  # at this scale, `tanh` is almost the identity

Weights = dict[str, Tensor]


def averaging_layer(like: Weights, weight: Tensor, bias: Tensor) -> tuple[Weights, float]:
    """Build a layer shaped as `like` that applies a `[labels, width]` head and mean-pools.

    Also return the factor by which the layer's first outputs are smaller than the logits.
    """
    labels, width = weight.shape
    if labels + 3 > width:
        raise CosyError(f"A transformers export holds at most {width - 3} labels here. Use ONNX.")
    layer = {
        name: torch.ones_like(old) if name.endswith("LayerNorm.weight") else torch.zeros_like(old)
        for name, old in like.items()
    }
    values, shifts = layer["attention.self.value.weight"], layer["attention.self.value.bias"]
    values[:labels], shifts[:labels] = weight, bias
    values[labels], shifts[labels] = -weight.sum(dim=0), -bias.sum()  # so that the mean is 0
    layer["attention.output.dense.weight"] = _GAIN * torch.eye(width)
    layer["attention.output.dense.bias"][-2:] = _GAIN * _CONSTANT * torch.tensor([1, -1])
    return layer, _CONSTANT * math.sqrt(2 / width)


def first_token_head(weight: Tensor, bias: Tensor) -> tuple[Weights, Weights]:
    """Return the layers around the `tanh`, which together compute `weight @ state + bias`."""
    labels, width = weight.shape
    if labels > width:
        raise CosyError(f"A transformers export holds at most {width} labels here. Use ONNX.")
    before = torch.zeros(width, width)
    before[:labels] = _NEARLY_LINEAR * weight
    after = torch.eye(labels, width) / _NEARLY_LINEAR
    return {"weight": before, "bias": torch.zeros(width)}, {"weight": after, "bias": bias}
