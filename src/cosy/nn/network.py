"""The whole network of Yu et al. (2021), Figure 3."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cosy.arrays import Floats
from cosy.nn.counterfactual import redraw_relations, redraw_tags, similarity
from cosy.nn.dropout import quicken_dropout
from cosy.nn.encoder import Encoder
from cosy.nn.fusion import Fusion
from cosy.nn.graph_attention import Graph, GraphAttention
from cosy.nn.hardware import Hardware
from cosy.nn.heads import HEADS
from cosy.nn.packing import Packing
from cosy.tasks.base import Task
from cosy.tasks.features import Batch, Features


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
        width = encoder.width
        # The head is drawn first, so that all methods of one seed start from the same one.
        self.head = HEADS[task.head](width=width, labels=len(task.labels), dropout=settings.dropout)
        if settings.syntax:
            self.graph_attention = GraphAttention(
                width=width, syntax_width=settings.syntax_width, dropout=settings.dropout
            )
            self.fusion = Fusion(width=width, syntax_width=settings.syntax_width)
        quicken_dropout(self)
        self.to(hardware.device)

    def forward(self, rows: Sequence[Features]) -> Tensor:
        """Eq. 7: L = L_task + λ (L_cf1 + L_cf2)."""
        batch = Batch.of(rows, self.encoder.pad_id)
        factual, counterfactuals = self.features(batch, counterfactual=True)
        loss = self.head.loss(
            self._logits(factual, batch),
            self.hardware.tensor(batch.targets),
            self.settings.label_smoothing or 0.0,
        )
        mask = self.hardware.tensor(batch.mask)
        for features in counterfactuals:
            loss = loss + self.settings.counterfactual_weight * similarity(factual, features, mask)
        return loss

    @torch.no_grad()
    def predict(self, rows: Sequence[Features]) -> list[Floats]:
        """Each row's logits. Padding, where logits are by token, is minus infinity."""
        batch = Batch.of(rows, self.encoder.pad_id)
        with self.hardware.autocast():
            factual, _ = self.features(batch, counterfactual=False)
        logits: np.ndarray[Any, Any] = self._logits(factual, batch).cpu().numpy()
        return list(logits)

    def features(self, batch: Batch, *, counterfactual: bool) -> tuple[Tensor, list[Tensor]]:
        """F from the black branch, and from the red and blue ones. The encoder runs once."""
        tensor = self.hardware.tensor
        packing = Packing.of(batch.mask, self.hardware)
        hidden = self.encoder(tensor(batch.ids), tensor(batch.type_ids), packing)
        if not self.settings.syntax:
            return hidden, []
        assert batch.edges is not None and batch.tags is not None
        graph, tags = Graph(*map(tensor, batch.edges)), tensor(batch.tags)
        content = self.graph_attention.content_scores(hidden)
        of_tokens = self.fusion.of_tokens(self.graph_attention(hidden, content, graph))
        of_tags = self.fusion.of_tags(tags)

        counterfactuals = []
        if counterfactual and self.settings.red_branch:
            redrawn = self.graph_attention(hidden, content, redraw_relations(graph))
            counterfactuals.append(self.fusion.of_tokens(redrawn) + of_tags)
        if counterfactual and self.settings.blue_branch:
            counterfactuals.append(of_tokens + self.fusion.of_tags(redraw_tags(tags)))
        return of_tokens + of_tags, counterfactuals

    def _logits(self, features: Tensor, batch: Batch) -> Tensor:
        # The head is tiny, and in half precision its logits would often tie.
        with torch.autocast(self.hardware.device.type, enabled=False):
            logits: Tensor = self.head(features, self.hardware.tensor(batch.choices))
        return logits

    def own_weights(self) -> dict[str, Tensor]:
        """Everything but the encoder."""
        weights = self.state_dict().items()
        return {name: weight for name, weight in weights if not name.startswith("encoder.")}
