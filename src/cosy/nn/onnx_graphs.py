"""Export networks as ONNX graphs."""

import hashlib
import logging
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from cosy.errors import CosyError
from cosy.nn.inputs import Graph, Inputs
from cosy.nn.matching import Words
from cosy.nn.network import Network
from cosy.nn.packing import Packing

# A named axis is dynamic. It is traced at this size; the sizes must differ, and not be 0 or 1.
_SIZES = {"batch": 2, "tokens": 7, "edges": 3, "letters": 11, "states": 13, "words": 5, "real": 9}
_SIZES |= {"second_tokens": 6, "second_real": 8}
_PAGE, _LINE = 4096, 64  # bytes; large weights start on a page, to be mapped into memory
_OLDEST_TORCH = "2.9"  # from which `torch.onnx.export` traces with `torch.export`
_MASKS = {"mask", "choices", "letter_mask", "second_mask"}

Axes = tuple[str | int, ...]


def require_exporter() -> None:
    if torch.__version__ < _OLDEST_TORCH:
        raise CosyError(
            f"Exporting needs torch {_OLDEST_TORCH} or later, and this is {torch.__version__}. "
            "Export the model's folder from another environment."
        )


def write_network(network: Network, path: Path) -> None:
    by_token = ("batch", "tokens")
    inputs: dict[str, Axes] = dict.fromkeys(("ids", "type_ids", "mask", "choices"), by_token)
    if network.syntax:
        inputs |= {"tags": by_token} | dict.fromkeys(Graph._fields, ("edges",))
    if network.matching:
        inputs |= dict.fromkeys(Words._fields, by_token)
    if network.encoder.is_packed:
        inputs["places"] = ("real",)
    if network.second_encoder:
        inputs |= dict.fromkeys(("second_ids", "second_mask"), ("batch", "second_tokens"))
        inputs["second_places"] = ("second_real",)

    def outputs(*tensors: Tensor) -> Any:
        named = dict(zip(inputs, tensors, strict=True))
        packing = Packing.in_graph(named["mask"], named["places"]) if "places" in named else None
        heads = network(Inputs.named(named, packing))
        return tuple(value for head in heads.values() for value in head.values())

    probe = torch.zeros(1, 1, network.pooling.input_width), torch.ones(1, 1, dtype=torch.bool)
    heads: Any = network.heads
    names = [f"{name}.{output}" for name in heads for output in heads[name].outputs(*probe)]
    write_graph(Call(network, outputs), inputs, names, path)


class Call(nn.Module):
    def __init__(self, owner: nn.Module, function: Callable[..., Any]) -> None:
        super().__init__()
        self.owner, self.function = owner, function

    def forward(self, inputs: list[Tensor]) -> Any:
        return self.function(*inputs)


def write_graph(call: Call, inputs: Mapping[str, Axes], outputs: list[str], path: Path) -> None:
    dynamic = [{i: name for i, name in enumerate(a) if name in _SIZES} for a in inputs.values()]
    with torch.no_grad(), _quiet():
        program = torch.onnx.export(
            call.eval(),
            ([_dummy_input(name, axes) for name, axes in inputs.items()],),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=(dynamic,),
            verbose=False,
        )
        assert program is not None
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()  # tracebacks, with this machine's paths
        program.save(path, external_data=True)


def _dummy_input(name: str, axes: Axes) -> Tensor:
    shape = [_SIZES[axis] if isinstance(axis, str) else axis for axis in axes]
    dtype = torch.bool if name in _MASKS else torch.float32 if "states" in name else torch.int64
    return torch.ones(shape, dtype=dtype)


def pool_weights(graphs: Sequence[Path], path: Path) -> None:
    """Move the weights of one folder's graphs to a single file, storing duplicates once."""
    import onnx
    from onnx.external_data_helper import ExternalDataInfo

    offsets: dict[bytes, int] = {}
    partial = path.with_suffix(".part")
    with partial.open("wb") as pooled:
        for graph in graphs:
            model, old_files = onnx.load(graph, load_external_data=False), set()
            for tensor in (t for t in model.graph.initializer if t.external_data):
                info = ExternalDataInfo(tensor)
                old_files.add(graph.parent / info.location)
                with (graph.parent / info.location).open("rb") as file:
                    file.seek(info.offset or 0)
                    content = file.read(info.length or -1)
                if (digest := hashlib.sha256(content).digest()) not in offsets:
                    alignment = _PAGE if len(content) > 16 * _PAGE else _LINE
                    pooled.write(bytes(-pooled.tell() % alignment))
                    offsets[digest] = pooled.tell()
                    pooled.write(content)
                entries = {"location": path.name, "offset": offsets[digest], "length": len(content)}
                del tensor.external_data[:]
                for key, value in entries.items():
                    tensor.external_data.add(key=key, value=str(value))
            onnx.save(model, graph)
            for name in old_files | {graph.with_name(f"{graph.name}.data")}:
                name.unlink(missing_ok=True)
    partial.replace(path)


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence the exporter's logs and warnings, which are about its own internals."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
