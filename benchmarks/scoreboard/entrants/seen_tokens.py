"""Spares a peer the work of updating embeddings that no training row uses.

Their gradient is 0, so with no weight decay AdamW leaves them as they are, and the trained weights
are the same. They are most of a multilingual encoder, and on a CPU much of each step.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn


class SeenRows(nn.Embedding):
    def __init__(self, table: nn.Embedding, ids: list[int]) -> None:
        rows, padding = table.weight.detach()[ids], ids.index(table.padding_idx)
        super().__init__(*rows.shape, padding, _weight=rows)
        self.ids = nn.Buffer(torch.tensor(ids, device=rows.device), persistent=False)

    def forward(self, ids: Tensor) -> Tensor:
        return super().forward(torch.searchsorted(self.ids, ids))


@contextmanager
def training_only(model, ids: Iterable[int]) -> Iterator[None]:
    table = model.get_input_embeddings()
    model.set_input_embeddings(seen := SeenRows(table, sorted({*ids, table.padding_idx})))
    yield
    table.to(seen.weight.device).weight.data[seen.ids] = seen.weight.data
    model.set_input_embeddings(table)
