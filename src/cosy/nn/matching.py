"""Compute word matching, which `cosy-plus` adds to the paper's network."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

_MEASURES = 4
_KNOTS = 6
# Adam moves each weight by about the learning rate, which is too little for a table of zeros.
_GAIN = 30


class Words(NamedTuple):
    """Holds `cosy.text.pair_words.PairWords` as tensors, each `[batch, tokens]`."""

    texts: Tensor
    words: Tensor
    heads: Tensor


class Matching(nn.Module):
    """Adds to each word how well it, and the tree around it, is matched in the other text.

    The measures are not lexical, so what is learnt from them in English holds in any language.
    The table starts at zero and uses no random numbers, so a run starts as it would without it.
    """

    def __init__(self, *, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.zeros(2 * _MEASURES * _KNOTS, width))

    def forward(self, hidden: Tensor, words: Words | None) -> Tensor:
        """Add the matches to `[batch, tokens, width]` states. `words` is None without pairs."""
        if words is None:
            # Add zero, since X-MAML and distributed training need a gradient for every weight.
            return hidden + (0 * self.table[0]).to(hidden.dtype)
        values, applies = measures(hidden.detach(), words)
        knots = torch.arange(_KNOTS, device=hidden.device)
        weights = (1 - (values[..., None] * (_KNOTS - 1) - knots).abs()).clamp(min=0)
        weights = (weights * applies[..., None]).flatten(2)
        by_text = [weights * (words.texts == text)[..., None] for text in (1, 2)]
        return hidden + _GAIN * (torch.cat(by_text, dim=-1) @ self.table)


def measures(hidden: Tensor, words: Words) -> tuple[Tensor, Tensor]:
    """Return each token's four match scores, from 0 to 1, and a mask of those that apply to it.

    Both are `[batch, tokens, 4]`. With c(i, j) the cosine of words in different texts, or 0 if
    that is negative:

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
    centred = hidden - (_mean_weights(is_word)[..., None] * hidden).sum(dim=1, keepdim=True)
    vectors = nn.functional.normalize((_mean_weights(same_word) @ centred).float(), dim=-1)
    similarity = (vectors @ vectors.mT).float().clamp(min=0) * across

    up, down = _mean_weights(to_head), _mean_weights(to_head.mT)
    word_match = similarity.amax(dim=-1, keepdim=True)
    arc_match = torch.minimum(similarity, up @ similarity @ up.mT).amax(dim=-1, keepdim=True)
    values = torch.cat([word_match, up @ word_match, arc_match, down @ word_match], dim=-1)
    is_paired, has_head = across.any(dim=-1), to_head.any(dim=-1)
    applies = torch.stack([is_word, has_head, has_head, to_head.any(dim=1)], dim=-1)
    return values.float(), applies & is_paired[..., None]


def _mean_weights(mask: Tensor) -> Tensor:
    """Return weights that average the tokens in each row of the mask, or give zero if none."""
    weights = mask.float()
    return weights / weights.sum(dim=-1, keepdim=True).clamp(min=1)
