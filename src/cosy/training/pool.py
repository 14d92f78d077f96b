"""Read a run's unlabelled rows into a sample of bounded size."""

import hashlib
import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, zip_longest
from typing import Any, Self

from cosy import progress
from cosy.errors import CosyError
from cosy.io.read.sources import Source
from cosy.tasks.examples import Example, Examples
from cosy.tasks.reading import read_unlabelled
from cosy.tasks.task import Task
from cosy.text.language_guess import fill_missing_languages

MOST_ROWS = 20_000
MOST_CHARACTERS = 10_000  # of a row

_FEWEST_ROWS, _FEWEST_ROWS_PER_LABEL = 30, 6
_MAX_SEEN_KEYS = 2_000_000  # limits only the counting of repeats; none is ever kept twice


@dataclass(frozen=True)
class Pool:
    """Holds unlabelled examples with their languages interleaved, so every prefix is balanced."""

    examples: Examples
    langs: list[str]  # guessed, where a row does not say
    left_out: Counter[str]

    @classmethod
    def read(
        cls,
        task: Task[Any],
        sources: Sequence[Source],
        scored: Iterable[Example[Any]],
        most_rows: int | None = None,
    ) -> Self:
        left_out: Counter[str] = Counter()
        rows = _usable(task, sources, set(map(_key, scored)), left_out)
        examples = [example for *_, example in heapq.nsmallest(most_rows or MOST_ROWS, rows)]
        examples = list({_key(example): example for example in examples}.values())
        for reason, count in left_out.items():
            progress.note(f"Unlabelled rows left out as {reason}: {count:,}.")
        if not examples:
            raise CosyError("--unlabelled has no rows to use. Check the data, or leave it out.")
        texts = [" ".join(example.texts[::-1]) for example in examples]
        langs = fill_missing_languages([example.lang for example in examples], texts)
        order = [i for i in chain(*zip_longest(*indices_by_value(langs).values())) if i is not None]
        return cls([examples[i] for i in order], [langs[i] for i in order], left_out)

    @classmethod
    def of(cls, examples: Examples) -> Self:
        return cls(examples, [example.lang for example in examples], Counter())

    def within(self, characters: int) -> Self:
        """Return the longest prefix with at most that many characters."""
        totals = accumulate(sum(map(len, example.texts)) for example in self.examples)
        if (count := sum(total <= characters for total in totals)) < len(self.examples):
            progress.note(f"Using {count:,} unlabelled rows, which have {characters:,} characters.")
        return self.subset(slice(count))

    def subset(self, rows: slice) -> Self:
        return replace(self, examples=self.examples[rows], langs=self.langs[rows])


def rows_needed(labels: int) -> int:
    """Return the size below which a pool does a classifier more harm than good."""
    return max(_FEWEST_ROWS, _FEWEST_ROWS_PER_LABEL * labels)


def indices_by_value(values: Iterable[str]) -> dict[str, list[int]]:
    indices = defaultdict(list)
    for index, value in enumerate(values):
        indices[value].append(index)
    return indices


def _key(example: Example[Any]) -> int:
    normalised = [" ".join(text.casefold().split()) for text in example.texts]
    return int.from_bytes(hashlib.blake2b(ascii(normalised).encode(), digest_size=7).digest())


def _usable(
    task: Task[Any], sources: Sequence[Source], scored: set[int], left_out: Counter[str]
) -> Iterator[tuple[int, int, Example[Any]]]:
    """Yield each usable example after its hash, for sampling, and its row number, for ties."""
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
            if len(seen) < _MAX_SEEN_KEYS:
                seen.add(key)
            yield key, number, example
