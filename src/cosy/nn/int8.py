"""An encoder in 8-bit integers, for exporting. No row's result depends on another's."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from cosy.nn.encoder import Encoder
from cosy.nn.packing import Packing

# A CPU with no VNNI adds two products in 16 bits, which 7-bit weights never overflow.
_LARGEST_WEIGHT = 63
_ZERO = 128
_OUTLIER = 2.0  # times the usual channel's size


class _Embedding(nn.Module):
    """Most of a multilingual encoder's size is this table. Each row has a scale of its own."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.scales = nn.Buffer(table.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127)
        self.levels = nn.Buffer((table / self.scales).round_().to(torch.int8))

    def forward(self, ids: Tensor) -> Tensor:
        look_up = nn.functional.embedding
        return look_up(ids, self.levels).float() * look_up(ids, self.scales)


class _Linear(nn.Module):
    """Each token has a scale of its own, and so has each output.

    A few channels of these encoders are huge, and would leave the rest no precision. They are
    damped on the way in and the weights make up for it, as in SmoothQuant (Xiao et al. 2023).
    """

    def __init__(self, linear: nn.Linear, sizes: Tensor | None) -> None:
        super().__init__()
        weight = linear.weight.detach()
        self.damping: Tensor | None = None
        if sizes is not None:
            self.damping = (_OUTLIER * sizes.median() / sizes).clamp(max=1).nan_to_num(1)
            weight = weight / self.damping
        self.scales = nn.Buffer(weight.abs().amax(dim=1).clamp(min=1e-12) / _LARGEST_WEIGHT)
        self.levels = nn.Buffer((weight.T / self.scales).round().to(torch.int8).contiguous())
        self.step = nn.Buffer(torch.tensor(1 / 127))
        self.zero = nn.Buffer(torch.tensor(_ZERO, dtype=torch.uint8))
        self.bias = linear.bias

    def forward(self, states: Tensor) -> Tensor:
        states = states if self.damping is None else states * self.damping
        reach = torch.maximum(states.amax(-1, keepdim=True), -states.amin(-1, keepdim=True)) + 1e-9
        levels = torch.onnx.ops.symbolic(
            "QuantizeLinear",
            (states / reach, self.step, self.zero),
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
        return product * reach if self.bias is None else product * reach + self.bias


@torch.no_grad()
def quantize(encoder: Encoder, samples: Sequence[str]) -> None:
    """It can then only be exported. `samples` show which channels are huge."""
    transformer = encoder.transformer.eval()
    linears = {name: own for name, own in transformer.named_modules() if type(own) is nn.Linear}
    sizes: dict[str, Tensor] = {}

    def measure(name: str, layer: nn.Module, inputs: tuple[Any, ...]) -> None:
        size = inputs[0].abs().flatten(0, -2).amax(dim=0)
        sizes[name] = torch.maximum(size, sizes.get(name, size))

    hooks = [
        own.register_forward_pre_hook(partial(measure, name))
        for name, own in linears.items()
        # The others' inputs are large in a token, not in a channel.
        if own.in_features == encoder.width
    ]
    room = encoder.max_tokens - encoder.tokenizer.special_count(1)
    for tokens in encoder.tokenizer.tokenize(samples):
        ids = torch.from_numpy(encoder.tokenizer.frame(tokens.ids[:room]).ids).long()[None]
        mask = torch.ones_like(ids, dtype=torch.bool)
        encoder(ids, torch.zeros_like(ids), mask, Packing.in_graph(mask, torch.arange(ids.numel())))
    for hook in hooks:
        hook.remove()
    for name, linear in linears.items():
        transformer.set_submodule(name, _Linear(linear, sizes.get(name)))
    transformer.set_input_embeddings(_Embedding(transformer.get_input_embeddings().weight.detach()))
