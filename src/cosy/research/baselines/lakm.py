"""The task's loss, and beside it a masked-language loss on phrases: LAKM (Yuan et al. 2020)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from cosy.arrays import length_mask, padded
from cosy.nn.packing import Packing
from cosy.research.baselines.passages import PhraseWindow
from cosy.text.features import Features
from cosy.training.supervised import Supervised


class WithPhraseMasking(nn.Module):
    """`vocabulary_head` takes `[tokens, width]` to `[tokens, vocabulary]`."""

    def __init__(
        self,
        *,
        supervised: Supervised,
        vocabulary_head: nn.Module,
        windows: Sequence[PhraseWindow],
        mask_id: int,
    ) -> None:
        super().__init__()
        self.supervised, self.windows, self.mask_id = supervised, windows, mask_id
        self.vocabulary_head = vocabulary_head.to(supervised.backend.hardware.device)

    def forward(self, rows: Sequence[Features]) -> Tensor:
        """Each row of the task brings one window with it, drawn at random."""
        # Seeded from torch, whose state a checkpoint restores.
        random = np.random.default_rng(torch.randint(1 << 62, (2,)).numpy())
        drawn = [self.windows[at] for at in random.integers(len(self.windows), size=len(rows))]
        loss: Tensor = self.supervised(rows)
        return loss + self.supervised.settings.loss.phrase_weight * self.masked_loss(drawn, random)

    def masked_loss(self, windows: Sequence[PhraseWindow], random: np.random.Generator) -> Tensor:
        """From the encoder alone, since tags and arcs would give the hidden words away."""
        encoder, hardware = self.supervised.network.encoder, self.supervised.backend.hardware
        tensor = hardware.tensor
        drawn = [w.draw_masked(self.supervised.settings.loss.phrase_share, random) for w in windows]
        counts = np.array([len(places) for places in drawn])
        rows, places = np.repeat(np.arange(len(windows)), counts), np.concatenate(drawn)
        ids = padded([window.frame.ids for window in windows], encoder.pad_id)
        hidden_ids = ids[rows, places]
        ids[rows, places] = self.mask_id

        packing = Packing.of(length_mask([len(w.frame.ids) for w in windows]), hardware)
        states = encoder(tensor(ids), tensor(np.zeros_like(ids)), packing.mask, packing)
        logits = self.vocabulary_head(states[tensor(rows), tensor(places)])
        losses = nn.functional.cross_entropy(logits.float(), tensor(hidden_ids), reduction="none")
        return (losses / tensor(counts[rows])).sum() / len(windows)
