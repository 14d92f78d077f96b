"""Treebank sentences to the parser's training examples, with the trunk's states computed once."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from cosy import progress
from cosy.arrays import Ints, length_mask, padded
from cosy.batching import within_budget
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.syntax.parse import NO_HEAD, Parse, WordTable
from cosy.syntax.parser.letters import REACH, Letters, find_letters, graphemes
from cosy.text.tokens import Tokens

# Sentences are read alone and in running text, as users' texts will be.
_PASSAGE_SIZES = (1, 1, 1, 1, 2, 2, 3, 5, 8)
_FEWEST_SIGHTINGS = 3


@dataclass(frozen=True, slots=True)
class SentenceExample:
    """A sentence, with as many letters of its neighbours as the network can see."""

    states: Tensor  # [tokens, layers, width], half precision
    letters: Letters
    first: Ints  # [words], each word's first letter
    last: Ints
    heads: Ints  # [words], a root being its own head
    words: WordTable


def alphabet_of(sentences: Sequence[Parse]) -> tuple[str, ...]:
    counts = Counter(letter for sentence in sentences for letter in graphemes(sentence.text))
    return tuple(sorted(letter for letter, count in counts.items() if count >= _FEWEST_SIGHTINGS))


def passages_of(
    sentences: Sequence[Parse], trunk: Encoder, most_tokens: int, random: np.random.Generator
) -> Iterator[Parse]:
    """Runs of neighbouring sentences that fit one window. A longer sentence is left out."""
    tokens = trunk.tokenizer.tokenize([sentence.text for sentence in sentences])
    run: list[Parse] = []
    room = wanted = 0
    for sentence, pieces in zip(sentences, tokens, strict=True):
        if not 0 < len(pieces) <= most_tokens:
            continue
        if len(run) >= wanted or len(pieces) > room:
            if run:
                yield Parse.running_text(run)
            run, room, wanted = [], most_tokens, random.choice(_PASSAGE_SIZES)
        run.append(sentence)
        room -= len(pieces) + 2
    if run:
        yield Parse.running_text(run)


@torch.no_grad()
def encode_passages(
    passages: Sequence[Parse],
    trunk: Encoder,
    layers: tuple[int, ...],
    alphabet: Mapping[str, int],
    hardware: Hardware,
) -> list[SentenceExample]:
    tokens = trunk.tokenizer.tokenize([passage.text for passage in passages])
    frames = [trunk.tokenizer.frame(pieces.ids) for pieces in tokens]
    lengths = [len(frame.ids) for frame in frames]
    examples: list[SentenceExample] = []
    with progress.bar("Encoding sentences", sum(lengths)) as advance:
        for group in within_budget(lengths, hardware.tokens_per_pass):
            ids = hardware.tensor(padded([frames[index].ids for index in group]))
            mask = hardware.tensor(length_mask([lengths[index] for index in group]))
            with hardware.autocast():
                states = trunk.layer_states(ids, mask, layers).to("cpu", torch.float16)
            for index, row in zip(group, states, strict=True):
                own_states = row[frames[index].offsets[0] :]
                examples += _sentences(passages[index], tokens[index], own_states, alphabet)
                advance(lengths[index])
    return examples


def _sentences(
    passage: Parse, tokens: Tokens, states: Tensor, alphabet: Mapping[str, int]
) -> Iterator[SentenceExample]:
    letters = find_letters(passage.text, tokens, alphabet)
    for sentence in passage.sentences:
        words = passage.table[sentence.start : sentence.stop]
        first = np.searchsorted(letters.starts, words["start"])
        last = np.searchsorted(letters.starts, words["end"]) - 1
        if (last < first).any():
            continue  # a word with no visible letter cannot be marked
        left = max(0, first[0] - REACH)
        seen = letters[left : last[-1] + 1 + REACH]
        is_root = words["head"] == NO_HEAD
        yield SentenceExample(
            states[seen.tokens[0] : seen.tokens[-1] + 1],
            replace(seen, tokens=seen.tokens - seen.tokens[0]),
            first - left,
            last - left,
            np.where(is_root, np.arange(len(words)), words["head"] - sentence.start),
            words,
        )
