"""Find rows that have the same or nearly the same text, but different answers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePath
from typing import Any

import numpy as np
import regex

from cosy.arrays import Floats
from cosy.errors import quoted
from cosy.tasks.examples import Example, Examples
from cosy.text.cleaning.cleaner import visible_text
from cosy.tools.audit.findings import IN_CONFLICT, Finding
from cosy.tools.audit.held_out import row_blocks

_MIN_COSINE = 0.95
_MAX_CANDIDATES = 20
_PUNCTUATION = regex.compile(r"[\s.,!?。，！？،؟।]+")

Disagree = Callable[[Example[Any], Example[Any]], bool]


def text_key(example: Example[Any]) -> tuple[str, ...]:
    """Return what two rows share if they differ only in case, spacing, punctuation or markup."""
    texts = (visible_text(text).text.casefold() for text in example.texts)
    return tuple(_PUNCTUATION.sub(" ", text).strip() for text in texts)


def find_conflicts(
    rows: Examples,
    embeddings: Floats | None,
    disagree: Disagree,
    describe: Callable[[Example[Any]], str],
) -> Iterator[Finding]:
    """Without `[rows, texts, width]` embeddings, only texts that are the same are compared."""
    copies = defaultdict(list)
    for index, row in enumerate(rows):
        copies[text_key(row)].append(index)
    found: set[int] = set()
    for indices in copies.values():
        by_answer = defaultdict(list)
        for index in indices:
            by_answer[repr(rows[index].gold)].append(index)
        ranked = sorted(by_answer.values(), key=len, reverse=True)
        rivals = [own[0] for own in ranked[:_MAX_CANDIDATES]]
        for own in ranked:
            if (rival := _first_rival(rows, own[0], rivals, disagree)) is None:
                continue
            found.update(own)
            other, votes = rows[rival], len(by_answer[repr(rows[rival].gold)])
            if votes >= len(own):  # the majority of the copies is not suspect
                reason = f"The same text has {describe(other)} in {PurePath(other.place).name}."
                suspicion = IN_CONFLICT + (1 - IN_CONFLICT) * (1 - len(own) / votes)
                suggested = other.gold if votes > len(own) else None
                yield from (Finding(index, suspicion, reason, suggested) for index in own)
    for index, near in () if embeddings is None else _near_duplicates(embeddings):
        if index not in found and (rival := _first_rival(rows, index, near, disagree)) is not None:
            other = rows[rival]
            reason = (
                f"Nearly the same text, {quoted(other.texts[-1], 80)}, has {describe(other)} "
                f"in {PurePath(other.place).name}."
            )
            yield Finding(index, IN_CONFLICT, reason)


def _first_rival(rows: Examples, row: int, others: Iterable[int], disagree: Disagree) -> int | None:
    return next((other for other in others if disagree(rows[row], rows[other])), None)


def _near_duplicates(embeddings: Floats) -> Iterator[tuple[int, list[int]]]:
    """Yield each row with its near-duplicates, the nearest first. In a pair both must be near."""
    by_text = embeddings.swapaxes(0, 1)
    for block in row_blocks(len(embeddings)):
        cosines = np.min([own[block] @ own.T for own in by_text], axis=0)
        for index, own in enumerate(cosines, start=block.start):
            near = np.flatnonzero(own >= _MIN_COSINE)
            yield index, near[np.argsort(-own[near], kind="stable")][:_MAX_CANDIDATES].tolist()
