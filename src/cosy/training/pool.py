"""The unlabelled rows of a run: a sample of bounded size, however many there are."""

import hashlib
import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Any, Self

from cosy import progress
from cosy.errors import CosyError
from cosy.io.read.sources import Source
from cosy.tasks.examples import Example
from cosy.tasks.reading import read_unlabelled
from cosy.tasks.task import Task
from cosy.text.language_guess import fill_missing_languages

MOST_ROWS = 20_000
MOST_CHARACTERS = 10_000  # of a row

_MOST_REMEMBERED = 2_000_000  # rows whose repeats are counted; none is ever kept twice


@dataclass(frozen=True)
class Pool:
    """Its languages take turns, so that any start of it holds as many of each as there are."""

    examples: list[Example[Any]]
    langs: list[str]  # guessed, where a row does not say
    left_out: Counter[str]

    @classmethod
    def read(
        cls, task: Task[Any], sources: Sequence[Source], scored: Iterable[Example[Any]]
    ) -> Self:
        left_out: Counter[str] = Counter()
        rows = _usable(task, sources, set(map(_key, scored)), left_out)
        examples = [example for *_, example in heapq.nsmallest(MOST_ROWS, rows)]
        examples = list({_key(example): example for example in examples}.values())
        for reason, count in left_out.items():
            progress.note(f"Unlabelled rows left out as {reason}: {count:,}.")
        if not examples:
            raise CosyError("--unlabelled has no rows to use. Check the data, or leave it out.")
        langs = fill_missing_languages(
            [e.lang for e in examples], [" ".join(e.texts[::-1]) for e in examples]
        )
        by_language = defaultdict(list)
        for at, lang in enumerate(langs):
            by_language[lang].append(at)
        order = [at for at in chain(*zip_longest(*by_language.values())) if at is not None]
        return cls([examples[at] for at in order], [langs[at] for at in order], left_out)

    @classmethod
    def of(cls, examples: list[Example[Any]]) -> Self:
        return cls(examples, [example.lang for example in examples], Counter())

    def parted(self, count: int) -> tuple[Self, Self]:
        """Its first rows, and the rest."""
        first, rest = (
            replace(self, examples=self.examples[part], langs=self.langs[part])
            for part in (slice(count), slice(count, None))
        )
        return first, rest


def _key(example: Example[Any]) -> int:
    spelling = [" ".join(text.casefold().split()) for text in example.texts]
    return int.from_bytes(hashlib.blake2b(ascii(spelling).encode(), digest_size=7).digest())


def _usable(
    task: Task[Any], sources: Sequence[Source], scored: set[int], left_out: Counter[str]
) -> Iterator[tuple[int, int, Example[Any]]]:
    """Each after a hash, by which it is sampled, and a number that breaks ties."""
    seen: set[int] = set()
    examples = (example for source in sources for example in read_unlabelled(task, source))
    for number, example in enumerate(examples):
        if not all(map(str.strip, example.texts)):
            left_out["empty"] += 1
        elif sum(map(len, example.texts)) > MOST_CHARACTERS:
            left_out[f"longer than {MOST_CHARACTERS:,} characters"] += 1
        elif (key := _key(example)) in scored:
            left_out["also among the dev or test rows"] += 1
        elif key in seen:
            left_out["repeated"] += 1
        else:
            if len(seen) < _MOST_REMEMBERED:
                seen.add(key)
            yield key, number, example
