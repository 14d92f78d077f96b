"""All that `cosy train` does to its rows before the first step, with no weights in memory."""

import argparse
import re
from collections.abc import Sequence

import numpy as np

from cosy.batching import shuffled_batches
from cosy.cli.main import keep_freed_memory
from cosy.hub import encoder_folder
from cosy.syntax.component import Syntax
from cosy.syntax.parse import WORD, Parse
from cosy.syntax.parser.base import Parser
from cosy.tasks.registry import make_reader, make_task, resolve
from cosy.text.features import Featurizer
from cosy.text.tokens import Tokenizer
from cosy.training.splits import read_splits


class Chains(Parser):
    """Each word hangs from the last. Such parses take the room of real ones, and not the hours."""

    identity = "chains"

    def parse(self, texts: Sequence[str]) -> list[Parse]:
        return [Parse(text, np.array(self.words(text), WORD)) for text in texts]

    def words(self, text: str) -> list[tuple[int, ...]]:
        matches = enumerate(re.finditer(r"\w+|[^\w\s]", text))
        return [(*match.span(), at - 1, 0, 0, at == 0) for at, match in matches]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows")
    for name in ("task", "encoder"):
        parser.add_argument(f"--{name}", required=True)
    job = parser.parse_args()
    keep_freed_memory()
    task = make_task(resolve({"task": job.task}))
    tokenizer = Tokenizer((encoder_folder(job.encoder) / "tokenizer.json").read_text("utf-8"))
    splits, task = read_splits(task, make_reader(), {"train": job.rows})
    splits.fingerprints()
    featurizer = Featurizer(tokenizer, Syntax.of(Chains()))
    features = task.featurize(splits.train, featurizer, training=True)
    labels = [task.schema.stratum(splits.train[row.example]) for row in features]
    shuffled_batches(list(map(len, features)), 32, np.random.default_rng(0), labels)


if __name__ == "__main__":
    main()
