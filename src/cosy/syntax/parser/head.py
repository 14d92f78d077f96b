"""The parser's head segments, tags and parses a text from the frozen trunk's token states."""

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
_MAX_DISTANCE = 16


class Reading(NamedTuple):
    """These are the head's states for a text before it is segmented into words."""

    tokens: Tensor  # [tokens, word width]
    letters: Tensor  # [letters, letter width]
    token_indices: Tensor  # [letters], the token that contains each letter
    boundaries: Tensor  # [letters, 3]


class ParserHead(nn.Module):
    """Convolutions over letters segment words, and a BiLSTM with biaffine scorers parses them.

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
        self.distance = nn.Linear(width, 2 * _MAX_DISTANCE + 1)
        self.relation_roles = nn.Linear(width, 2 * _RELATION_WIDTH)
        self.relation = nn.Linear(_RELATION_WIDTH, len(RELATIONS) * (_RELATION_WIDTH + 1))
        nn.init.zeros_(self.arc.weight)
        nn.init.zeros_(self.relation.weight)

    def read(
        self, states: Tensor, ids: Tensor, shapes: Tensor, token_indices: Tensor, mask: Tensor
    ) -> Reading:
        """Encode `[tokens, layers, width]` states. The other arguments are `[letters]`."""
        mixed = ((states - self.centre) * (self.mix / self.spread)).sum(dim=1)
        tokens, context = self.project(self.dropout(mixed)).split([_WORD_WIDTH, _LETTER_WIDTH], -1)
        letters = self.letter_table(ids) + self.shape_table(shapes)
        letters = (letters + _lookup(context, token_indices)).T
        for convolution in self.convolutions:
            letters = letters + nn.functional.gelu(convolution(letters * mask))
        return Reading(tokens, letters.T, token_indices, self.boundary(letters.T))

    def words(self, reading: Reading, first: Tensor, last: Tensor, mask: Tensor) -> Tensor:
        """Return `[sentences, words, width]` states, given each word's first and last letter."""
        positions = torch.stack([first, (first + last) // 2, last])
        pooled = _lookup(reading.tokens, reading.token_indices[positions]).mean(dim=0)
        ends = torch.cat([_lookup(reading.letters, first), _lookup(reading.letters, last)], dim=-1)
        lower = self.lower(self.dropout(self.word_norm(pooled + self.spelling(ends))), mask)
        words: Tensor = self.dropout(lower + self.upper(self.dropout(lower), mask))
        return words

    def arcs(self, words: Tensor, mask: Tensor) -> Tensor:
        """Return `[sentences, dependent, head]` scores. The diagonal scores a word as the root."""
        dependents, heads = nn.functional.gelu(self.arc_roles(words)).chunk(2, dim=-1)
        content = self.arc(dependents) @ heads.mT
        positions = torch.arange(words.shape[1], device=words.device)
        distances = (positions - positions[:, None]).clamp(-_MAX_DISTANCE, _MAX_DISTANCE)
        buckets = (distances + _MAX_DISTANCE).expand(words.shape[0], -1, -1)
        scores: Tensor = content + self.distance(words).gather(2, buckets)
        return scores.float().masked_fill(~mask[:, None, :], -torch.inf)

    def relations(self, words: Tensor, heads: Tensor) -> Tensor:
        """Return `[sentences, words, relations]` scores, given `[sentences, words]` heads."""
        dependents, governors = nn.functional.gelu(self.relation_roles(words)).chunk(2, dim=-1)
        governors = governors.gather(1, heads[..., None].expand_as(governors))
        forms = self.relation(dependents).unflatten(-1, (len(RELATIONS), -1))
        scores: Tensor = forms @ nn.functional.pad(governors, (0, 1), value=1.0)[..., None]
        return scores.squeeze(-1)


class _BiLstm(nn.Module):
    """This reverses each sentence within its length, which is as exact as packing and faster."""

    def __init__(self, input_width: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(input_width, _LSTM_WIDTH, batch_first=True)
        self.leftward = nn.LSTM(input_width, _LSTM_WIDTH, batch_first=True)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        sentences, longest = mask.shape
        positions = torch.arange(longest, device=words.device)
        reverse = torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - positions, positions)
        reverse = reverse + longest * torch.arange(sentences, device=words.device)[:, None]
        leftward = self.leftward(_lookup(words.flatten(0, 1), reverse))[0]
        return torch.cat([self.rightward(words)[0], _lookup(leftward.flatten(0, 1), reverse)], -1)


def _lookup(table: Tensor, indices: Tensor) -> Tensor:
    """Return `table[indices]`, with a backward pass that is fast and deterministic."""
    return torch.unflatten(table.index_select(0, indices.flatten()), 0, indices.shape)
