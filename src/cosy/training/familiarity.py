"""Fit a classifier's out-of-distribution distance, and its quantiles on held-out rows."""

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
from cosy.training.run import Run, for_each_target
from cosy.training.token_masking import TokenMasking

_ROWS, _ROWS_PER_LABEL, _MAX_HELD_OUT = 4000, 20, 1000
_MIN_HELD_OUT = 20
# Shares of tokens to mask, so that English rows are as distant as those that will be served.
_TRANSLATION_MASKING, _UNSEEN_MASKING, _MEMORISATION_FACTOR = 0.1, 0.15, 1.8
_SHORT_ROW_TOKENS, _MAX_SHORT_ROW_MASKING, _MAX_MASKING = 12, 0.5, 0.75


def _share_to_mask(rows: Sequence[Features], labels: int) -> float:
    """Return a share that grows for long rows, and for few rows per label, which get memorised."""
    share = _TRANSLATION_MASKING + _UNSEEN_MASKING + _MEMORISATION_FACTOR * labels / len(rows)
    shortness = min(1, _SHORT_ROW_TOKENS / fmean(map(len, rows)))
    return min(_MAX_MASKING, 1 - (1 - min(share, _MAX_SHORT_ROW_MASKING)) * math.sqrt(shortness))


@for_each_target
def plan_familiarity(run: Run) -> None:
    """Fit the distance after training. An adapted model keeps its own, fitted on more rows."""
    head, is_classifier = run.head, isinstance(run.task, Classify)
    if run.features and is_classifier and isinstance(head, LabelHead) and not head.distance:
        run.after_fitting.append(partial(_fit_familiarity, run, head))


@torch.no_grad()
def _fit_familiarity(run: Run, head: LabelHead) -> None:
    task, backend, settings = run.task, run.backend, run.settings.training
    held_out = [row for row in run.dev_features if run.splits.dev[row.example].gold in task.labels]
    backend.network.eval()

    def pooled(rows: Sequence[Features], masked: float = 0) -> Tensor:
        layer, masking = settings.frozen_layers or 0, None
        if masked and layer in backend.network.encoder.edited_layers:
            masking = TokenMasking(backend, share=masked, layer=layer)

        def encode(batch: Sequence[Features]) -> list[Tensor]:
            edits = [masking.draw(batch)] if masking else []
            return list(backend.encode_batch(batch, edits, run.model.head) - head.centre)

        with backend.hardware.seeded(settings.seed):
            states = map_within_budget(encode, rows, backend.tokens_per_pass, "Measuring")
        return torch.stack(states)

    rows = fixed_sample(run.features, max(_ROWS, _ROWS_PER_LABEL * len(task.labels)))
    states, targets = pooled(rows), [row.target for row in rows]
    labels, distance = backend.hardware.tensor(np.array(targets)), head.add_distance()
    if len(held_out) >= _MIN_HELD_OUT or len(rows) < FOLDS:
        distance.fit(states, labels)
        sample = fixed_sample(held_out or rows, _MAX_HELD_OUT)
        distances = distance(pooled(sample, _TRANSLATION_MASKING))
    else:
        # The encoder has seen every row. Masking makes a row as distant as an unseen one.
        chosen = fixed_sample(range(len(rows)), _MAX_HELD_OUT)
        masked_states = pooled([rows[i] for i in chosen], _share_to_mask(rows, len(task.labels)))
        fold = backend.hardware.tensor(np.array(folds(range(len(rows)), targets, FOLDS)))
        distances = torch.zeros_like(masked_states[:, 0])
        for left_out in range(FOLDS):
            distance.fit(states[fold != left_out], labels[fold != left_out])
            in_fold = fold[chosen] == left_out
            distances[in_fold] = distance(masked_states[in_fold])
        distance.fit(states, labels)
    state = task.state.changed(distance_quantiles=distance_quantiles(distances.cpu().numpy()))
    run.model.task = replace(task, state=state)
