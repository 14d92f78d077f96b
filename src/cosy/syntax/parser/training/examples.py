"""Turn treebank sentences into training examples, with the trunk's states precomputed."""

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
from cosy.syntax.parse import Parse, WordTable
from cosy.syntax.parser.letters import CONTEXT_LETTERS, Letters, find_letters, graphemes
from cosy.text.features import NO_HEAD
from cosy.text.tokens import Tokens

# Training mixes single sentences with running text, because users send both.
_PASSAGE_SIZES = (1, 1, 1, 1, 2, 2, 3, 5, 8)
_MIN_LETTER_COUNT = 3


@dataclass(frozen=True, slots=True)
class SentenceExample:
    """An example holds one sentence, and the neighbouring letters in the receptive field."""

    states: Tensor  # [tokens, layers, width], half precision
    letters: Letters
    first: Ints  # [words], each word's first letter
    last: Ints
    heads: Ints  # [words], where a root is its own head
    words: WordTable


def build_alphabet(sentences: Sequence[Parse]) -> tuple[str, ...]:
    counts = Counter(letter for sentence in sentences for letter in graphemes(sentence.text))
    return tuple(sorted(letter for letter, count in counts.items() if count >= _MIN_LETTER_COUNT))


def group_into_passages(
    sentences: Sequence[Parse], trunk: Encoder, max_tokens: int, random: np.random.Generator
) -> Iterator[Parse]:
    """Join consecutive sentences into passages that fit one window. Skip longer sentences."""
    tokens = trunk.tokenizer.tokenize([sentence.text for sentence in sentences])
    passage: list[Parse] = []
    tokens_left = target_size = 0
    for sentence, sentence_tokens in zip(sentences, tokens, strict=True):
        if not 0 < len(sentence_tokens) <= max_tokens:
            continue
        if len(passage) >= target_size or len(sentence_tokens) > tokens_left:
            if passage:
                yield Parse.running_text(passage)
            passage, tokens_left, target_size = [], max_tokens, random.choice(_PASSAGE_SIZES)
        passage.append(sentence)
        tokens_left -= len(sentence_tokens) + 2
    if passage:
        yield Parse.running_text(passage)


@torch.no_grad()
def encode_passages(
    passages: Sequence[Parse],
    trunk: Encoder,
    layers: tuple[int, ...],
    alphabet: Mapping[str, int],
    hardware: Hardware,
) -> list[SentenceExample]:
    tokens = trunk.tokenizer.tokenize([passage.text for passage in passages])
    frames = [trunk.tokenizer.frame(passage_tokens.ids) for passage_tokens in tokens]
    lengths = [len(frame.ids) for frame in frames]
    examples: list[SentenceExample] = []
    with progress.bar("Encoding sentences", sum(lengths)) as advance:
        for group in within_budget(lengths, hardware.tokens_per_pass):
            ids = hardware.tensor(padded([frames[index].ids for index in group]))
            mask = hardware.tensor(length_mask([lengths[index] for index in group]))
            with hardware.autocast():
                states = trunk.layer_states(ids, mask, layers).to("cpu", torch.float16)
            for index, row in zip(group, states, strict=True):
                unframed = row[frames[index].offsets[0] :]
                examples += _sentence_examples(passages[index], tokens[index], unframed, alphabet)
                advance(lengths[index])
    return examples


def _sentence_examples(
    passage: Parse, tokens: Tokens, states: Tensor, alphabet: Mapping[str, int]
) -> Iterator[SentenceExample]:
    letters = find_letters(passage.text, tokens, alphabet)
    for sentence in passage.sentences:
        words = passage.table[sentence.start : sentence.stop]
        first = np.searchsorted(letters.starts, words["start"])
        last = np.searchsorted(letters.starts, words["end"]) - 1
        if (last < first).any():
            continue  # a word with no visible letter cannot be marked
        left = max(0, first[0] - CONTEXT_LETTERS)
        context = letters[left : last[-1] + 1 + CONTEXT_LETTERS]
        is_root = words["head"] == NO_HEAD
        yield SentenceExample(
            states[context.tokens[0] : context.tokens[-1] + 1],
            replace(context, tokens=context.tokens - context.tokens[0]),
            first - left,
            last - left,
            np.where(is_root, np.arange(len(words)), words["head"] - sentence.start),
            words,
        )
