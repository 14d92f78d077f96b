"""Word matching: what `cosy-plus` adds to the paper's network."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

_MEASURES = 4
_KNOTS = 6
# Adam moves each weight by about the learning rate, which is too little for a table of zeros.
_GAIN = 30


class Words(NamedTuple):
    """`cosy.text.pair_words.PairWords` as tensors: each `[batch, tokens]`."""

    texts: Tensor
    words: Tensor
    heads: Tensor


class Matching(nn.Module):
    """Tells each word how well it, and the tree around it, is matched in the other text.

    Such a measure names no word, so what is learnt from it in English holds in any language.
    The table starts at zero and draws no random number: a run starts as it would without it.
    """

    def __init__(self, *, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.zeros(2 * _MEASURES * _KNOTS, width))

    def forward(self, hidden: Tensor, words: Words | None) -> Tensor:
        """`hidden` with the matches added, `[batch, tokens, width]`. With no pair, no `words`."""
        if words is None:
            # Zero, but with the gradient that X-MAML and several devices want of every weight.
            return hidden + (0 * self.table[0]).to(hidden.dtype)
        values, applies = measures(hidden.detach(), words)
        knots = torch.arange(_KNOTS, device=hidden.device)
        shares = (1 - (values[..., None] * (_KNOTS - 1) - knots).abs()).clamp(min=0)
        shares = (shares * applies[..., None]).flatten(2)
        by_text = [shares * (words.texts == text)[..., None] for text in (1, 2)]
        return hidden + _GAIN * (torch.cat(by_text, dim=-1) @ self.table)


def measures(hidden: Tensor, words: Words) -> tuple[Tensor, Tensor]:
    """The match of each token's word, head, arc and dependents, from 0 to 1, and whether it has
    each of them. Both are `[batch, tokens, 4]`.

    With c(i, j) the cosine of two words in different texts, or 0 if that is negative:

        word        m(i) = max over j of c(i, j)
        head        m(head of i)
        arc         max over j of min(c(i, j), c(head of i, head of j))
        dependents  the mean of their m
    """
    is_word = words.texts > 0
    are_words = is_word[:, :, None] & is_word[:, None, :]
    across = are_words & (words.texts[:, :, None] != words.texts[:, None, :])
    same_word = are_words & (words.words[:, :, None] == words.words[:, None, :])
    to_head = are_words & (words.heads[:, :, None] == words.words[:, None, :])

    # A row's mean is mostly its language, which would make all its words look alike.
    centred = hidden - (_averaging(is_word)[..., None] * hidden).sum(dim=1, keepdim=True)
    vectors = nn.functional.normalize((_averaging(same_word) @ centred).float(), dim=-1)
    likeness = (vectors @ vectors.mT).float().clamp(min=0) * across

    up, down = _averaging(to_head), _averaging(to_head.mT)
    of_word = likeness.amax(dim=-1, keepdim=True)
    of_arc = torch.minimum(likeness, up @ likeness @ up.mT).amax(dim=-1, keepdim=True)
    values = torch.cat([of_word, up @ of_word, of_arc, down @ of_word], dim=-1)
    is_paired, has_head = across.any(dim=-1), to_head.any(dim=-1)
    applies = torch.stack([is_word, has_head, has_head, to_head.any(dim=1)], dim=-1)
    return values.float(), applies & is_paired[..., None]


def _averaging(chosen: Tensor) -> Tensor:
    """A matrix whose product takes the mean of each row's chosen tokens, or zero of none."""
    weights = chosen.float()
    return weights / weights.sum(dim=-1, keepdim=True).clamp(min=1)
