"""The training, dev and test examples of a run, all read and checked before it starts."""

import hashlib
from dataclasses import dataclass
from typing import Any, Self

from cosy import progress
from cosy.data.examples import Example
from cosy.data.sampling import fixed_sample, held_out
from cosy.data.sources import Data, Reader
from cosy.tasks.base import Task

Examples = list[Example[Any]]


@dataclass(frozen=True)
class Splits:
    train: Examples
    dev: Examples
    test: Examples

    @classmethod
    def read(
        cls, task: Task[Any], reader: Reader, train: Data, dev: Data | None, test: Data | None
    ) -> Self:
        """Also teaches `task` its outputs, which the dev and test rows are checked against."""
        settings = task.settings
        sources = reader.sources(train, "train")
        by_source = [task.read_labelled([source], None, training=True) for source in sources]
        # From every row, so that a rare label missed by `limit` is still a known one.
        task.learn_outputs([example for examples in by_source for example in examples])
        training = [e for examples in by_source for e in fixed_sample(examples, settings.limit)]
        dev_examples, test_examples = (
            task.read_labelled(
                [] if data is None else reader.sources(data, role), settings.eval_limit
            )
            for role, data in (("dev", dev), ("test", test))
        )
        if dev is None and settings.holdout:
            training, dev_examples = _hold_out(task, training)
        return cls(training, dev_examples, test_examples)


def fingerprint(examples: Examples) -> str:
    digest = hashlib.sha256()
    for example in examples:
        digest.update(ascii((example.lang, example.texts, example.gold)).encode())
    return digest.hexdigest()[:16]


def _hold_out(task: Task[Any], examples: Examples) -> tuple[Examples, Examples]:
    chosen = held_out(
        [example.group for example in examples],
        [task.stratum(example) for example in examples],
        task.settings.holdout,
    )
    if chosen:
        progress.note(
            f"No --dev was given: holding out {len(chosen):,} of {len(examples):,} rows "
            "to pick the best epoch (holdout=0 turns this off)."
        )
    else:
        progress.note("No --dev was given and no rows can be held out: keeping the last epoch.")
    rest = [example for index, example in enumerate(examples) if index not in chosen]
    return rest, [examples[index] for index in sorted(chosen)]
