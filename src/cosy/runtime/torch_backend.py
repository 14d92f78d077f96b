"""A network on a device, taking rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch

from cosy.arrays import Floats
from cosy.errors import CosyError
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.nn.inputs import Inputs
from cosy.nn.network import Network
from cosy.nn.packing import Packing
from cosy.runtime.predictor import Predictor
from cosy.tasks.base import Task
from cosy.text.batch import collate
from cosy.text.features import Features
from cosy.text.tokens import Tokenizer


@dataclass(eq=False)
class TorchBackend:
    network: Network
    hardware: Hardware

    @classmethod
    def build(cls, task: Task[Any], encoder: Encoder, hardware: Hardware) -> Self:
        network = Network(
            encoder=encoder,
            # The head is drawn first, so that all methods of one seed start from the same one.
            head=task.make_head(encoder.width),
            settings=task.settings.model,
            dropout=task.settings.training.dropout,
        )
        return cls(network.to(hardware.device), hardware)

    @property
    def tokenizer(self) -> Tokenizer:
        return self.network.encoder.tokenizer

    @property
    def tokens_per_pass(self) -> int:
        return self.hardware.tokens_per_pass

    def inputs(self, rows: Sequence[Features]) -> Inputs:
        network = self.network
        has_pair = any(len(row.frame.offsets) == 2 for row in rows)
        with_words = network.settings.matching and has_pair
        arrays = collate(rows, self.tokenizer, network.encoder.pad_id, with_words=with_words)
        tensors = {name: self.hardware.tensor(array) for name, array in arrays.items()}
        return Inputs.named(tensors, Packing.of(arrays["mask"].astype(bool), self.hardware))

    @torch.no_grad()
    def predict(self, rows: Sequence[Features]) -> list[Floats]:
        with self.hardware.autocast():
            return list(self.network(self.inputs(rows)).cpu().numpy())


def torch_backend(predictor: Predictor) -> TorchBackend:
    if not isinstance(predictor.backend, TorchBackend):
        raise CosyError("This model is an export, which only predicts. Use the original model.")
    return predictor.backend
