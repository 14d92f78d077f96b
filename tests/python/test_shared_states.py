"""Cross-validation runs the pretrained layers once for each row, and gets the same results."""

import shutil
from collections import Counter

import numpy as np
import pytest
import safetensors.torch
import torch
from sklearn.model_selection import cross_val_predict

from cosy.nn import shared_states
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.runtime.embeddings import encode_frozen
from cosy.sklearn import CosyClassifier
from tests import toys

TEXTS, LABELS = zip(
    *{r["text"]: r["label"] for r in toys.rows("classify", 24)}.items(), strict=True
)


@pytest.fixture(autouse=True)
def cache(monkeypatch):
    monkeypatch.setattr(shared_states, "_cache", shared_states.BoundedStates())
    return shared_states._cache


@pytest.fixture
def passes(encoders):
    """Counts the tokens that each layer reads while it has its pretrained weights."""
    layers = Encoder(encoders["xlm-roberta"], name="toy").transformer.encoder.layer
    counts = Counter()

    def count(module, inputs):
        if type(module) is type(layers[0]) and not module.training:
            for index, layer in enumerate(layers):
                if torch.equal(module.output.dense.weight, layer.output.dense.weight):
                    counts[index] += inputs[0].shape[1]

    with torch.nn.modules.module.register_module_forward_pre_hook(count):
        yield counts


def test_each_row_passes_the_pretrained_layers_once_in_all_folds(plain, passes, encoders):
    def probabilities(**settings):
        passes.clear()
        # Label names and cleaning would add texts of their own to the count.
        estimator = CosyClassifier(**plain | settings, label_names=False, clean=False)
        return cross_val_predict(estimator, TEXTS, LABELS, cv=3, method="predict_proba")

    rows = Encoder(encoders["xlm-roberta"], name="toy").tokenizer.tokenize(TEXTS)
    once = sum(len(row.ids) + 2 for row in rows)
    settings = {"learning_rate": 1e-4}
    unshared = probabilities(frozen_cache_mb=0, **settings)
    assert passes[0] > 6 * once and passes[2] >= 2 * once
    shared = probabilities(**settings)
    assert passes == {0: once, 1: once, 2: once}
    np.testing.assert_allclose(shared, unshared, atol=1e-4)
    other_rate = probabilities(**settings | {"learning_rate": 3e-4})
    assert not passes and np.abs(other_rate - shared).max() > 1e-3


def test_a_second_encoder_and_trained_embeddings_give_the_same_results(plain, encoders):
    for settings in ({"second_encoder": encoders["bert"]}, {"frozen_embeddings": False}):
        unshared, shared = (
            CosyClassifier(**plain | settings | {"learning_rate": 1e-4}, frozen_cache_mb=size)
            .fit(TEXTS, LABELS)
            .model_.encode(TEXTS)
            for size in (0, 1)
        )
        np.testing.assert_allclose(shared, unshared, atol=1e-4)


def test_other_weights_and_precisions_are_kept_apart(encoders, tmp_path):
    folder = shutil.copytree(encoders["xlm-roberta"], tmp_path / "encoder")

    def embeddings(precision="fp32", most_bytes=1 << 20):
        with shared_states.sharing_states(most_bytes):
            encoder = Encoder(folder, name="toy")
        return encode_frozen(encoder, TEXTS, Hardware.choose("cpu", precision))

    first = embeddings()
    assert not np.array_equal(embeddings("bf16"), first)
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    weights["encoder.layer.0.output.dense.weight"] *= -20
    safetensors.torch.save_file(weights, folder / "model.safetensors", {"format": "pt"})
    assert not np.allclose(embeddings(), first, atol=1e-3)
    np.testing.assert_allclose(embeddings(), embeddings(most_bytes=0), atol=1e-6)


def test_a_cache_that_is_too_small_stays_in_its_budget_and_still_helps(cache):
    hits = 0
    for key in list(range(100)) * 5:
        hits += cache.get(key) is not None
        cache.add(key, torch.zeros(50, 10)[0], most_bytes=80 * 40)
    kept = [states for key in range(100) if (states := cache.get(key)) is not None]
    assert sum(states.untyped_storage().nbytes() for states in kept) == 80 * 40 and hits > 200
