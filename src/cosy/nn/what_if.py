"""One input, and what the network would say if a sentence of it had other syntax."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cosy.arrays import Floats
from cosy.nn.graph_attention import Graph
from cosy.nn.network import Network
from cosy.syntax.alignment import TokenSyntax
from cosy.syntax.graph import relation_graph
from cosy.tasks.features import Batch, Features


class WhatIf:
    """Runs in fp32 above the encoder, since the moves are often smaller than bf16 can show."""

    @torch.no_grad()
    def __init__(self, network: Network, row: Features) -> None:
        self._network = network
        with network.hardware.autocast():
            encoded = network.encode(Batch.of([row], network.encoder.pad_id))
        self._encoded = encoded._replace(hidden=encoded.hidden.float())
        self._factual = network.features(self._encoded, counterfactual=False)[0]

    @torch.no_grad()
    def attention(self) -> Floats:
        """`[target, source]`."""
        layer, graph = self._network.graph_attention, self._encoded.graph
        assert graph is not None
        return layer.attention(layer.content_scores(self._encoded.hidden), graph)[0].cpu().numpy()

    @torch.no_grad()
    def logits(self, sentence: slice, variants: Sequence[TokenSyntax]) -> list[Floats]:
        """No arc leaves a sentence, so only its own features are worked out again."""
        network, whole, tensor = self._network, self._encoded, self._network.hardware.tensor

        def repeated(values: Tensor) -> Tensor:
            return values.expand(len(variants), *values.shape[1:])

        part = whole._replace(
            hidden=repeated(whole.hidden[:, sentence]),
            tags=tensor(np.stack([syntax.tags for syntax in variants]).astype(np.int64)),
            graph=Graph(*map(tensor, relation_graph(variants))),
        )
        features = repeated(self._factual).clone()
        features[:, sentence] = network.features(part, counterfactual=False)[0]
        logits = network.logits(features, whole._replace(choices=repeated(whole.choices)))
        return list(logits.cpu().numpy())
