"""Embed rows with a model, or texts with a frozen encoder. Both run `Network.encode`."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cosy.arrays import Floats, l2_normalize
from cosy.batching import in_chunks
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.nn.network import Network
from cosy.runtime.predictor import Predictor
from cosy.runtime.torch_backend import TorchBackend, torch_backend
from cosy.tasks.examples import Example
from cosy.text.features import Featurizer

_MAX_TOKENS = 128


def encode_examples(model: Predictor, examples: Iterable[Example[Any]]) -> Floats:
    """Return `[examples, width]` embeddings, each the mean over the example's inputs."""
    model = min(model.parts, key=lambda part: part.task.defaults.has_spans)
    backend = torch_backend(model)
    width = backend.network.pooling.width  # a regression head also reads a cosine
    parts: list[Floats] = [np.zeros((0, width), np.float32)]
    for chunk in in_chunks(examples, lambda example: sum(map(len, example.texts))):
        by_example, _ = model.passages(chunk, store=False)
        features = model.featurize([row for rows in by_example for row in rows], store=False)
        # The inputs are in order, so each example's windows and passages lie together.
        owners = np.repeat(np.arange(len(chunk)), list(map(len, by_example)))
        counts = np.bincount(owners[[row.example for row in features]])
        embeddings = backend.encode(features, model.head)[:, :width]
        sums = np.add.reduceat(embeddings, counts.cumsum() - counts)
        parts.append((sums / counts[:, None]).astype(np.float32))
    return np.concatenate(parts)


def encode_frozen(encoder: Encoder, texts: Sequence[str], hardware: Hardware) -> Floats:
    """Return `[texts, width]` unit vectors, by the encoder's published pooling."""
    network = Network(encoder=encoder, pooling=encoder.pooling, heads={})
    rows = Featurizer(encoder.tokenizer, clean=True).featurize_texts(
        [[text] for text in texts], [""] * len(texts), min(_MAX_TOKENS, encoder.max_tokens)
    )
    return l2_normalize(TorchBackend(network.to(hardware.device).eval(), hardware).encode(rows))
