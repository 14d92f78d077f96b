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
from cosy.nn.fusion import Fusion, Gate
from cosy.nn.graph_attention import Graph, GraphAttention
from cosy.nn.head import Head
from cosy.nn.inputs import Inputs
from cosy.nn.matching import Matching


class Parts(NamedTuple):
    """The steps from H to F, which a counterfactual branch reuses."""

    hidden: Tensor  # [batch, tokens, width], as are the last two
    content: Tensor  # [batch, tokens, tokens]
    of_tokens: Tensor
    of_tags: Tensor


class Network(nn.Module):
    """Encoder, graph attention, fusion and head. With `syntax` off, encoder and head alone."""

    def __init__(
        self, *, encoder: Encoder, head: Head[Any], settings: ModelSettings, dropout: float
    ) -> None:
        super().__init__()
        self.settings = settings
        self.encoder = encoder
        encoder.skip_padding()
        encoder.reads_apart = bool(settings.pairs_apart)
        self.head = head
        width = encoder.width
        if settings.syntax:
            self.graph_attention = GraphAttention(
                width=width, syntax_width=settings.syntax_width, dropout=dropout
            )
            self.fusion = Fusion(width=width, syntax_width=settings.syntax_width)
        self.gate = Gate(width=width) if settings.syntax and settings.gate else None
        self.matching = Matching(width=width) if settings.matching else None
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
        """H, `[batch, tokens, width]`."""
        if self.matching:
            edits = [*edits, Edit(self._matching_layer, partial(self.matching, words=inputs.words))]
        hidden: Tensor = self.encoder(
            inputs.ids, inputs.type_ids, inputs.mask, inputs.packing, edits, inputs.lower
        )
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
        """Everything but the encoder."""
        weights = self.state_dict().items()
        return {name: weight for name, weight in weights if not name.startswith("encoder.")}
