"""Plan how a model learns to tell the point of a message from the boilerplate around it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from importlib.resources import files

import numpy as np
import torch

from cosy.nn.head import FittableHead
from cosy.nn.relevance import Relevance
from cosy.runtime.selection import Selector, split_message
from cosy.sampling import fixed_sample
from cosy.tasks.examples import Example, Examples
from cosy.training.run import Run, for_each_target

_ROWS, _SENTENCES = 1000, 400
_USUAL_PERCENTILE = 95


@for_each_target
def plan_sentence_selection(run: Run) -> None:
    """Train on each message's relevant sentences, and fit the relevance again afterwards.

    An adapted model keeps the relevance that it has, which was fitted on more rows.
    """
    head, splits = run.head, run.splits
    reads_single_texts = isinstance(head, FittableHead) and len(run.task.schema.text_names()) == 1
    if not reads_single_texts or run.model.featurizer().cleaner.level is not True:
        return
    assert isinstance(head, FittableHead)
    selector = run.model.selector()
    if splits.train and not (head.relevance and run.kept_logits):
        counts = [sum(map(len, levels)) for levels in _sample_levels(splits.train)]
        usual = max(1, int(np.percentile(counts, _USUAL_PERCENTILE, method="lower")))
        run.model.task = replace(run.task, state=run.task.state.changed(usual_sentences=usual))
        fit = partial(_fit_relevance, run, head.add_relevance())
        run.after_fitting.append(fit)
        # Most runs have no message to reduce, so the frozen encoder is fitted only on demand.
        fit_once = cache(fit)

        def score(sentences: Examples) -> Sequence[tuple[float, int]]:
            if sentences:
                fit_once()
            return run.model.selector().score(sentences)

        selector = Selector(score, usual)
    if not run.model.selects_sentences:
        return
    budget = run.task.max_length - run.backend.tokenizer.special_count(1)

    def reduced(examples: Examples) -> Examples:
        return [row.example for row in selector.select(examples, budget)]

    run.backend.network.eval()
    pool = splits.pool and replace(splits.pool, examples=reduced(splits.pool.examples))
    run.splits = replace(splits, train=reduced(splits.train), dev=reduced(splits.dev), pool=pool)


def _sample_levels(examples: Examples) -> list[list[list[str]]]:
    return [split_message(row.texts[0]).levels for row in fixed_sample(examples, _ROWS)]


def _fit_relevance(run: Run, relevance: Relevance) -> None:
    lines = files(__package__).joinpath("boilerplate.txt").read_text("utf-8").splitlines()
    boilerplate = [line for line in lines if line and not line.startswith("#")]
    unquoted = [
        sentence for levels in _sample_levels(run.splits.train) if levels for sentence in levels[0]
    ]
    # A signature repeats from mail to mail, and counts once.
    texts = fixed_sample(list(dict.fromkeys(unquoted)), _SENTENCES) or [""]
    examples: Examples = [
        Example(0, run.model.train_language, "", (text,)) for text in texts + boilerplate
    ]
    run.backend.network.eval()
    embeddings = torch.from_numpy(run.backend.encode(run.model.featurize(examples), run.model.head))
    relevance.fit(embeddings[: len(texts)], embeddings[len(texts) :])
