"""Starting from a linear model on the states that the encoder has before it is trained."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cosy.arrays import Floats
from cosy.batching import map_within_budget
from cosy.nn.head import FittableHead
from cosy.runtime.torch_backend import TorchBackend
from cosy.sampling import fixed_sample
from cosy.text.features import Features

FOLDS = 5

_ROWS_FOR_A_MEAN = 64


@torch.no_grad()
def start_fusion_at_identity(backend: TorchBackend, rows: Sequence[Features]) -> None:
    """F starts as Ĥ less its mean, as a random W_F would scramble the pretrained space.

    The counterfactual loss shrinks F. In XLM-R nearly all of F would be its mean, and removing
    that step by step would keep pulling the ground from under the head.
    """
    network = backend.network.eval()
    torch.nn.init.eye_(network.fusion.of_tokens.weight)

    def means(own: Sequence[Features]) -> list[Tensor]:
        inputs = backend.inputs(own)
        assert inputs.graph is not None and inputs.tags is not None
        with backend.hardware.autocast():
            hidden = network.encode(inputs)
        states = network.parts(hidden.float(), inputs.graph, inputs.tags).of_tokens
        return [row[: len(features)].mean(dim=0) for row, features in zip(states, own, strict=True)]

    sample = fixed_sample(rows, _ROWS_FOR_A_MEAN)
    found = map_within_budget(means, sample, backend.tokens_per_pass, "Fitting")
    network.graph_attention.norm.bias.sub_(torch.stack(found).mean(dim=0))


class LinearStart:
    """The encoder reads the rows once, and any number of heads can then be fitted."""

    def __init__(
        self, backend: TorchBackend, head: FittableHead[Any], rows: Sequence[Features]
    ) -> None:
        self._head = head
        self._targets = [row.target for row in rows]
        backend.network.eval()
        self.embeddings = backend.pooled_features(rows)
        self._pooled = backend.hardware.tensor(self.embeddings)

    def fit(self, kept: Sequence[int]) -> None:
        """The network's own head, but for the outputs in `kept`."""
        self._head.fit(self._pooled, self._targets, kept)

    def cross_fit(self, folds: Sequence[int]) -> tuple[Floats, Floats]:
        """The logits of the rows that `folds` covers, from heads that were fitted without them,
        and from those that were fitted with them. Any further rows are in every fit."""
        fold_of = np.array([*folds, *[-1] * (len(self._targets) - len(folds))])
        by_fold = {fold: self._logits(fold_of != fold) for fold in sorted(set(folds))}
        following = dict(zip(by_fold, np.roll(list(by_fold), -1).tolist(), strict=True))
        unseen = np.stack([by_fold[fold][at] for at, fold in enumerate(folds)])
        return unseen, np.stack([by_fold[following[fold]][at] for at, fold in enumerate(folds)])

    @torch.no_grad()
    def _logits(self, is_fitted: np.ndarray[Any, Any]) -> Floats:
        head, chosen = copy.deepcopy(self._head), np.flatnonzero(is_fitted).tolist()
        head.fit(self._pooled[chosen], [self._targets[at] for at in chosen])
        logits: Tensor = head.from_pooled(self._pooled)
        return logits.cpu().numpy()
