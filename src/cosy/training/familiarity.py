"""Teaching a trained classifier where its training rows lie, and how far held-out rows do."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from cosy.batching import map_within_budget
from cosy.sampling import fixed_sample, folds
from cosy.tasks.classify.familiarity import distance_quantiles
from cosy.tasks.classify.head import LabelHead
from cosy.tasks.classify.task import Classify
from cosy.text.features import Features
from cosy.training.linear_start import FOLDS
from cosy.training.run import Run
from cosy.training.token_masking import TokenMasking

_ROWS, _ROWS_PER_LABEL, _MOST_HELD_OUT = 4000, 20, 1000
_FEWEST_HELD_OUT = 20
# Shares of tokens to mask, so that English rows lie as far out as those that will be served.
_AS_IF_TRANSLATED, _AS_IF_NEW, _MEMORISED = 0.1, 0.15, 1.8
_SHORT_ROW, _MOST_OF_A_SHORT_ROW, _MOST_MASKED = 12, 0.5, 0.75


def _share_to_mask(rows: Sequence[Features], labels: int) -> float:
    """The fewer rows a label has, the more they are memorised. A long row is harder to disguise."""
    share = _AS_IF_TRANSLATED + _AS_IF_NEW + _MEMORISED * labels / len(rows)
    shortness = min(1, _SHORT_ROW / fmean(map(len, rows)))
    return min(_MOST_MASKED, 1 - (1 - min(share, _MOST_OF_A_SHORT_ROW)) * math.sqrt(shortness))


def plan_familiarity(run: Run) -> None:
    """An adapted model keeps what it has, since a few new rows say less than all the old ones."""
    head = run.backend.network.head
    if (
        run.features
        and isinstance(run.task, Classify)
        and isinstance(head, LabelHead)
        and not head.distance
    ):
        run.after_fitting.append(partial(_fit_familiarity, run, head))


@torch.no_grad()
def _fit_familiarity(run: Run, head: LabelHead) -> None:
    task, backend, settings = run.task, run.backend, run.settings.training
    held_out = [row for row in run.dev_features if run.splits.dev[row.example].gold in task.labels]
    backend.network.eval()

    def pooled(some: Sequence[Features], masked: float = 0) -> Tensor:
        layer, masking = settings.frozen_layers or 0, None
        if masked and layer in backend.network.encoder.edited_layers:
            masking = TokenMasking(backend, share=masked, layer=layer)

        def work(own: Sequence[Features]) -> list[Tensor]:
            return list(
                backend.encode_batch(own, [masking.draw(own)] if masking else ()) - head.centre
            )

        with backend.hardware.seeded(settings.seed):
            return torch.stack(map_within_budget(work, some, backend.tokens_per_pass, "Measuring"))

    rows = fixed_sample(run.features, max(_ROWS, _ROWS_PER_LABEL * len(task.labels)))
    states, targets = pooled(rows), [row.target for row in rows]
    labels, distance = backend.hardware.tensor(np.array(targets)), head.add_distance()
    if len(held_out) >= _FEWEST_HELD_OUT or len(rows) < FOLDS:
        distance.fit(states, labels)
        distances = distance(
            pooled(fixed_sample(held_out or rows, _MOST_HELD_OUT), _AS_IF_TRANSLATED)
        )
    else:
        # The encoder has seen every row. With some tokens hidden, one lies as far as a new one.
        chosen = fixed_sample(range(len(rows)), _MOST_HELD_OUT)
        as_if_new = pooled([rows[at] for at in chosen], _share_to_mask(rows, len(task.labels)))
        fold = backend.hardware.tensor(np.array(folds(range(len(rows)), targets, FOLDS)))
        distances = torch.zeros_like(as_if_new[:, 0])
        for left_out in range(FOLDS):
            distance.fit(states[fold != left_out], labels[fold != left_out])
            own = fold[chosen] == left_out
            distances[own] = distance(as_if_new[own])
        distance.fit(states, labels)
    state = task.state.changed(distance_quantiles=distance_quantiles(distances.cpu().numpy()))
    run.model.task = replace(task, state=state)
