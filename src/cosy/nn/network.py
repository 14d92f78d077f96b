"""Assemble the network from an encoder, any syntax layers, and any number of heads."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import torch
from torch import Tensor, nn

from cosy.config.groups import ModelSettings
from cosy.nn.dropout import use_fast_dropout
from cosy.nn.edits import Edit
from cosy.nn.encoder import Encoder
from cosy.nn.head import FittableHead, Head
from cosy.nn.inputs import Inputs
from cosy.nn.matching import Matching
from cosy.nn.outputs import MAIN_HEAD
from cosy.nn.pooling import Pooling, WithSecondEncoder

if TYPE_CHECKING:
    from cosy.syntax.layers import Parts, SyntaxLayers


class Network(nn.Module):
    """With `syntax`, this is Figure 3 of Yu et al. (2021)."""

    def __init__(
        self,
        *,
        encoder: Encoder,
        pooling: Pooling,
        heads: Mapping[str, Head[Any]],
        syntax: "SyntaxLayers | None" = None,
        matching: bool = False,
        second_encoder: Encoder | None = None,
    ) -> None:
        super().__init__()
        self.encoder, self.pooling, self.heads = encoder, pooling, nn.ModuleDict(heads)
        self.second_encoder, self.syntax = second_encoder, syntax
        encoder.skip_padding()
        if second_encoder:
            second_encoder.skip_padding()
            second_encoder.freeze(second_encoder.depth)
            second_encoder.requires_grad_(False)
        self.matching = Matching(width=encoder.width) if matching else None
        self._matching_layer = encoder.depth // 3  # by default, the lowest that is trained
        if matching:
            encoder.allow_edits(self._matching_layer)
        use_fast_dropout(self)

    @property
    def head(self) -> Head[Any]:
        return self.head_named(MAIN_HEAD)

    def head_named(self, name: str) -> Head[Any]:
        return cast("Head[Any]", self.heads[name])

    def forward(self, inputs: Inputs) -> dict[str, dict[str, Tensor]]:
        """Return each head's named outputs, from one pass through the encoder."""
        features = self.features(self.hidden_states(inputs), inputs)[0].float()
        heads = cast("Mapping[str, Head[Any]]", self.heads)
        with torch.autocast(features.device.type, enabled=False):
            return {
                name: head.outputs(features, tokens_read(head, inputs))
                for name, head in heads.items()
            }

    def encode(self, inputs: Inputs, edits: Sequence[Edit] = (), name: str = MAIN_HEAD) -> Tensor:
        """Return one embedding for each row: the one that the named head reads, if it pools."""
        features = self.features(self.hidden_states(inputs, edits), inputs)[0].float()
        head = self.head_named(name) if name in self.heads else None
        pool = head.pooled if isinstance(head, FittableHead) else self.pooling
        with torch.autocast(features.device.type, enabled=False):
            return pool(features, tokens_read(head, inputs) if head else inputs.mask)

    def hidden_states(self, inputs: Inputs, edits: Sequence[Edit] = ()) -> Tensor:
        """Return H, `[batch, tokens, width]`. A second encoder's embedding joins every token."""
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

    def features(self, hidden: Tensor, inputs: Inputs) -> "tuple[Tensor, Parts | None]":
        """Return F, `[batch, tokens, width]`, and with syntax the steps that led to it."""
        if self.syntax is None or inputs.graph is None or inputs.tags is None:
            return hidden, None
        parts = self.syntax.parts(hidden, inputs.graph, inputs.tags)
        return self.syntax.fused(parts), parts

    def logits(self, features: Tensor, choices: Tensor, name: str = MAIN_HEAD) -> Tensor:
        # The head is tiny, and in half precision its logits would often tie.
        with torch.autocast(features.device.type, enabled=False):
            logits: Tensor = self.head_named(name)(features.float(), choices)
        return logits

    def non_encoder_weights(self) -> dict[str, Tensor]:
        """Return every weight that is not in an encoder."""
        weights, others = self.state_dict().items(), ("encoder.", "second_encoder.")
        return {name: weight for name, weight in weights if not name.startswith(others)}


def tokens_read(head: Head[Any], inputs: Inputs) -> Tensor:
    return inputs.choices if head.reads_choices else inputs.mask


def pooling_for(settings: ModelSettings, encoder: Encoder, second: Encoder | None) -> Pooling:
    """Return the pooling that turns a row's features into one vector."""
    pooling = encoder.pooling
    if settings.pooling != "published":
        modes = ["cls" if settings.pooling == "first" else "mean"]
        pooling = Pooling(width=encoder.width, modes=modes)
    if second is None:
        return pooling
    if pooling.is_mean:
        return Pooling(width=encoder.width + second.pooling.width)
    return WithSecondEncoder(pooling, second.pooling.width)
