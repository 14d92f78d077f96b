"""Pack a batch's real tokens into one sequence, so that linear layers skip the padding."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from cosy.arrays import Bools
from cosy.nn.dropout import dropout as fast_dropout
from cosy.nn.hardware import Hardware

PACKED_ATTENTION = "cosy_packed"  # the name of `packed_attention` in `transformers`

_is_exporting = getattr(torch.compiler, "is_exporting", lambda: False)  # new in torch 2.7


@dataclass(frozen=True)
class Packing:
    """A packing converts between `[batch, tokens, ...]` and `[real tokens, ...]`."""

    mask: Tensor  # [batch, tokens]
    padded_places: Tensor  # [real tokens]
    packed_places: Tensor  # [batch * tokens]
    # Only a bi-encoder, which encodes a pair's texts separately, sets these.
    is_second: Tensor | None = None  # [batch, tokens]
    within_texts: Tensor | None = None  # [batch, 1, token, other]

    @classmethod
    def of(cls, mask: Bools, hardware: Hardware) -> Self:
        """Compute the packing on the host, since counting on the device would synchronise it."""
        return cls(*map(hardware.tensor, (mask, np.flatnonzero(mask), mask.cumsum() - 1)))

    @classmethod
    def in_graph(cls, mask: Tensor, places: Tensor) -> Self:
        """Build the packing inside an exported graph, given the real tokens' flat indices."""
        return cls(mask, places, mask.flatten().long().cumsum(0) - 1)

    def apart(self, type_ids: Tensor) -> Self:
        is_second = type_ids > 0
        within = self.visible & (is_second[:, None, :, None] == is_second[:, None, None, :])
        return replace(self, is_second=is_second, within_texts=within)

    @property
    def positions(self) -> Tensor:
        """Return each real token's position in its row, or for a bi-encoder in its text."""
        counts = self.mask.long().cumsum(1)
        if self.is_second is not None:
            counts = torch.where(self.is_second, self.is_second.long().cumsum(1), counts)
        return self.pack(counts - 1)

    @property
    def visible(self) -> Tensor:
        """Return the attention mask, which broadcasts to `[batch, heads, token, other]`."""
        return self.mask[:, None, None, :] if self.within_texts is None else self.within_texts

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.padded_places)

    def unpack(self, packed: Tensor) -> Tensor:
        """Restore the batch's shape. Padding repeats the last token of its row."""
        return packed.index_select(0, self.packed_places).view(*self.mask.shape, *packed.shape[1:])


def packed_attention(
    layer: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    no_mask: None,
    *,
    packing: Packing,
    dropout: float,
    scaling: float,
    **unused: object,
) -> tuple[Tensor, None]:
    """Attend within each row, with the signature that `transformers.AttentionInterface` needs.

    It maps `[1, heads, real tokens, width]` to `[1, real tokens, heads, width]`.
    """
    query, key, value = (
        packing.unpack(part[0].transpose(0, 1)).transpose(1, 2) for part in (query, key, value)
    )
    visible = packing.visible
    # A CPU has no fused kernel with dropout, and that kernel exports as more steps than these.
    if (dropout and query.is_cpu) or _is_exporting():
        bias = torch.zeros_like(visible, dtype=query.dtype).masked_fill_(~visible, -torch.inf)
        scores = ((query * scaling) @ key.mT).add_(bias)
        attended = fast_dropout(scores.softmax(dim=-1), dropout) @ value
    else:
        attended = nn.functional.scaled_dot_product_attention(
            query, key, value, visible, dropout_p=dropout, scale=scaling
        )
    return packing.pack(attended.transpose(1, 2))[None], None
