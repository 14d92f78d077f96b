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
        graph = Graph(*(tensors[name] for name in Graph._fields)) if "rows" in tensors else None
        words = Words(*(tensors[name] for name in Words._fields)) if "words" in tensors else None
        second = None
        if (mask := tensors.get("second_mask")) is not None:
            places = tensors["second_places"]
            second = SecondInputs(tensors["second_ids"], mask, Packing.in_graph(mask, places))
        ids, type_ids, choices = tensors["ids"], tensors["type_ids"], tensors["choices"]
        mask, tags = tensors["mask"], tensors.get("tags")
        return cls(ids, type_ids, mask, choices, tags, graph, words, packing, second=second)
