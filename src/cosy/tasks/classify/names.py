"""Use each label's name as a training text, since it describes the label in any language."""

from collections.abc import Mapping, Sequence
from typing import Any

import regex

from cosy.tasks.examples import Example, Examples
from cosy.tasks.task import Task
from cosy.text.tokens import Tokenizer

_NEW_WORD = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})")
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_DIGIT = regex.compile(r"\d")
_MEANINGFUL = regex.compile(r"[\p{L}\p{M}]{3}|\p{Han}")
_LONG_WORD = regex.compile(r"\p{L}{6,}")
# A sentence encoder places a name nearer to real messages when the name is in a sentence.
_TEMPLATES = (
    "{}",
    "This is about {}.",
    "{}, please",
    "I have a question about {}.",
    "Can you help me with {}?",
    "I want to {}",
)


def label_name_examples(task: Task[Any], lang: str) -> Examples:
    """Return one more training example for each label of single texts: its name."""
    names = names_as_texts(task.labels) if len(task.schema.text_names()) == 1 else {}
    return examples_of_texts(task, names, lang)


def examples_of_texts(task: Task[Any], texts: Mapping[str, str], lang: str) -> Examples:
    """Return an example for each label whose text, a name or a description, is not empty."""
    return [
        Example(label, lang, "a label", (text,), label if task.has_classes else (label,))
        for label, text in texts.items()
        if text
    ]


def name_prompts(labels: Sequence[str], tokenizer: Tokenizer) -> dict[str, list[str]]:
    """Return sentences that hold each label's name, leaving out the labels that are codes."""
    names = {label: label for label in labels if len(label) > 1 and label.isalpha()}  # as `HR` is
    prompts = {}
    for label, name in (names | names_as_texts(labels)).items():
        spaced = _LONG_WORD.sub(lambda word: _split_compound(word[0], tokenizer), name)
        prompts[label] = list(dict.fromkeys([name, *(t.format(spaced) for t in _TEMPLATES)]))
    return prompts


def _split_compound(word: str, tokenizer: Tokenizer) -> str:
    """Spell `sendemail` as "send email", if the vocabulary has both words and not the whole."""
    splits = [f"{word[:cut]} {word[cut:]}" for cut in range(3, len(word) - 1)]
    whole, *parts = tokenizer.tokenize([word, *splits])
    # A vocabulary lists its commonest words first.
    pairs = [(p.ids.sum(), split) for p, split in zip(parts, splits, strict=True) if len(p) == 2]
    return min(pairs)[1] if pairs and len(whole) > 1 else word


def names_as_texts(labels: Sequence[str]) -> dict[str, str]:
    """Spell `card_lost` or `CardLost` as "card lost", and omit codes such as `3` or `LABEL_0`."""
    texts = {label: " ".join(_WORD.findall(_NEW_WORD.sub(" ", label))).lower() for label in labels}
    spellings = list(texts.values())
    # Where only a number tells labels apart, as in `1 star` and `2 stars`, the words mislead.
    numbered = [label for label in labels if _DIGIT.search(label)]
    if len({texts[label].removesuffix("s") for label in numbered}) < len(numbered):
        texts = {label: text for label, text in texts.items() if label not in numbered}
    return {
        label: text
        for label, text in texts.items()
        if _MEANINGFUL.search(text) and spellings.count(text) == 1
    }
