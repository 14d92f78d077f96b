"""Use each label's name as a training text, since it describes the label in any language."""

from collections.abc import Sequence
from typing import Any

import regex

from cosy.tasks.examples import Example, Examples
from cosy.tasks.task import Task

_NEW_WORD = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})")
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_DIGIT = regex.compile(r"\d")
_MEANINGFUL = regex.compile(r"[\p{L}\p{M}]{3}|\p{Han}")


def label_name_examples(task: Task[Any], lang: str) -> Examples:
    """Return one more training example for each label of single texts: its name."""
    names = names_as_texts(task.labels) if len(task.schema.text_names()) == 1 else {}
    return [
        Example(label, lang, "a label", (text,), label if task.has_classes else (label,))
        for label, text in names.items()
    ]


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
