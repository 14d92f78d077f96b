"""Compute the network's logits for one input with other tags or relations."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cosy.arrays import Floats
from cosy.nn.inputs import Graph
from cosy.runtime.torch_backend import TorchBackend
from cosy.syntax.alignment import TokenSyntax
from cosy.syntax.graph import relation_graph
from cosy.text.features import Features


class Relabelling:
    """Runs in fp32 above the encoder, since the changes are often too small for bf16."""

    @torch.no_grad()
    def __init__(self, backend: TorchBackend, row: Features, head: str) -> None:
        self._head = head
        self._network, self._tensor = backend.network, backend.hardware.tensor
        assert backend.network.syntax
        self._layers = backend.network.syntax
        self._inputs = backend.inputs([row])
        with backend.hardware.autocast():
            self._hidden = self._network.hidden_states(self._inputs).float()
        self._factual = self._network.features(self._hidden, self._inputs)[0]

    @torch.no_grad()
    def attention(self) -> Floats:
        """Return the `[target, source]` graph attention weights."""
        layer, graph = self._layers.graph_attention, self._inputs.graph
        assert graph is not None
        return layer.attention(layer.content_scores(self._hidden), graph)[0].cpu().numpy()

    @torch.no_grad()
    def logits(self, sentence: slice, variants: Sequence[TokenSyntax]) -> list[Floats]:
        """Return each variant's logits. No arc leaves a sentence, so only it is recomputed."""
        network = self._network

        def repeated(values: Tensor) -> Tensor:
            return values.expand(len(variants), *values.shape[1:])

        tags = self._tensor(np.stack([syntax.tags for syntax in variants]).astype(np.int64))
        graph = Graph(*map(self._tensor, relation_graph(variants)))
        parts = self._layers.parts(repeated(self._hidden[:, sentence]), graph, tags)
        features = repeated(self._factual).clone()
        features[:, sentence] = self._layers.fused(parts)
        logits = network.logits(features, repeated(self._inputs.choices), self._head)
        return list(logits.cpu().numpy())
