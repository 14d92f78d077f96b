"""Define the network's input tensors."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from torch import Tensor

from cosy.nn.encoder import LowerStates
from cosy.nn.matching import Words
from cosy.nn.packing import Packing


class Graph(NamedTuple):
    """Holds a batch's dependency edges, each field `[edges]`. SELF loops are implied."""

    rows: Tensor
    sources: Tensor
    targets: Tensor
    labels: Tensor


class SecondInputs(NamedTuple):
    """Holds the same rows, tokenized for a second encoder."""

    ids: Tensor
    mask: Tensor
    packing: Packing


class Inputs(NamedTuple):
    """Holds a batch, whose tensors are `[batch, tokens]`."""

    ids: Tensor
    type_ids: Tensor
    mask: Tensor
    choices: Tensor  # the tokens that the head may read, or point at
    tags: Tensor | None = None
    graph: Graph | None = None
    words: Words | None = None
    packing: Packing | None = None
    lower: LowerStates | None = None
    second: SecondInputs | None = None

    @classmethod
    def named(cls, tensors: Mapping[str, Tensor], packing: Packing | None = None) -> Self:
        """Build a batch from tensors with the names that `cosy.text.batch.collate` gives."""
        graph, words = (
            [tensors[name] for name in kind._fields if name in tensors] for kind in (Graph, Words)
        )
        second = None
        if (mask := tensors.get("second_mask")) is not None:
            places = tensors["second_places"]
            second = SecondInputs(tensors["second_ids"], mask, Packing.in_graph(mask, places))
        return cls(
            tensors["ids"],
            tensors["type_ids"],
            tensors["mask"],
            tensors["choices"],
            tensors.get("tags"),
            Graph(*graph) if graph else None,
            Words(*words) if words else None,
            packing,
            second=second,
        )
