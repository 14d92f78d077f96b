"""Build the relation graph over tokens."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cosy.arrays import Ints
from cosy.syntax.inventory import FORWARD, INVERSE

if TYPE_CHECKING:
    from cosy.syntax.alignment import TokenSyntax


class Edges(NamedTuple):
    """Holds a batch's edges, each field `[edges]`. Every token's SELF loop is implied."""

    rows: Ints
    sources: Ints
    targets: Ints
    labels: Ints


def relation_graph(batch: "Sequence[TokenSyntax]") -> Edges:
    """Join every token of a head to every token of its dependent, both ways.

    An arc whose other end lies outside the row, as in a window of a passage, is dropped.
    """
    parts = []
    for row, syntax in enumerate(batch):
        heads, dependents = np.nonzero(syntax.words[:, None] == syntax.heads[None, :])
        relations = syntax.relations[dependents].astype(np.int64)
        rows = np.full(len(heads), row)
        parts.append(np.stack([rows, heads, dependents, FORWARD + relations]))
        parts.append(np.stack([rows, dependents, heads, INVERSE + relations]))
    return Edges(*np.concatenate(parts, axis=1))
