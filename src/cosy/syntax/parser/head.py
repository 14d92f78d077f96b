"""The built-in parser's own weights, which read the frozen trunk's token states."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from cosy.syntax.inventory import RELATIONS, TAGS
from cosy.syntax.parser.letters import SHAPE_COUNT

_WORD_WIDTH = 384
_LETTER_WIDTH = 96
_LSTM_WIDTH = 200
_ARC_WIDTH = 256
_RELATION_WIDTH = 96
_FARTHEST = 16


class Reading(NamedTuple):
    """What the head has made of some text before it knows the words."""

    tokens: Tensor  # [tokens, word width]
    letters: Tensor  # [letters, letter width]
    holders: Tensor  # [letters], the token of each
    boundaries: Tensor  # [letters, 3]


class ParserHead(nn.Module):
    """Convolutions over letters find words; a BiLSTM and biaffine scorers join them.

    The scorers follow Dozat and Manning (2017).
    """

    def __init__(
        self, *, trunk_layers: int, trunk_width: int, alphabet_size: int, dropout: float = 0.0
    ) -> None:
        super().__init__()
        # A few channels of the trunk are far larger than the rest, so each is standardised.
        self.centre = nn.Buffer(torch.zeros(trunk_layers, trunk_width))
        self.spread = nn.Buffer(torch.ones(trunk_layers, trunk_width))
        self.mix = nn.Parameter(torch.full((trunk_layers, trunk_width), 1 / trunk_layers))
        self.project = nn.Linear(trunk_width, _WORD_WIDTH + _LETTER_WIDTH)
        self.dropout = nn.Dropout(dropout)

        self.letter_table = nn.Embedding(alphabet_size, _LETTER_WIDTH)
        self.shape_table = nn.Embedding(SHAPE_COUNT, _LETTER_WIDTH)
        nn.init.normal_(self.letter_table.weight, std=0.1)
        nn.init.normal_(self.shape_table.weight, std=0.5)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(_LETTER_WIDTH, _LETTER_WIDTH, size, padding=size // 2) for size in (5, 3)
        )
        self.boundary = nn.Linear(_LETTER_WIDTH, 3)

        width = 2 * _LSTM_WIDTH
        self.spelling = nn.Linear(2 * _LETTER_WIDTH, _WORD_WIDTH)
        self.word_norm = nn.LayerNorm(_WORD_WIDTH)
        self.lower = _BiLstm(_WORD_WIDTH)
        self.upper = _BiLstm(width)
        self.tag = nn.Linear(width, len(TAGS))
        self.arc_roles = nn.Linear(width, 2 * _ARC_WIDTH)
        self.arc = nn.Linear(_ARC_WIDTH, _ARC_WIDTH)
        self.distance = nn.Linear(width, 2 * _FARTHEST + 1)
        self.relation_roles = nn.Linear(width, 2 * _RELATION_WIDTH)
        self.relation = nn.Linear(_RELATION_WIDTH, len(RELATIONS) * (_RELATION_WIDTH + 1))
        nn.init.zeros_(self.arc.weight)
        nn.init.zeros_(self.relation.weight)

    def read(
        self, states: Tensor, ids: Tensor, shapes: Tensor, holders: Tensor, mask: Tensor
    ) -> Reading:
        """`states` is `[tokens, layers, width]`; the rest are `[letters]`."""
        mixed = ((states - self.centre) * (self.mix / self.spread)).sum(dim=1)
        tokens, context = self.project(self.dropout(mixed)).split([_WORD_WIDTH, _LETTER_WIDTH], -1)
        letters = self.letter_table(ids) + self.shape_table(shapes) + _rows(context, holders)
        letters = letters.T
        for convolution in self.convolutions:
            letters = letters + nn.functional.gelu(convolution(letters * mask))
        return Reading(tokens, letters.T, holders, self.boundary(letters.T))

    def words(self, reading: Reading, first: Tensor, last: Tensor, mask: Tensor) -> Tensor:
        """`[sentences, words, width]`, from each word's first and last letter."""
        places = torch.stack([first, (first + last) // 2, last])
        meaning = _rows(reading.tokens, reading.holders[places]).mean(dim=0)
        ends = torch.cat([_rows(reading.letters, first), _rows(reading.letters, last)], dim=-1)
        lower = self.lower(self.dropout(self.word_norm(meaning + self.spelling(ends))), mask)
        words: Tensor = self.dropout(lower + self.upper(self.dropout(lower), mask))
        return words

    def arcs(self, words: Tensor, mask: Tensor) -> Tensor:
        """`[sentences, dependent, head]`. The diagonal scores a word as the root."""
        dependents, heads = nn.functional.gelu(self.arc_roles(words)).chunk(2, dim=-1)
        content = self.arc(dependents) @ heads.mT
        places = torch.arange(words.shape[1], device=words.device)
        distances = (places - places[:, None]).clamp(-_FARTHEST, _FARTHEST) + _FARTHEST
        nearness = self.distance(words).gather(2, distances.expand(words.shape[0], -1, -1))
        scores: Tensor = content + nearness
        return scores.float().masked_fill(~mask[:, None, :], -torch.inf)

    def relations(self, words: Tensor, heads: Tensor) -> Tensor:
        """`[sentences, words, relations]`, for the arcs from `heads`, `[sentences, words]`."""
        dependents, governors = nn.functional.gelu(self.relation_roles(words)).chunk(2, dim=-1)
        governors = governors.gather(1, heads[..., None].expand_as(governors))
        forms = self.relation(dependents).unflatten(-1, (len(RELATIONS), -1))
        scores: Tensor = forms @ nn.functional.pad(governors, (0, 1), value=1.0)[..., None]
        return scores.squeeze(-1)


class _BiLstm(nn.Module):
    """Reverses each sentence within its own length: as exact as packing, and faster."""

    def __init__(self, input_width: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(input_width, _LSTM_WIDTH, batch_first=True)
        self.leftward = nn.LSTM(input_width, _LSTM_WIDTH, batch_first=True)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        sentences, longest = mask.shape
        places = torch.arange(longest, device=words.device)
        mirror = torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - places, places)
        mirror = mirror + longest * torch.arange(sentences, device=words.device)[:, None]
        leftward = self.leftward(_rows(words.flatten(0, 1), mirror))[0]
        return torch.cat([self.rightward(words)[0], _rows(leftward.flatten(0, 1), mirror)], -1)


def _rows(table: Tensor, indices: Tensor) -> Tensor:
    """`table[indices]`, with a backward pass that is fast and repeatable."""
    return torch.unflatten(table.index_select(0, indices.flatten()), 0, indices.shape)
