"""A network with no syntax as the weights of a stock `transformers` model.

A stock classifier reads the first token, through a `tanh`. Ours reads the mean of the tokens. So
one more layer is added, in which attention is even and the values are our logits: every token
then holds their mean. Two huge constants beside them keep the layer norms from rescaling it.
"""

import math

import torch
from torch import Tensor

from cosy.errors import CosyError

_GAIN = 1e6  # over the states that the layer adds its output to
_CONSTANT = 1e4  # over the logits
_NEARLY_LINEAR = 1e-4  # a scale on which `tanh` changes nothing

Weights = dict[str, Tensor]


def averaging_layer(like: Weights, weight: Tensor, bias: Tensor) -> tuple[Weights, float]:
    """For the `[labels, width]` head, and a layer's weights by name. Also returns the factor by
    which its first outputs are smaller than the logits."""
    labels, width = weight.shape
    if labels + 3 > width:
        raise CosyError(f"This encoder's stock form holds at most {width - 3} labels. Use ONNX.")
    layer = {
        name: torch.ones_like(own) if name.endswith("LayerNorm.weight") else torch.zeros_like(own)
        for name, own in like.items()
    }
    values, shifts = layer["attention.self.value.weight"], layer["attention.self.value.bias"]
    values[:labels], shifts[:labels] = weight, bias
    values[labels], shifts[labels] = -weight.sum(dim=0), -bias.sum()  # so that the mean is 0
    layer["attention.output.dense.weight"] = _GAIN * torch.eye(width)
    layer["attention.output.dense.bias"][-2:] = _GAIN * _CONSTANT * torch.tensor([1, -1])
    return layer, _CONSTANT * math.sqrt(2 / width)


def first_token_head(weight: Tensor, bias: Tensor) -> tuple[Weights, Weights]:
    """The layers before and after the `tanh`, which together give `weight @ state + bias`."""
    labels, width = weight.shape
    if labels > width:
        raise CosyError(f"This encoder's stock form holds at most {width} labels. Use ONNX.")
    before = torch.zeros(width, width)
    before[:labels] = _NEARLY_LINEAR * weight
    after = torch.eye(labels, width) / _NEARLY_LINEAR
    return {"weight": before, "bias": torch.zeros(width)}, {"weight": after, "bias": bias}
