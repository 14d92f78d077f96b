"""Compute the parser's loss, and its attachment score on held-out sentences."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from cosy.arrays import length_mask, padded
from cosy.batching import within_budget
from cosy.nn.hardware import Hardware
from cosy.syntax.parser.head import ParserHead
from cosy.syntax.parser.letters import (
    NO_BOUNDARY,
    SENTENCE_START,
    UNKNOWN_LETTER,
    WORD_START,
    LetterBatch,
)
from cosy.syntax.parser.training.examples import SentenceExample

_IGNORE_INDEX = -100
# Replacing letters with the unknown id helps the head generalise to unseen scripts.
_LETTER_DROPOUT = 0.15
# Dividing the summed loss by a constant weights words equally in short and long sentences.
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
            for logits, gold in self._outputs(examples).values()
        ]
        return torch.stack(losses).sum() / (len(examples) * _TYPICAL_WORDS)

    @torch.no_grad()
    def attachment_score(self, examples: Sequence[SentenceExample]) -> float:
        """Return LAS on gold words with greedy heads, which is enough to choose an epoch."""
        lengths = [len(example.words) for example in examples]
        correct = 0
        for group in within_budget(lengths, self.hardware.tokens_per_pass):
            outputs = self._outputs([examples[index] for index in group])
            arcs, relations = (
                logits.argmax(dim=-1) == gold
                for logits, gold in (outputs["arcs"], outputs["relations"])
            )
            correct += int((arcs & relations).sum())
        return 100 * correct / sum(lengths)

    def _outputs(self, examples: Sequence[SentenceExample]) -> dict[str, tuple[Tensor, Tensor]]:
        """Return the logits and the targets of each of the head's four predictions."""
        tensor = self.hardware.tensor
        shifts = np.cumsum([0] + [len(example.states) for example in examples[:-1]]).tolist()
        letters = LetterBatch.join([example.letters for example in examples], shifts)
        boundaries = np.full(len(letters.ids), _IGNORE_INDEX)
        firsts, lasts = [], []
        for example, offset in zip(examples, letters.offsets, strict=True):
            first, last = example.first + offset, example.last + offset
            boundaries[first[0] : last[-1] + 1] = NO_BOUNDARY
            boundaries[first] = WORD_START
            boundaries[first[0]] = SENTENCE_START
            firsts.append(first)
            lasts.append(last)

        ids = tensor(letters.ids)
        if self.training:
            dropped = torch.rand(ids.shape, device=ids.device) < _LETTER_DROPOUT
            ids = ids.masked_fill(dropped, UNKNOWN_LETTER)
        states = torch.cat([example.states.float() for example in examples]).to(ids.device)
        encoding = self.head.read(
            states, ids, tensor(letters.shapes), tensor(letters.tokens), tensor(letters.mask)
        )
        mask = tensor(length_mask([len(first) for first in firsts]))
        words = self.head.words(encoding, tensor(padded(firsts)), tensor(padded(lasts)), mask)
        heads = tensor(padded([example.heads for example in examples], _IGNORE_INDEX))
        tags, relations = (
            tensor(padded([example.words[column] for example in examples], _IGNORE_INDEX))
            for column in ("tag", "relation")
        )
        return {
            "boundaries": (encoding.boundaries, tensor(boundaries)),
            "tags": (self.head.tag(words), tags),
            "arcs": (self.head.arcs(words, mask), heads),
            "relations": (self.head.relations(words, heads.clamp(min=0)), relations),
        }
