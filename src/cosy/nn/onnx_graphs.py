"""Networks, written as ONNX graphs."""

import logging
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from cosy.nn.encoder import Encoder
from cosy.nn.graph_attention import Graph
from cosy.nn.inputs import Inputs
from cosy.nn.matching import Words
from cosy.nn.network import Network

# An axis with a name may have any size. It is traced at this one: no two alike, and none 0 or 1.
_SIZES = {"batch": 2, "tokens": 7, "edges": 3, "letters": 11, "states": 13, "words": 5}
_MASKS = {"mask", "choices", "letter_mask"}
_INT8_BLOCK = 64

Axes = tuple[str | int, ...]


def write_network(network: Network, path: Path, *, int8: bool) -> None:
    """The network is of no further use afterwards."""

    by_token = ("batch", "tokens")
    inputs: dict[str, Axes] = dict.fromkeys(("ids", "type_ids", "mask", "choices"), by_token)
    if network.settings.syntax:
        inputs |= {"tags": by_token} | dict.fromkeys(Graph._fields, ("edges",))
    if network.matching:
        inputs |= dict.fromkeys(Words._fields, by_token)

    def logits(*tensors: Tensor) -> Any:
        return network(Inputs.named(dict(zip(inputs, tensors, strict=True))))

    simplify(network.encoder, int8=int8)
    write_graph(Call(network, logits), inputs, ["logits"], path, int8=int8)


class Call(nn.Module):
    def __init__(self, owner: nn.Module, function: Callable[..., Any]) -> None:
        super().__init__()
        self.owner, self.function = owner, function

    def forward(self, inputs: list[Tensor]) -> Any:
        return self.function(*inputs)


class _Int8Embedding(nn.Module):
    """Most of a multilingual encoder's size is this table. Each row has a scale of its own."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.scales = nn.Buffer(table.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127)
        self.levels = nn.Buffer((table / self.scales).round_().to(torch.int8))

    def forward(self, ids: Tensor) -> Tensor:
        look_up = nn.functional.embedding
        return look_up(ids, self.levels).float() * look_up(ids, self.scales)


def simplify(encoder: Encoder, *, int8: bool) -> None:
    encoder.keep_padding()
    if int8:
        table = encoder.transformer.get_input_embeddings().weight.detach()
        encoder.transformer.set_input_embeddings(_Int8Embedding(table))


def write_graph(
    call: Call, inputs: Mapping[str, Axes], outputs: list[str], path: Path, *, int8: bool = False
) -> None:
    named = [
        {at: axis for at, axis in enumerate(axes) if axis in _SIZES} for axes in inputs.values()
    ]
    with torch.no_grad(), _quiet():
        program = torch.onnx.export(
            call.eval(),
            ([_stand_in(name, axes) for name, axes in inputs.items()],),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=(named,),
            verbose=False,
        )
        assert program is not None
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()  # tracebacks, with this machine's paths
        if int8:
            _save_in_int8(program.model_proto, path)
        else:
            program.save(path, external_data=True)


def _stand_in(name: str, axes: Axes) -> Tensor:
    shape = [_SIZES[axis] if isinstance(axis, str) else axis for axis in axes]
    kind = torch.bool if name in _MASKS else torch.float32 if "states" in name else torch.int64
    return torch.ones(shape, dtype=kind)


def _save_in_int8(model: Any, path: Path) -> None:
    """With a scale for each small block. One scale for a whole tensor is ruined by the few huge
    channels of these encoders, and makes a row's result depend on the rest of its batch."""
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(
        model, bits=8, block_size=_INT8_BLOCK, is_symmetric=True, accuracy_level=4
    )
    quantizer.process()
    quantizer.model.save_model_to_file(str(path), use_external_data_format=True)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantizer report on their own workings."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
