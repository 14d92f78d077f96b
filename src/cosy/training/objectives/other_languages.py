"""Counterfactual languages: a row as it might have been in another language of the run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from cosy.batching import map_within_budget
from cosy.nn.edits import Edit
from cosy.runtime.torch_backend import TorchBackend
from cosy.sampling import fixed_sample
from cosy.text.features import Features

_TOKENS_OF_A_LANGUAGE = 20_000
_NEIGHBOURS = 10
_LEAST_LIKENESS = 0.05


class LanguageStates:
    """The states that enter one layer, for a sample of each language's tokens."""

    @torch.no_grad()
    def __init__(self, backend: TorchBackend, rows: Sequence[Features], layer: int) -> None:
        self._backend, self._layer = backend, layer
        backend.network.eval().encoder.allow_edits(layer)
        by_language = defaultdict(list)
        for row in rows:
            by_language[row.language].append(row)
        self._tokens: dict[int, tuple[Tensor, Tensor]] = {}
        self.means = torch.zeros(
            max(by_language) + 1, backend.network.encoder.width, device=backend.hardware.device
        )
        for language, own in by_language.items():
            own = fixed_sample(own, 1 + _TOKENS_OF_A_LANGUAGE * len(own) // sum(map(len, own)))
            states = torch.cat(
                map_within_budget(self._states, own, backend.tokens_per_pass, "Encoding")
            )
            self.means[language] = states.mean(dim=0)
            ids = np.concatenate([row.frame.ids for row in own])
            is_text = ~backend.tokenizer.is_special(ids)
            distinct, places = map(torch.from_numpy, np.unique(ids[is_text], return_inverse=True))
            centred = (states - self.means[language]).cpu()[torch.from_numpy(is_text)]
            sums = torch.zeros(len(distinct), states.shape[1]).index_add_(0, places, centred)
            self._tokens[language] = distinct, nn.functional.normalize(sums, dim=1)

    def _states(self, rows: Sequence[Features]) -> list[Tensor]:
        seen = []

        def note(states: Tensor) -> Tensor:
            seen.append(states)
            return states

        with self._backend.hardware.autocast():
            self._backend.network.encode(self._backend.inputs(rows), [Edit(self._layer, note)])
        return [states[: len(row)].float() for states, row in zip(seen[0], rows, strict=True)]

    def moved(self, rows: Sequence[Features], share: float, home: bool = False) -> Edit:
        """Each row's states move from its language's mean to that of a random one."""
        own = torch.tensor([row.language for row in rows])
        other = (
            0 * own
            if home
            else torch.randint_like(own, len(self.means)).where(torch.rand(len(own)) < share, own)
        )
        shift = (self.means[other] - self.means[own])[:, None]
        return Edit(self._layer, lambda states: states + shift.to(states.dtype))

    def lexicons(self) -> list[dict[int, int]]:
        """From tokens of language 0 to those of each other, where each is the other's nearest.

        Nearness is less that to a token's other neighbours (Conneau et al. 2018).
        """
        ours, our_states = self._tokens[0]
        found = []
        for theirs, states in (own for language, own in self._tokens.items() if language):
            likeness = our_states @ states.T
            count = min(_NEIGHBOURS, *likeness.shape)
            crowding = [
                likeness.topk(count, axis).values.mean(axis, keepdim=True) for axis in (0, 1)
            ]
            likeness = 2 * likeness - crowding[0] - crowding[1]
            best, nearest = likeness.max(dim=1)
            is_mutual = (likeness.argmax(dim=0)[nearest] == torch.arange(len(ours))) & (
                best > _LEAST_LIKENESS
            )
            found.append(
                dict(
                    zip(ours[is_mutual].tolist(), theirs[nearest[is_mutual]].tolist(), strict=True)
                )
            )
        return found


def swapped(
    row: Features, lexicon: dict[int, int], share: float, random: np.random.Generator
) -> Features:
    """Token for token, so that its syntax and its targets stay."""
    ids = row.frame.ids
    others = np.array([lexicon.get(token, token) for token in ids.tolist()], ids.dtype)
    return replace(
        row, frame=replace(row.frame, ids=np.where(random.random(len(ids)) < share, others, ids))
    )
