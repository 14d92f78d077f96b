"""Sentence embeddings from an encoder that is not being trained."""

from collections.abc import Sequence

import numpy as np
import torch

from cosy.arrays import Floats, Ints, length_mask, padded, unit_rows
from cosy.batching import map_within_budget
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.nn.packing import Packing
from cosy.text.features import Featurizer

_MOST_TOKENS = 128


@torch.no_grad()
def embed(encoder: Encoder, texts: Sequence[str], hardware: Hardware) -> Floats:
    """Return `[texts, width]` vectors of length 1, from the start of each text."""
    encoder.to(hardware.device).eval().skip_padding()

    def embeddings(rows: list[Ints]) -> list[Floats]:
        ids, mask = padded(rows, encoder.pad_id), length_mask([len(row) for row in rows])
        with hardware.autocast():
            vectors = encoder.sentence_embeddings(
                hardware.tensor(ids), hardware.tensor(mask), Packing.of(mask, hardware)
            )
        return list(vectors.cpu().numpy())

    rows = Featurizer(encoder.tokenizer, None).whole_inputs(
        [[text] for text in texts], [""] * len(texts), min(_MOST_TOKENS, encoder.max_tokens)
    )
    ids = [row.frame.ids for row in rows]
    return unit_rows(
        np.stack(map_within_budget(embeddings, ids, hardware.tokens_per_pass, "Encoding"))
    )
