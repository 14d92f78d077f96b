"""Candidates for a better method that act inside the encoder."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from cosy.arrays import Ints, padded
from cosy.settings import Settings
from cosy.syntax.alignment import NO_WORD, TokenSyntax
from cosy.syntax.inventory import NO_TAG, RELATIONS, TAG_COUNT
from cosy.tasks.features import Features

_GAIN = 30  # new tables must move further in a run than the encoder's weights do
_KNOTS = 6
_FARTHEST = 5


def _table(rows: int, width: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(rows, width))


class Hints(nn.Module):
    """What is added to the states that enter the lowest trained layer."""

    def __init__(self, settings: Settings, width: int, heads: int) -> None:
        super().__init__()
        self.settings = settings
        self.tags, self.relations = _table(TAG_COUNT, width), _table(len(RELATIONS), width)
        self.matches, self.head_matches = _table(_KNOTS, width), _table(_KNOTS, width)
        self.tag_matches = _table(TAG_COUNT, width)
        self.distances = _table(_FARTHEST + 2, heads)
        self.sided = _table(2 * (4 * _KNOTS + TAG_COUNT + len(RELATIONS)), width)
        self.word_starts: Tensor | None = None

    def forward(self, hidden: Tensor, mask: Tensor, rows: Sequence[Features]) -> Tensor:
        settings, hidden = self.settings, hidden.float()
        centred = hidden - (hidden * mask[..., None]).sum(1, True) / mask.sum(1)[:, None, None]
        hint = torch.zeros_like(hidden)
        syntaxes = [row.syntax for row in rows if row.syntax is not None]

        def column(name: str, fill: int) -> Tensor:
            return torch.from_numpy(padded([getattr(s, name) for s in syntaxes], fill)).long()

        if settings.input_syntax:
            hint = hint + nn.functional.embedding(column("tags", NO_TAG), self.tags)
            hint = hint + nn.functional.embedding(column("relations", 0), self.relations)
        if settings.match in {"pieces", "sides", "arcs"}:
            with torch.autocast("cpu", enabled=False):
                hint = hint + self._sided(hidden, mask, rows, column)
        elif settings.match != "none":
            seconds = torch.tensor([row.frame.offsets[-1] for row in rows])
            side = torch.arange(mask.shape[1]) >= seconds[:, None]
            across = (side[:, :, None] != side[:, None, :]) & mask[:, None, :]
            units = centred
            if settings.match == "words":
                words = column("words", NO_WORD)
                units = (words[:, :, None] == words[:, None, :]).float() @ centred
            units = nn.functional.normalize(units.float(), dim=-1)
            match = ((units @ units.mT).float() * across).amax(dim=-1)
            hint = hint + _knots(match) @ self.matches
            if settings.match == "words":
                of_head = column("heads", -1)[:, :, None] == words[:, None, :]
                hint = hint + _knots((of_head * match[:, None, :]).amax(-1)) @ self.head_matches
                by_tag = nn.functional.embedding(column("tags", NO_TAG), self.tag_matches)
                hint = hint + by_tag * (2 * match[..., None] - 1)
        return torch.lerp(hidden, centred, settings.centring) + _GAIN * hint

    def _sided(self, hidden, mask, rows, column):
        kind = self.settings.match
        seconds = torch.tensor([row.frame.offsets[-1] for row in rows])
        places = torch.arange(mask.shape[1])
        side = places >= seconds[:, None]
        if kind == "pieces":
            ids = torch.from_numpy(padded([row.frame.ids for row in rows])).long()
            words = torch.isin(ids, self.word_starts).cumsum(1)
            last = mask.sum(1, keepdim=True) - 1
            real = (places > 0) & (places < last) & (places != seconds[:, None] - 1)
        else:
            words = column("words", NO_WORD)
            real = words != NO_WORD
        mean = (hidden * real[..., None]).sum(1, True) / real.sum(1).clamp(min=1)[:, None, None]
        same = (words[:, :, None] == words[:, None, :]) & real[:, None, :]
        units = nn.functional.normalize(same.float() @ (hidden - mean), dim=-1)
        across = (side[:, :, None] != side[:, None, :]) & real[:, None, :]
        likeness = (units @ units.mT).clamp(min=0) * across
        match = likeness.amax(-1)
        parts = [_knots(match)]
        if kind != "pieces":
            of_head = (column("heads", -1)[:, :, None] == words[:, None, :]).float()
            up = of_head / of_head.sum(-1, True).clamp(min=1)
            signed = 2 * match[..., None] - 1
            parts.append(_knots((up @ match[..., None])[..., 0]) * of_head.amax(-1, True))
            parts.append(nn.functional.one_hot(column("tags", NO_TAG), TAG_COUNT) * signed)
        if kind == "arcs":
            arcs = torch.minimum(likeness, up @ likeness @ up.mT).amax(-1)
            parts.append(_knots(arcs) * of_head.amax(-1, True))
            down = of_head.mT / of_head.mT.sum(-1, True).clamp(min=1)
            parts.append(_knots((down @ match[..., None])[..., 0]) * of_head.mT.amax(-1, True))
            parts.append(nn.functional.one_hot(column("relations", 0), len(RELATIONS)) * signed)
        found = torch.cat(parts, -1) * real[..., None]
        found = torch.cat([found * ~side[..., None], found * side[..., None]], -1)
        return found @ self.sided[: found.shape[-1]]

    def attention_bias(self, rows: Sequence[Features]) -> Tensor:
        """`[batch, heads, tokens, tokens]`."""
        longest = max(map(len, rows))
        steps = np.zeros((len(rows), longest, longest), np.int64)
        for at, row in enumerate(rows):
            assert row.syntax is not None
            steps[at, : len(row), : len(row)] = _tree_distances(row.syntax)
        bias = nn.functional.embedding(torch.from_numpy(steps), self.distances)
        return 10 * _GAIN * bias.permute(0, 3, 1, 2)


def _knots(values: Tensor) -> Tensor:
    return (1 - (values[..., None] * (_KNOTS - 1) - torch.arange(_KNOTS)).abs()).clamp(min=0)


def _tree_distances(syntax: TokenSyntax) -> Ints:
    """Capped, with one more value for tokens of different texts."""
    arcs = syntax.words[:, None] == syntax.heads[None, :]
    reached = syntax.words[:, None] == syntax.words[None, :]
    step = (arcs | arcs.T | reached).astype(np.float32)
    distances = np.zeros(arcs.shape, np.int64)
    for _ in range(_FARTHEST):
        distances += ~reached
        reached = reached.astype(np.float32) @ step > 0
    text = np.cumsum(syntax.words == NO_WORD)
    distances[text[:, None] != text[None, :]] = _FARTHEST + 1
    return distances


@torch.no_grad()
def foreign_neighbours(
    table: Tensor, spellings: Mapping[int, str], wanted: Sequence[int]
) -> dict[int, list[int]]:
    """For each wanted token, the nearest in each other script, if it is that one's nearest too."""
    scripts = defaultdict(list)
    for token, spelling in spellings.items():
        if spelling.isalpha():
            scripts[unicodedata.name(spelling[0], "?").split()[0]].append(token)
    own = [t for t in wanted if t in spellings and spellings[t].isalpha() and len(spellings[t]) > 1]

    def directions(tokens: Sequence[int]) -> Tensor:
        return nn.functional.normalize(table[tokens] - table[tokens].mean(0), dim=-1)

    ours, neighbours = directions(own), defaultdict(list)
    for script, tokens in scripts.items():
        if script != "LATIN" and len(tokens) >= 100:
            cosines = ours @ directions(tokens).T
            best, nearest = cosines.max(dim=1)
            is_near = (best >= 0.9 * cosines.amax(dim=0)[nearest]) & (best > 0.25)
            for at in is_near.nonzero()[:, 0].tolist():
                neighbours[own[at]].append(tokens[nearest[at]])
    return neighbours


def cosine_loss(factual: Tensor, others: list[Tensor], mask: Tensor, logits: Tensor) -> Tensor:
    """Eq. 5 and 6 with a cosine, which shrinking cannot lower."""
    cosines = sum(torch.cosine_similarity(factual.float(), o.float(), dim=-1) for o in others)
    return 0.1 * ((cosines * mask).sum(dim=1) / mask.sum(dim=1)).mean()
