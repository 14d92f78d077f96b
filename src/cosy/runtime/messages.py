"""Clean a batch of texts for a static student. Only rows with markup or layout take slow steps.

The student folds characters, case and accents itself. It has no use for correcting typos, since
most of a mistyped word's n-grams are still right.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import regex

from cosy.arrays import Floats
from cosy.runtime.selection import MAX_VISIBLE_CHARACTERS, Selector
from cosy.static.folding import Cleaning, Joined
from cosy.tasks.examples import Example, Examples
from cosy.text.cleaning.cleaner import visible_text
from cosy.text.features import MAX_CHARACTERS

_SHORT = 200  # characters; one line of that length is too short to hold a footer
_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}++(?=\W*+\w)")
_BYTES_PER_TOKEN = 4


class Messages(NamedTuple):
    joined: Joined
    changed: dict[int, str]  # the texts that cleaning has changed, by index
    truncated: list[int]


def read_messages(
    texts: Sequence[str],
    cleaning: Cleaning,
    usual_sentences: int,
    relevance: Callable[[list[str]], Floats],
) -> Messages:
    """Reduce each text to what the student should read. `relevance` scores sentences."""
    joined = Joined.of(texts)
    lengths = joined.lengths - 1
    slow = set(np.flatnonzero(lengths > MAX_VISIBLE_CHARACTERS).tolist())
    if cleaning is True:
        slow.update(joined.texts_with("\n<&").tolist())
    if cleaning is True and usual_sentences:
        long = {*np.flatnonzero(lengths > _SHORT).tolist()} - slow
        slow.update(i for i in long if len(_SENTENCE_END.findall(texts[i])) >= usual_sentences)
    if not slow:
        return Messages(joined, {}, [])

    cleaned = {index: texts[index][:MAX_CHARACTERS] for index in sorted(slow)}
    truncated = {index for index in slow if lengths[index] > MAX_CHARACTERS}
    if cleaning is True:
        visible = {index: visible_text(text).text for index, text in cleaned.items()}
        mails = [
            i
            for i in visible
            if usual_sentences and ("\n" in visible[i] or len(visible[i]) > _SHORT)
        ]
        examples: Examples = [Example(index, "", "", (cleaned[index],)) for index in mails]
        selected = _selector(relevance, usual_sentences).select(examples)
        for index, (example, is_cut) in zip(mails, selected, strict=True):
            if example.texts[0] != cleaned[index]:
                visible[index] = example.texts[0]
            if is_cut:
                truncated.add(index)
        cleaned = visible
    truncated.update(index for index, text in cleaned.items() if len(text) > MAX_VISIBLE_CHARACTERS)
    cut = {index: text[:MAX_VISIBLE_CHARACTERS] for index, text in cleaned.items()}
    if changed := {index: text for index, text in cut.items() if text != texts[index]}:
        joined = Joined.of(list(map(changed.get, range(len(texts)), texts)))
    return Messages(joined, changed, sorted(truncated))


def _selector(relevance: Callable[[list[str]], Floats], usual_sentences: int) -> Selector:
    def score(sentences: Examples) -> list[tuple[float, int]]:
        texts = [sentence.texts[0] for sentence in sentences]
        tokens = [len(text.encode(errors="replace")) // _BYTES_PER_TOKEN for text in texts]
        return list(zip(relevance(texts).tolist() if texts else [], tokens, strict=True))

    return Selector(score, usual_sentences)
