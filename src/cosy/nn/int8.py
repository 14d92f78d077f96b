"""Quantize an encoder to int8 for export. No row's result depends on the rest of its batch."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from cosy.nn import bert
from cosy.nn.encoder import Encoder
from cosy.nn.packing import Packing

# A CPU with no VNNI adds two products in 16 bits, which 7-bit weights never overflow.
_MAX_WEIGHT = 63
_ZERO_POINT = 128
_ROWS_PER_BLOCK = 256  # a copy of LaBSE's whole table would take 1.5 GB
_OUTLIER_RATIO = 2.0  # relative to the median channel's largest activation


class _Int8Embedding(nn.Module):
    """This table is most of a multilingual encoder's size. Each row has its own scale."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.scales = nn.Buffer(torch.empty(len(table), 1))
        self.levels = nn.Buffer(torch.empty(table.shape, dtype=torch.int8))
        for start in range(0, len(table), _ROWS_PER_BLOCK):
            rows = slice(start, start + _ROWS_PER_BLOCK)
            self.scales[rows] = table[rows].abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
            self.levels[rows] = (table[rows] / self.scales[rows]).round_()

    def forward(self, ids: Tensor) -> Tensor:
        look_up = nn.functional.embedding
        return look_up(ids, self.levels).float() * look_up(ids, self.scales)


class _Int8Linear(nn.Module):
    """This layer quantizes activations per token, and weights per output channel.

    A few outlier channels would leave the rest no precision. They are scaled down in the input and
    up in the weights, as in SmoothQuant (Xiao et al. 2023).
    """

    def __init__(self, linear: nn.Linear, maxima: Tensor | None) -> None:
        super().__init__()
        weight = linear.weight.detach()
        self.damping: Tensor | None = None
        if maxima is not None:
            self.damping = (_OUTLIER_RATIO * maxima.median() / maxima).clamp(max=1).nan_to_num(1)
            weight = weight / self.damping
        self.scales = nn.Buffer(weight.abs().amax(dim=1).clamp(min=1e-12) / _MAX_WEIGHT)
        self.levels = nn.Buffer((weight.T / self.scales).round().to(torch.int8).contiguous())
        self.step = nn.Buffer(torch.tensor(1 / 127))
        self.zero = nn.Buffer(torch.tensor(_ZERO_POINT, dtype=torch.uint8))
        self.bias = linear.bias

    def forward(self, states: Tensor) -> Tensor:
        states = states if self.damping is None else states * self.damping
        absmax = torch.maximum(states.amax(-1, keepdim=True), -states.amin(-1, keepdim=True)) + 1e-9
        levels = torch.onnx.ops.symbolic(
            "QuantizeLinear",
            (states / absmax, self.step, self.zero),
            dtype=torch.uint8,
            shape=states.shape,
        )
        product = torch.onnx.ops.symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            (levels, self.levels, self.step, self.scales, self.zero),
            dtype=torch.float32,
            shape=(*states.shape[:-1], len(self.scales)),
            version=1,
        )
        return product * absmax if self.bias is None else product * absmax + self.bias


@torch.no_grad()
def quantize(encoder: Encoder, samples: Sequence[str]) -> None:
    """Quantize in place, calibrating on `samples`. The encoder can then only be exported."""
    transformer = encoder.transformer.eval()
    modules = transformer.named_modules()
    linears = {name: part for name, part in modules if type(part) in (nn.Linear, bert.Linear)}
    maxima: dict[str, Tensor] = {}

    def measure(name: str, layer: nn.Module, inputs: tuple[Any, ...]) -> None:
        maximum = inputs[0].abs().flatten(0, -2).amax(dim=0)
        maxima[name] = torch.maximum(maximum, maxima.get(name, maximum))

    hooks = [
        layer.register_forward_pre_hook(partial(measure, name))
        for name, layer in linears.items()
        # The other layers' outliers are whole tokens, not channels.
        if layer.in_features == encoder.width
    ]
    max_length = encoder.max_tokens - encoder.tokenizer.special_count(1)
    for tokens in encoder.tokenizer.tokenize(samples):
        ids = torch.from_numpy(encoder.tokenizer.frame(tokens.ids[:max_length]).ids).long()[None]
        mask = torch.ones_like(ids, dtype=torch.bool)
        encoder(ids, torch.zeros_like(ids), mask, Packing.in_graph(mask, torch.arange(ids.numel())))
    for hook in hooks:
        hook.remove()
    for name, linear in linears.items():
        transformer.set_submodule(name, _Int8Linear(linear, maxima.get(name)))
    table = transformer.get_input_embeddings().weight.detach()
    transformer.set_input_embeddings(_Int8Embedding(table))
