"""Add a masked-language loss on phrases to the task's loss: LAKM (Yuan et al. 2020)."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
import torch
from torch import Tensor, nn

from cosy import progress
from cosy.arrays import length_mask, padded
from cosy.errors import CosyError
from cosy.hub import encoder_folder
from cosy.nn.packing import Packing
from cosy.nn.pretrained import load_vocabulary_head
from cosy.research.baselines.passages import Passage, PhraseWindow, noun_phrases, phrase_windows
from cosy.research.settings import LakmSettings
from cosy.syntax.component import Syntax
from cosy.text.features import Features
from cosy.training.run import Run
from cosy.training.stage import Stage
from cosy.training.supervised import Supervised


def with_phrase_masking(run: Run, passages: Sequence[Passage]) -> Stage[Features]:
    """Return the supervised stage with the masked-language loss added to its objective."""
    settings, encoder = run.settings.model, run.backend.network.encoder
    if (mask_id := encoder.tokenizer.mask_id) is None:
        raise CosyError(f"{settings.encoder} has no mask token. Leave out --phrases.")
    head = load_vocabulary_head(encoder_folder(settings.encoder), encoder.transformer)
    if unparsed := [passage for passage in passages if passage.phrases is None]:
        progress.note(f"Passages whose phrases come from the parser: {len(unparsed):,}.")
        machine = run.settings.machine
        syntax = run.model.syntax or Syntax.open(settings, machine, cached=run.cache_parses)
        parses = syntax.parse([p.text for p in unparsed], [p.lang for p in unparsed])
        passages = [passage for passage in passages if passage.phrases is not None] + [
            passage._replace(phrases=noun_phrases(parse))
            for passage, parse in zip(unparsed, parses, strict=True)
        ]
    if not (windows := list(phrase_windows(passages, encoder.tokenizer, run.task.max_length))):
        raise CosyError("No phrase was found in the passages of --phrases. Check that data.")
    objective = WithPhraseMasking(
        supervised=run.objective, vocabulary_head=head, windows=windows, mask_id=mask_id
    )
    added = round(fmean(len(window.frame.ids) for window in windows))  # a window beside each row
    lengths = [length + added for length in run.supervised.lengths]
    return replace(run.supervised, objective=objective, lengths=lengths)


class WithPhraseMasking(nn.Module):
    """Adds the LAKM loss. `vocabulary_head` maps `[tokens, width]` to `[tokens, vocabulary]`."""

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
        self.settings = supervised.settings.group(LakmSettings)
        self.vocabulary_head = vocabulary_head.to(supervised.backend.hardware.device)

    def forward(self, rows: Sequence[Features]) -> Tensor:
        """Return the task's loss plus the masked-language loss of one random window per row."""
        # Seeded from torch, whose state a checkpoint restores.
        random = np.random.default_rng(torch.randint(1 << 62, (2,)).numpy())
        drawn = [self.windows[i] for i in random.integers(len(self.windows), size=len(rows))]
        loss: Tensor = self.supervised(rows)
        return loss + self.settings.phrase_weight * self.masked_loss(drawn, random)

    def masked_loss(self, windows: Sequence[PhraseWindow], random: np.random.Generator) -> Tensor:
        """Compute the loss from the encoder alone, since tags and arcs would leak masked words."""
        encoder, hardware = self.supervised.network.encoder, self.supervised.backend.hardware
        tensor = hardware.tensor
        drawn = [w.draw_masked(self.settings.phrase_share, random) for w in windows]
        counts = np.array([len(positions) for positions in drawn])
        rows, positions = np.repeat(np.arange(len(windows)), counts), np.concatenate(drawn)
        ids = padded([window.frame.ids for window in windows], encoder.pad_id)
        masked_ids = ids[rows, positions]
        ids[rows, positions] = self.mask_id

        packing = Packing.of(length_mask([len(w.frame.ids) for w in windows]), hardware)
        states = encoder(tensor(ids), tensor(np.zeros_like(ids)), packing.mask, packing)
        logits = self.vocabulary_head(states[tensor(rows), tensor(positions)])
        losses = nn.functional.cross_entropy(logits.float(), tensor(masked_ids), reduction="none")
        return (losses / tensor(counts[rows])).sum() / len(windows)
