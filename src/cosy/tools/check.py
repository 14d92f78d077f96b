"""Report what a run would read from some data, without loading a model."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, combinations
from typing import Any

from cosy.io.read.languages import is_evaluation_file
from cosy.io.read.sources import Source
from cosy.tasks.examples import Example
from cosy.tasks.reading import read_source, read_training
from cosy.tasks.task import Task


def check_data(task: Task[Any], sources: Sequence[Source]) -> dict[str, Any]:
    """Return what `cosy check --json` prints. A file named dev or test is read as that split."""
    training = [source for source in sources if not is_evaluation_file(source.name)]
    task, training_examples = read_training(task, training) if training else (task, [])
    remaining = iter(training_examples)
    by_source = [
        read_source(task, s, training=False) if is_evaluation_file(s.name) else next(remaining)
        for s in sources
    ]
    files = [
        {
            "name": source.name,
            **_counts(task, examples),
            "repeated_rows": len(examples) - len({example.texts for example in examples}),
            "remarks": {remark: count or None for remark, count in source.remarks.items()},
        }
        for source, examples in zip(sources, by_source, strict=True)
    ]
    sources_of = defaultdict(list)
    for index, examples in enumerate(by_source):
        for text in {example.group for example in examples}:
            sources_of[text].append(index)
    shared = Counter(pair for indices in sources_of.values() for pair in combinations(indices, 2))
    return {
        **_counts(task, [example for examples in by_source for example in examples]),
        "files": files,
        "shared_texts": [
            {"files": [sources[index].name for index in pair], "texts": count}
            for pair, count in sorted(shared.items())
        ],
    }


def _counts(task: Task[Any], examples: Sequence[Example[Any]]) -> dict[str, Any]:
    schema = task.schema  # a task with no labels may still have strata, as QA does
    labels = (
        schema.labels_of(e) or filter(None, [not task.targets and schema.stratum(e)])
        for e in examples
    )
    return {
        "rows": len(examples),
        "languages": dict(Counter(example.lang for example in examples).most_common()),
        "labels": dict(Counter(chain.from_iterable(labels)).most_common()),
    }
