"""The whole network of Yu et al. (2021), Figure 3."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cosy.arrays import Floats
from cosy.nn.counterfactual import redraw_relations, redraw_tags, rewire, similarity
from cosy.nn.dropout import quicken_dropout
from cosy.nn.encoder import Encoder
from cosy.nn.fusion import Fusion, Gate
from cosy.nn.graph_attention import Graph, GraphAttention
from cosy.nn.hardware import Hardware
from cosy.nn.heads import HEADS
from cosy.nn.matching import Matching
from cosy.nn.packing import Packing
from cosy.tasks.base import Task
from cosy.tasks.features import Batch, Features
from cosy.tasks.pair_words import pair_words

# Takes the factual features, the counterfactual ones, the mask and the logits.
ExtraLoss = Callable[[Tensor, list[Tensor], Tensor, Tensor], Tensor]


class Encoded(NamedTuple):
    """A batch after the encoder, with its syntax if the model uses any."""

    hidden: Tensor  # [batch, tokens, width]
    mask: Tensor  # [batch, tokens], as are the next two
    choices: Tensor
    tags: Tensor | None
    graph: Graph | None


class Network(nn.Module):
    """Encoder, graph attention, fusion and head. With `syntax` off, encoder and head alone."""

    def __init__(self, *, encoder: Encoder, task: Task[Any], hardware: Hardware) -> None:
        super().__init__()
        self.settings = settings = task.settings
        self.hardware = hardware
        self.encoder = encoder
        encoder.skip_padding()
        self.tokenizer = encoder.tokenizer
        self.tokens_per_pass = hardware.tokens_per_pass
        self.extra_loss: ExtraLoss | None = None
        width = encoder.width
        # The head is drawn first, so that all methods of one seed start from the same one.
        self.head = HEADS[task.head](width=width, labels=len(task.labels), settings=settings)
        if settings.syntax:
            self.graph_attention = GraphAttention(
                width=width, syntax_width=settings.syntax_width, dropout=settings.dropout
            )
            self.fusion = Fusion(width=width, syntax_width=settings.syntax_width)
        self.gate = Gate(width=width) if settings.syntax and settings.gate else None
        self.matching = Matching(width=width) if settings.matching else None
        if self.matching:
            encoder.accept_hints()
        quicken_dropout(self)
        self.to(hardware.device)

    def forward(self, rows: Sequence[Features]) -> Tensor:
        """Eq. 7: L = L_task + λ (L_cf1 + L_cf2)."""
        settings, batch = self.settings, Batch.of(rows, self.encoder.pad_id)
        encoded = self.encode(batch)
        factual, counterfactuals = self.features(encoded, counterfactual=True)
        logits = self.logits(factual, encoded)
        targets, weights = map(self.hardware.tensor, (batch.targets, batch.weights))
        loss = self.head.loss(logits, targets, settings.label_smoothing or 0.0, weights)

        weight = settings.counterfactual_weight
        weight *= self.encoder.width if settings.counterfactual_scale == "sum" else 1
        for features in counterfactuals:
            loss = loss + weight / settings.draws * similarity(factual, features, encoded.mask)
        if settings.norm_penalty:
            loss = loss + 2 * weight * similarity(factual, factual, encoded.mask)
        if self.extra_loss:
            loss = loss + self.extra_loss(factual, counterfactuals, encoded.mask, logits)
        return loss

    @torch.no_grad()
    def predict(self, rows: Sequence[Features]) -> list[Floats]:
        """Each row's logits. Padding, where logits are by token, is minus infinity."""
        with self.hardware.autocast():
            encoded = self.encode(Batch.of(rows, self.encoder.pad_id))
            factual, _ = self.features(encoded, counterfactual=False)
        logits: np.ndarray[Any, Any] = self.logits(factual, encoded).cpu().numpy()
        return list(logits)

    def encode(self, batch: Batch) -> Encoded:
        tensor = self.hardware.tensor
        packing, hint = Packing.of(batch.mask, self.hardware), None
        if self.matching:
            words = pair_words(batch.rows, self.tokenizer)._asdict() if batch.has_pair else {}
            hint = self.matching.hint({name: tensor(part) for name, part in words.items()})
        return Encoded(
            self.encoder(tensor(batch.ids), tensor(batch.type_ids), packing, hint),
            packing.mask,
            packing.mask if batch.choices is batch.mask else tensor(batch.choices),
            None if batch.tags is None else tensor(batch.tags),
            None if batch.edges is None else Graph(*map(tensor, batch.edges)),
        )

    def features(self, encoded: Encoded, *, counterfactual: bool) -> tuple[Tensor, list[Tensor]]:
        """F from the black branch; and each draw of the red branch, then each of the blue."""
        settings = self.settings
        hidden, mask, _, tags, graph = encoded
        if graph is None or tags is None:
            return hidden, []
        content = self.graph_attention.content_scores(hidden)
        of_tokens = self.fusion.of_tokens(self.graph_attention(hidden, content, graph))
        of_tags = self.fusion.of_tags(tags)

        branches = [of_tokens + of_tags]
        draws = settings.draws if counterfactual else 0
        share, to_padding = settings.redraw_share, settings.redraw_to == "padding"
        for _ in range(draws * settings.red_branch):
            wrong = redraw_relations(graph, share=share, to_padding=to_padding)
            wrong = rewire(wrong, mask) if settings.rewire else wrong
            branches.append(
                self.fusion.of_tokens(self.graph_attention(hidden, content, wrong)) + of_tags
            )
        for _ in range(draws * settings.blue_branch):
            wrong_tags = redraw_tags(tags, share=share, to_padding=to_padding)
            branches.append(of_tokens + self.fusion.of_tags(wrong_tags))
        if self.gate:
            branches = [self.gate(hidden, fused) for fused in branches]
        return branches[0], branches[1:]

    def logits(self, features: Tensor, encoded: Encoded) -> Tensor:
        # The head is tiny, and in half precision its logits would often tie.
        with torch.autocast(self.hardware.device.type, enabled=False):
            logits: Tensor = self.head(features, encoded.choices)
        return logits

    def own_weights(self) -> dict[str, Tensor]:
        """Everything but the encoder."""
        weights = self.state_dict().items()
        return {name: weight for name, weight in weights if not name.startswith("encoder.")}
