"""Plan a run from label names, which fits a linear head and leaves the encoder frozen."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from cosy import progress
from cosy.arrays import Floats, l2_normalize
from cosy.errors import CosyError, listed
from cosy.tasks.classify.head import LabelHead
from cosy.tasks.classify.names import name_prompts
from cosy.tasks.examples import Example, Examples
from cosy.tasks.multilabel.decoder import multi_hot
from cosy.tasks.platt import Platt
from cosy.training.pool import Pool, rows_needed
from cosy.training.prototypes import (
    Linear,
    broken_up_label,
    from_clusters,
    from_prototypes,
    one_vs_rest,
)
from cosy.training.run import Run
from cosy.training.validation import OnDevRows

_MOST_UNLABELLED, _MOST_UNLABELLED_PER_LABEL = 6000, 50
_NO_LABEL = "something else"  # the class that every label of `multilabel` competes with


def plan_from_names(run: Run) -> None:
    if run.model.syntax or run.splits.extra:
        raise CosyError("Syntax and --phrases need rows of every label. Pass --method plain.")
    progress.note(
        f"Fitting a linear head to {len(run.task.labels):,} label names and "
        f"{len(run.splits.train):,} labelled rows. The encoder is not trained."
    )
    run.after_fitting += [partial(_fit_head, run), partial(_validate, run)]


@torch.no_grad()
def _fit_head(run: Run) -> None:
    task, train, head, pool = run.task, run.splits.train, run.head, _usable_pool(run)
    assert isinstance(head, LabelHead)
    run.backend.network.eval()
    targets = np.array([multi_hot(tuple(task.schema.labels_of(r)), task.labels) for r in train])
    targets = targets.reshape(len(train), len(task.labels))
    prompts = _prompts(run, has_rows=[bool(column.any()) for column in targets.T])
    if not task.has_classes:
        targets = np.column_stack([targets, ~targets.any(axis=1)])
    texts = list(dict.fromkeys(text for views in prompts for view in views for text in view))
    examples: Examples = [Example(0, run.model.train_language, "", (text,)) for text in texts]
    examples += train + (pool.examples if pool else [])
    embeddings = run.backend.encode(run.model.featurize(examples), run.model.head)
    scale = _scale(run, embeddings[len(texts) :] if train or pool else embeddings)
    prompted, rows, unlabelled = np.split(embeddings * scale, [len(texts), len(texts) + len(train)])

    by_text = dict(zip(texts, prompted, strict=True))
    views = [[np.mean([by_text[text] for text in view], axis=0) for view in own] for own in prompts]
    views = [own or [column @ rows] for own, column in zip(views, targets.T, strict=True)]
    names = l2_normalize(np.array([l2_normalize(np.array(own)).sum(axis=0) for own in views]))

    linear, used = from_prototypes(names, rows, targets), 0
    if pool:
        adapted = from_clusters(names, rows, targets, unlabelled, pool.langs)
        if _should_adapt(run, linear(unlabelled), adapted(unlabelled)):
            linear, used = adapted, len(unlabelled)
    if not task.has_classes:
        linear, count = one_vs_rest(linear, unlabelled), len(task.labels)
        state = task.state.changed(calibration=(Platt(),) * count, thresholds=(0.5,) * count)
        run.model.task = replace(task, state=state)
    _set_weights(head, Linear(linear.weight * scale, linear.bias), embeddings.mean(axis=0))
    run.model.training["from_names"] = {"unlabelled": used}


def _prompts(run: Run, has_rows: Sequence[bool]) -> list[list[list[str]]]:
    """Return each class's views, which count equally: its name in templates, and a description."""
    labels, descriptions = run.task.labels, run.splits.descriptions
    by_name, prompts = name_prompts(labels, run.backend.tokenizer), []
    for label in labels:
        views = [by_name.get(label, []), [descriptions[label]] if descriptions.get(label) else []]
        prompts.append(list(filter(None, views)))
    if mute := [k for k, own, n in zip(labels, prompts, has_rows, strict=True) if not (own or n)]:
        raise CosyError(
            f"The names {listed(mute, 5)} do not say what these labels mean. "
            "Give each a description in --labels, or some rows."
        )
    if run.task.has_classes:
        return prompts
    return [*prompts, list(name_prompts([_NO_LABEL], run.backend.tokenizer).values())]


def _scale(run: Run, embeddings: Floats) -> Floats:
    """Return a factor for each channel that gives rows length 1, and two encoders equal weight."""
    second = run.backend.network.second_encoder
    parts = np.split(embeddings, [-second.pooling.width] if second else [], axis=1)
    lengths = [np.linalg.norm(part, axis=1).mean() * math.sqrt(len(parts)) for part in parts]
    return np.repeat(1 / np.array(lengths), [part.shape[1] for part in parts])


def _usable_pool(run: Run) -> Pool | None:
    pool, chosen, labels = run.splits.pool, run.settings.training.self_training, run.task.labels
    if not pool or chosen is False:
        return None
    needed = 2 if chosen else rows_needed(len(labels))
    if len(pool.examples) < needed:
        progress.warn(f"The unlabelled rows are not used: these labels need {needed:,} of them.")
        return None
    return pool.subset(slice(max(_MOST_UNLABELLED, _MOST_UNLABELLED_PER_LABEL * len(labels))))


def _should_adapt(run: Run, before: Floats, after: Floats) -> bool:
    index = None if run.settings.training.self_training else broken_up_label(before, after)
    if index is None:
        progress.note(f"The model also learns from {len(before):,} unlabelled rows.")
    else:
        label = [*run.task.labels, _NO_LABEL][index]
        progress.warn(
            f"The labels are not adapted to the unlabelled rows: so many seem to be {label!r} "
            "that clustering would split them. To try it anyway, pass --set self_training=true."
        )
    return index is None


def _set_weights(head: LabelHead, linear: Linear, centre: Floats) -> None:
    head.centre.copy_(torch.from_numpy(centre))
    head.linear.weight.copy_(torch.from_numpy(linear.weight))
    head.linear.bias.copy_(torch.from_numpy(linear(centre)))


def _validate(run: Run) -> None:
    if dev := run.splits.dev:
        validation = OnDevRows(
            run.model, dev, run.model.featurize(dev), by_rows=run.splits.holds_out
        )
        run.model.scores["dev"] = validation.report(validation())
    else:
        progress.note("Names give no estimate of accuracy. For one, label some rows for --dev.")
