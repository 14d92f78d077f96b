"""The parser's loss, and its score on held-out sentences."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from cosy.arrays import length_mask, padded
from cosy.batching import within_budget
from cosy.nn.hardware import Hardware
from cosy.syntax.parser.head import ParserHead
from cosy.syntax.parser.letters import (
    NOTHING,
    SENTENCE_START,
    UNKNOWN_LETTER,
    WORD_START,
    LetterBatch,
)
from cosy.syntax.parser.training.examples import SentenceExample

_IGNORED = -100
# Hiding letters teaches the head to manage in scripts that it has never seen.
_LETTER_DROPOUT = 0.15
# Summing over words, over a constant, weighs a word the same in short and long sentences.
_TYPICAL_WORDS = 20


class ParserObjective(nn.Module):
    def __init__(self, head: ParserHead, hardware: Hardware) -> None:
        super().__init__()
        self.head = head
        self.hardware = hardware

    def forward(self, examples: Sequence[SentenceExample]) -> Tensor:
        losses = [
            nn.functional.cross_entropy(
                logits.flatten(0, -2).float(), gold.flatten(), reduction="sum"
            )
            for logits, gold in self._decisions(examples).values()
        ]
        return torch.stack(losses).sum() / (len(examples) * _TYPICAL_WORDS)

    @torch.no_grad()
    def attachment_score(self, examples: Sequence[SentenceExample]) -> float:
        """LAS on gold words with each head chosen alone: cheap, and enough to pick an epoch."""
        lengths = [len(example.words) for example in examples]
        right = 0
        for group in within_budget(lengths, self.hardware.tokens_per_pass):
            decisions = self._decisions([examples[index] for index in group])
            arcs, relations = (
                logits.argmax(dim=-1) == gold
                for logits, gold in (decisions["arcs"], decisions["relations"])
            )
            right += int((arcs & relations).sum())
        return 100 * right / sum(lengths)

    def _decisions(self, examples: Sequence[SentenceExample]) -> dict[str, tuple[Tensor, Tensor]]:
        """The logits and the gold answers for each thing that the head decides."""
        tensor = self.hardware.tensor
        shifts = np.cumsum([0] + [len(example.states) for example in examples[:-1]]).tolist()
        letters = LetterBatch.join([example.letters for example in examples], shifts)
        boundaries = np.full(len(letters.ids), _IGNORED)
        firsts, lasts = [], []
        for example, offset in zip(examples, letters.offsets, strict=True):
            first, last = example.first + offset, example.last + offset
            boundaries[first[0] : last[-1] + 1] = NOTHING
            boundaries[first] = WORD_START
            boundaries[first[0]] = SENTENCE_START
            firsts.append(first)
            lasts.append(last)

        ids = tensor(letters.ids)
        if self.training:
            hidden = torch.rand(ids.shape, device=ids.device) < _LETTER_DROPOUT
            ids = ids.masked_fill(hidden, UNKNOWN_LETTER)
        states = torch.cat([example.states.float() for example in examples]).to(ids.device)
        reading = self.head.read(
            states, ids, tensor(letters.shapes), tensor(letters.tokens), tensor(letters.mask)
        )
        mask = tensor(length_mask([len(first) for first in firsts]))
        words = self.head.words(reading, tensor(padded(firsts)), tensor(padded(lasts)), mask)
        heads = tensor(padded([example.heads for example in examples], _IGNORED))
        tags, relations = (
            tensor(padded([example.words[column] for example in examples], _IGNORED))
            for column in ("tag", "relation")
        )
        return {
            "boundaries": (reading.boundaries, tensor(boundaries)),
            "tags": (self.head.tag(words), tags),
            "arcs": (self.head.arcs(words, mask), heads),
            "relations": (self.head.relations(words, heads.clamp(min=0)), relations),
        }
