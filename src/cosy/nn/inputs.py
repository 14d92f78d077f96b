"""What the network is given."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from torch import Tensor

from cosy.nn.encoder import LowerStates
from cosy.nn.graph_attention import Graph
from cosy.nn.matching import Words
from cosy.nn.packing import Packing


class Inputs(NamedTuple):
    """A batch. Its tensors are `[batch, tokens]`."""

    ids: Tensor
    type_ids: Tensor
    mask: Tensor
    choices: Tensor  # the tokens that the head may read, or point at
    tags: Tensor | None = None
    graph: Graph | None = None
    words: Words | None = None
    packing: Packing | None = None
    lower: LowerStates | None = None

    @classmethod
    def named(cls, tensors: Mapping[str, Tensor], packing: Packing | None = None) -> Self:
        """From the names that `cosy.text.batch.collate` gives."""
        graph, words = (
            [tensors[name] for name in kind._fields if name in tensors] for kind in (Graph, Words)
        )
        return cls(
            tensors["ids"],
            tensors["type_ids"],
            tensors["mask"],
            tensors["choices"],
            tensors.get("tags"),
            Graph(*graph) if graph else None,
            Words(*words) if words else None,
            packing,
        )
