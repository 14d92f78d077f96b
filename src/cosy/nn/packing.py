"""A batch's real tokens end to end, so that the encoder's linear layers do no work on padding."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from cosy.arrays import Bools
from cosy.nn.dropout import dropout as quick_dropout
from cosy.nn.hardware import Hardware

_is_exporting = getattr(torch.compiler, "is_exporting", lambda: False)  # new in torch 2.7


@dataclass(frozen=True)
class Packing:
    """Moves values between `[batch, tokens, ...]` and `[real tokens, ...]`."""

    mask: Tensor  # [batch, tokens]
    padded_places: Tensor  # [real tokens]
    packed_places: Tensor  # [batch * tokens]
    # Where a pair's texts are read apart:
    is_second: Tensor | None = None  # [batch, tokens]
    within_texts: Tensor | None = None  # [batch, 1, token, other]

    @classmethod
    def of(cls, mask: Bools, hardware: Hardware) -> Self:
        """Worked out on the host, since counting tokens on the device would wait for it."""
        return cls(*map(hardware.tensor, (mask, np.flatnonzero(mask), mask.cumsum() - 1)))

    @classmethod
    def in_graph(cls, mask: Tensor, places: Tensor) -> Self:
        """For an export, which is given the real tokens' places."""
        return cls(mask, places, mask.flatten().long().cumsum(0) - 1)

    def apart(self, type_ids: Tensor) -> Self:
        is_second = type_ids > 0
        within = self.visible & (is_second[:, None, :, None] == is_second[:, None, None, :])
        return replace(self, is_second=is_second, within_texts=within)

    @property
    def positions(self) -> Tensor:
        """Each real token's place in its own row, or if they are apart in its own text."""
        counts = self.mask.long().cumsum(1)
        if self.is_second is not None:
            counts = torch.where(self.is_second, self.is_second.long().cumsum(1), counts)
        return self.pack(counts - 1)

    @property
    def visible(self) -> Tensor:
        """What each token may attend to, as `[batch, heads, token, other]` would broadcast."""
        return self.mask[:, None, None, :] if self.within_texts is None else self.within_texts

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.padded_places)

    def unpack(self, packed: Tensor) -> Tensor:
        """Padding repeats its row's last token."""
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
    """Attention within each row: `[1, heads, real tokens, width]` to `[1, real tokens, heads,
    width]`, as `transformers.AttentionInterface` lays it down."""
    query, key, value = (
        packing.unpack(part[0].transpose(0, 1)).transpose(1, 2) for part in (query, key, value)
    )
    visible = packing.visible
    # A CPU has no fused kernel with dropout, and that kernel exports as more steps than these.
    if (dropout and query.is_cpu) or _is_exporting():
        bias = torch.zeros_like(visible, dtype=query.dtype).masked_fill_(~visible, -torch.inf)
        scores = ((query * scaling) @ key.mT).add_(bias)
        mixed = quick_dropout(scores.softmax(dim=-1), dropout) @ value
    else:
        mixed = nn.functional.scaled_dot_product_attention(
            query, key, value, visible, dropout_p=dropout, scale=scaling
        )
    return packing.pack(mixed.transpose(1, 2))[None], None
