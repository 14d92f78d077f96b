"""Run a torch network on batches of features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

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
from cosy.nn.outputs import MAIN_HEAD, head_name
from cosy.nn.packing import Packing
from cosy.nn.state_cache import StateCache, cache_key
from cosy.processes import current_group
from cosy.runtime.predictor import Predictor
from cosy.runtime.static_backend import ONLY_PREDICTS
from cosy.tasks.task import Task
from cosy.text.batch import collate
from cosy.text.features import Features
from cosy.text.tokens import Tokenizer

if TYPE_CHECKING:
    from cosy.syntax.component import Syntax


@dataclass(eq=False)
class TorchBackend:
    network: Network
    hardware: Hardware
    state_cache: StateCache | None = None

    @classmethod
    def build(
        cls, task: Task[Any], encoder: Encoder, hardware: Hardware, second: Encoder | None = None
    ) -> Self:
        settings, syntax = task.settings.model, None
        pooling = pooling_for(settings, encoder, second)
        # The head is initialised first, so that all methods with one seed start from the same one.
        heads = {}
        for target, part in task.parts.items():
            heads[head_name(target)] = head = part.make_head(pooling)
            if part.state.usual_sentences and isinstance(head, FittableHead):
                head.add_relevance()
        if settings.syntax:
            from cosy.syntax.layers import SyntaxLayers

            syntax = SyntaxLayers(
                width=pooling.input_width,
                syntax_width=settings.syntax_width,
                dropout=task.settings.training.dropout,
                gate=settings.gate,
            )
        encoder.is_bi_encoder = bool(settings.pairs_apart)
        network = Network(
            encoder=encoder,
            pooling=pooling,
            heads=heads,
            syntax=syntax,
            matching=settings.matching,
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

    def cache_frozen_states(self, rows: Sequence[Features], most_bytes: int) -> None:
        """Run the frozen layers once on as many rows as fit. Fixed batches keep resuming exact."""
        encoder = self.network.encoder
        layers, free_tokens = encoder.cacheable_layers, most_bytes // (4 * encoder.width)
        cached: dict[bytes, Features] = {}
        for row in rows if layers else ():
            if len(row) > free_tokens:
                break
            if cached.setdefault(cache_key(row), row) is row:
                free_tokens -= len(row)

        def compute(batch: Sequence[Features]) -> Sequence[Tensor]:
            return torch.split(self._lower_states(batch, layers).cpu(), list(map(len, batch)))

        states = map_within_budget(compute, [*cached.values()], self.tokens_per_pass, "Encoding")
        self.state_cache = StateCache(layers, states=dict(zip(cached, states, strict=True)))

    def share_trunk(self, syntax: "Syntax", *, reuse: bool) -> None:
        self.state_cache = StateCache(0, single_use=True) if reuse else None
        syntax.share_trunk(self.network.encoder, self.state_cache)

    @torch.no_grad()
    def _lower_states(self, rows: Sequence[Features], layers: int) -> Tensor:
        inputs = self._collate([replace(row, syntax=None) for row in rows])
        assert inputs.packing is not None
        with self.hardware.autocast():
            return self.network.encoder.lower_states(
                inputs.ids, inputs.type_ids, inputs.packing, layers
            )

    def inputs(self, rows: Sequence[Features]) -> Inputs:
        inputs, cache = self._collate(rows), self.state_cache
        if not (cache and cache.states):
            return inputs
        states = cache.get(rows, partial(self._lower_states, layers=cache.layers))
        lower = LowerStates(cache.layers, states.to(self.hardware.device, non_blocking=True))
        return inputs._replace(lower=lower)

    def _collate(self, rows: Sequence[Features]) -> Inputs:
        network = self.network
        with_words = network.matching is not None and any(len(r.frame.offsets) == 2 for r in rows)
        arrays = collate(rows, self.tokenizer, network.encoder.pad_id, with_words=with_words)
        tensors = {name: self.hardware.tensor(array) for name, array in arrays.items()}
        return Inputs.named(tensors, Packing.of(arrays["mask"].astype(bool), self.hardware))

    @torch.no_grad()
    def predict(self, rows: Sequence[Features]) -> dict[str, dict[str, Floats]]:
        with self.hardware.autocast():
            heads = self.network(self.inputs(rows))
        return {head: {k: v.cpu().numpy() for k, v in heads[head].items()} for head in heads}

    def encode(self, rows: Sequence[Features], head: str = MAIN_HEAD) -> Floats:
        """Return the `[rows, width]` embeddings of any number of rows."""

        def embed(batch: Sequence[Features]) -> list[Floats]:
            return list(self.encode_batch(batch, head=head).cpu().numpy())

        work = partial(map_within_budget, embed, budget=self.tokens_per_pass, title="Encoding")
        return np.stack(current_group().split_work(work, rows))

    @torch.no_grad()
    def encode_batch(
        self, batch: Sequence[Features], edits: Sequence[Edit] = (), head: str = MAIN_HEAD
    ) -> Tensor:
        with self.hardware.autocast():
            return self.network.encode(self.inputs(batch), edits, head)


def torch_backend(predictor: Predictor) -> TorchBackend:
    if predictor.is_static:
        raise CosyError(ONLY_PREDICTS)
    if not isinstance(predictor.backend, TorchBackend):
        raise CosyError("This model is an export, which only predicts. Use the original model.")
    return predictor.backend
