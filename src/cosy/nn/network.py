"""The whole network of Yu et al. (2021), Figure 3."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from cosy.config.groups import ModelSettings
from cosy.nn.dropout import quicken_dropout
from cosy.nn.edits import Edit
from cosy.nn.encoder import Encoder
from cosy.nn.head import Head
from cosy.nn.inputs import Inputs
from cosy.nn.matching import Matching
from cosy.nn.pooling import Pooling, WithSecondEncoder
from cosy.syntax.fusion import Fusion, Gate
from cosy.syntax.graph_attention import Graph, GraphAttention


class Parts(NamedTuple):
    """The steps from H to F, which a counterfactual branch reuses."""

    hidden: Tensor  # [batch, tokens, width], as are the last two
    content: Tensor  # [batch, tokens, tokens]
    of_tokens: Tensor
    of_tags: Tensor


class Network(nn.Module):
    """Encoder, graph attention, fusion and head. With `syntax` off, encoder and head alone."""

    def __init__(
        self,
        *,
        encoder: Encoder,
        head: Head[Any],
        settings: ModelSettings,
        dropout: float,
        second_encoder: Encoder | None = None,
    ) -> None:
        super().__init__()
        self.settings = settings
        self.encoder = encoder
        encoder.skip_padding()
        encoder.reads_apart = bool(settings.pairs_apart)
        self.head = head
        self.second_encoder = second_encoder
        if second_encoder:
            second_encoder.skip_padding()
            second_encoder.freeze(second_encoder.depth)
            second_encoder.requires_grad_(False)
        width = pooling_for(settings, encoder, second_encoder).input_width
        if settings.syntax:
            self.graph_attention = GraphAttention(
                width=width, syntax_width=settings.syntax_width, dropout=dropout
            )
            self.fusion = Fusion(width=width, syntax_width=settings.syntax_width)
        self.gate = Gate(width=width) if settings.syntax and settings.gate else None
        self.matching = Matching(width=encoder.width) if settings.matching else None
        self._matching_layer = encoder.depth // 3  # by default, the lowest that is trained
        if self.matching:
            encoder.allow_edits(self._matching_layer)
        quicken_dropout(self)

    def forward(self, inputs: Inputs) -> Tensor:
        """The logits. A loss that needs what lies between takes these same three steps."""
        features, _ = self.features(self.encode(inputs), inputs)
        with torch.autocast(features.device.type, enabled=False):
            return self.head.for_predicting(features.float(), inputs.choices)

    def encode(self, inputs: Inputs, edits: Sequence[Edit] = ()) -> Tensor:
        """H, `[batch, tokens, width]`. A second encoder adds its embedding to every token."""
        if self.matching:
            edits = [*edits, Edit(self._matching_layer, partial(self.matching, words=inputs.words))]
        hidden: Tensor = self.encoder(
            inputs.ids, inputs.type_ids, inputs.mask, inputs.packing, edits, inputs.lower
        )
        if self.second_encoder and inputs.second:
            embeddings = self.second_encoder.sentence_embeddings(*inputs.second)
            repeated = embeddings[:, None].expand(-1, hidden.shape[1], -1)
            return torch.cat([hidden.float(), repeated], dim=2)
        return hidden

    def features(self, hidden: Tensor, inputs: Inputs) -> tuple[Tensor, Parts | None]:
        """F, `[batch, tokens, width]`."""
        if inputs.graph is None or inputs.tags is None:
            return hidden, None
        parts = self.parts(hidden, inputs.graph, inputs.tags)
        return self.fused(parts), parts

    def parts(self, hidden: Tensor, graph: Graph, tags: Tensor) -> Parts:
        content = self.graph_attention.content_scores(hidden)
        of_tokens = self.of_tokens(hidden, content, graph)
        return Parts(hidden, content, of_tokens, self.fusion.of_tags(tags))

    def of_tokens(self, hidden: Tensor, content: Tensor, graph: Graph) -> Tensor:
        """The half of Eq. 4 that the graph decides."""
        projected: Tensor = self.fusion.of_tokens(self.graph_attention(hidden, content, graph))
        return projected

    def fused(self, parts: Parts) -> Tensor:
        features = parts.of_tokens + parts.of_tags
        return self.gate(parts.hidden, features) if self.gate else features

    def logits(self, features: Tensor, choices: Tensor) -> Tensor:
        # The head is tiny, and in half precision its logits would often tie.
        with torch.autocast(features.device.type, enabled=False):
            logits: Tensor = self.head(features.float(), choices)
        return logits

    def own_weights(self) -> dict[str, Tensor]:
        """Everything but the encoders."""
        weights, others = self.state_dict().items(), ("encoder.", "second_encoder.")
        return {name: weight for name, weight in weights if not name.startswith(others)}


def pooling_for(settings: ModelSettings, encoder: Encoder, second: Encoder | None) -> Pooling:
    """Return how a head makes one vector of a row's features."""
    pooling = encoder.pooling
    if settings.pooling != "published":
        modes = ["cls" if settings.pooling == "first" else "mean"]
        pooling = Pooling(width=encoder.width, modes=modes)
    if second is None:
        return pooling
    if pooling.is_mean:
        return Pooling(width=encoder.width + second.pooling.width)
    return WithSecondEncoder(pooling, second.pooling.width)
