"""A network on a device, taking rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from cosy.arrays import Floats
from cosy.batching import map_within_budget
from cosy.errors import CosyError
from cosy.nn.edits import Edit
from cosy.nn.encoder import Encoder, LowerStates
from cosy.nn.hardware import Hardware
from cosy.nn.head import FittableHead
from cosy.nn.inputs import Inputs
from cosy.nn.network import Network, pooling_for
from cosy.nn.packing import Packing
from cosy.processes import current_group
from cosy.runtime.frozen_states import FrozenStates
from cosy.runtime.predictor import Predictor
from cosy.syntax.parser.network import ParserNetwork
from cosy.tasks.base import Task
from cosy.text.batch import collate
from cosy.text.features import Features
from cosy.text.hand_over import offered
from cosy.text.tokens import Tokenizer


@dataclass(eq=False)
class TorchBackend:
    network: Network
    hardware: Hardware
    frozen_states: FrozenStates | None = None
    shared_layers: int = 0  # with the parser's trunk

    @classmethod
    def build(
        cls, task: Task[Any], encoder: Encoder, hardware: Hardware, second: Encoder | None = None
    ) -> Self:
        pooling = pooling_for(task.settings.model, encoder, second)
        network = Network(
            encoder=encoder,
            # The head is drawn first, so that all methods of one seed start from the same one.
            head=task.make_head(pooling),
            settings=task.settings.model,
            dropout=task.settings.training.dropout,
            second_encoder=second,
        )
        return cls(network.to(hardware.device), hardware)

    @property
    def tokenizer(self) -> Tokenizer:
        return self.network.encoder.tokenizer

    @property
    def second_tokenizer(self) -> Tokenizer | None:
        return self.network.second_encoder.tokenizer if self.network.second_encoder else None

    @property
    def tokens_per_pass(self) -> int:
        return self.hardware.tokens_per_pass

    def keep_frozen_states(self, rows: Sequence[Features], most_bytes: int) -> None:
        encoder = self.network.encoder
        if encoder.fixed_layers and most_bytes:
            self.frozen_states = FrozenStates(
                partial(self._lower_states, layers=encoder.fixed_layers),
                rows,
                width=encoder.width,
                most_bytes=most_bytes,
                tokens_per_pass=self.tokens_per_pass,
            )

    @torch.no_grad()
    def _lower_states(self, rows: Sequence[Features], layers: int) -> Tensor:
        inputs = self._collated([replace(row, syntax=None) for row in rows])
        assert inputs.packing is not None
        with self.hardware.autocast():
            return self.network.encoder.lower_states(
                inputs.ids, inputs.type_ids, inputs.packing, layers
            )

    def inputs(self, rows: Sequence[Features]) -> Inputs:
        if self.frozen_states is None:
            return self._collated(rows)._replace(lower=self._handed_over(rows))
        states = self.frozen_states.of(rows).to(self.hardware.device, non_blocking=True)
        lower = LowerStates(self.network.encoder.fixed_layers, states)
        return self._collated(rows)._replace(lower=lower)

    def share_with(self, parser: ParserNetwork) -> None:
        self.shared_layers = parser.share_trunk(self.network.encoder)

    def _handed_over(self, rows: Sequence[Features]) -> LowerStates | None:
        """The parser has read other tokens of a pair, a long text, or one that opens with none
        of its letters, as Chinese often does. Only those rows go through the layers again."""
        found: list[Any] = [
            offered(row.frame.ids) if len(row.frame.offsets) == 1 else None for row in rows
        ]
        others = [row for row, states in zip(rows, found, strict=True) if states is None]
        if not self.shared_layers or len(others) == len(rows):
            return None
        if others:
            lower = self._lower_states(others, self.shared_layers)
            fresh = iter(torch.split(lower, [len(row) for row in others]))
            found = [next(fresh) if states is None else states for states in found]
        return LowerStates(self.shared_layers, torch.cat(found))

    def _collated(self, rows: Sequence[Features]) -> Inputs:
        network = self.network
        with_words = network.settings.matching and any(len(r.frame.offsets) == 2 for r in rows)
        arrays = collate(rows, self.tokenizer, network.encoder.pad_id, with_words=with_words)
        tensors = {name: self.hardware.tensor(array) for name, array in arrays.items()}
        return Inputs.named(tensors, Packing.of(arrays["mask"].astype(bool), self.hardware))

    @torch.no_grad()
    def predict(self, rows: Sequence[Features]) -> list[Floats]:
        with self.hardware.autocast():
            return list(self.network(self.inputs(rows)).cpu().numpy())

    def pooled_features(self, rows: Sequence[Features]) -> Floats:
        """Return the `[rows, width]` vectors that a head for whole rows reads."""

        def work(batch: Sequence[Features]) -> list[Floats]:
            return list(self.pooled(batch).cpu().numpy())

        each = partial(map_within_budget, work, budget=self.tokens_per_pass, title="Encoding")
        return np.stack(current_group().split_work(each, rows))

    @torch.no_grad()
    def pooled(self, batch: Sequence[Features], edits: Sequence[Edit] = ()) -> Tensor:
        """Return those vectors for one batch, on the device."""
        network, inputs = self.network, self.inputs(batch)
        assert isinstance(network.head, FittableHead)
        with self.hardware.autocast():
            features, _ = network.features(network.encode(inputs, edits), inputs)
        return network.head.pooled(features.float(), inputs.choices)

    def mean_features(self, rows: Sequence[Features]) -> Floats:
        """`[rows, width]`."""
        return np.stack(map_within_budget(self._means, rows, self.tokens_per_pass, "Encoding"))

    @torch.no_grad()
    def _means(self, rows: Sequence[Features]) -> list[Floats]:
        inputs = self.inputs(rows)
        with self.hardware.autocast():
            features, _ = self.network.features(self.network.encode(inputs), inputs)
        sums = (features.float() * inputs.mask[..., None]).sum(dim=1)
        return list((sums / inputs.mask.sum(dim=1, keepdim=True)).cpu().numpy())


def torch_backend(predictor: Predictor) -> TorchBackend:
    if not isinstance(predictor.backend, TorchBackend):
        raise CosyError("This model is an export, which only predicts. Use the original model.")
    return predictor.backend
