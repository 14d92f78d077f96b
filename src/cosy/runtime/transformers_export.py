"""Export a model with no syntax as a checkpoint that plain `transformers` can load."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from cosy.errors import CosyError
from cosy.nn.pooling import Pooling
from cosy.nn.profiles import CLASSIFIER_LAYERS
from cosy.nn.transformers_classifier import Weights, averaging_layer, first_token_head
from cosy.runtime.agreement import ModelOutputs
from cosy.runtime.predictor import Predictor
from cosy.runtime.torch_backend import torch_backend
from cosy.tasks.classify.task import Classify
from cosy.tasks.multilabel.task import Multilabel
from cosy.tasks.tag.task import Tag

FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")

# For each model type, the prefix of its class names and of its encoder's weight names.
_PREFIXES = {"bert": ("Bert", "bert"), "xlm-roberta": ("XLMRoberta", "roberta")}


def write_checkpoint(model: Predictor, folder: Path) -> None:
    task, network = model.task, torch_backend(model).network
    settings, encoder = task.settings.model, network.encoder
    config = encoder.transformer.config.to_dict()
    if settings.syntax or settings.matching or settings.text_prefix:
        raise CosyError(
            "`transformers` has no syntax layers, word matching or text prefix. Train with "
            "--method plain, or use `cosy distil`."
        )
    pooling = network.pooling
    if settings.second_encoder or not (pooling.is_mean or _is_first_token(pooling)):
        raise CosyError("`transformers` has no second encoder, nor this pooling. Use ONNX.")
    if config["model_type"] not in _PREFIXES or not isinstance(task, Classify | Multilabel | Tag):
        raise CosyError(
            "Only single classifiers and taggers on a BERT, MiniLM or XLM-R encoder can be "
            "exported for `transformers`. Use ONNX."
        )
    class_prefix, body = _PREFIXES[config["model_type"]]
    dense_name, _, output_name = CLASSIFIER_LAYERS[config["model_type"]]
    weights = _prefixed(body, encoder.transformer.state_dict())
    weight, bias = _calibrated_head(task, network.head.state_dict())
    if isinstance(task, Tag):
        weights |= _prefixed("classifier", {"weight": weight, "bias": bias})
    elif pooling.dense:
        weights |= _prefixed(dense_name, dict(pooling.dense[0].named_buffers()))
        weights |= _prefixed(output_name, {"weight": weight, "bias": bias})
    else:
        if pooling.is_mean:
            template = encoder.transformer.get_submodule("encoder.layer.0").state_dict()
            layer, factor = averaging_layer(template, weight, bias)
            weights |= _prefixed(f"{body}.encoder.layer.{encoder.depth}", layer)
            config["num_hidden_layers"] += 1
            weight, bias = factor * torch.eye(*weight.shape), torch.zeros_like(bias)
        first, second = first_token_head(weight, bias)
        weights |= _prefixed(dense_name, first) | _prefixed(output_name, second)

    names, level = task.logit_names(task.labels), "Token" if isinstance(task, Tag) else "Sequence"
    config |= {
        "architectures": [f"{class_prefix}For{level}Classification"],
        "id2label": dict(enumerate(names)),
        "label2id": {name: index for index, name in enumerate(names)},
        "problem_type": "multi_label_classification" if isinstance(task, Multilabel) else None,
        "dtype": "float32",
        "_name_or_path": "",
    }
    inputs = ["input_ids", *["token_type_ids"] * (config["type_vocab_size"] > 1), "attention_mask"]
    tokenizer_config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_max_length": task.max_length,
        "model_input_names": inputs,
        "pad_token": encoder.tokenizer.spelling(encoder.pad_id),
    }
    (folder / FILES[0]).write_text(json.dumps(config, indent=2))
    weights = {name: tensor.contiguous() for name, tensor in weights.items()}
    safetensors.torch.save_file(weights, folder / FILES[1], {"format": "pt"})
    encoder.save_tokenizer(folder / FILES[2])
    (folder / FILES[3]).write_text(json.dumps(tokenizer_config, indent=2))


def _is_first_token(pooling: Pooling) -> bool:
    """Check that the pooling fits a `transformers` head: `[CLS]`, and one square `tanh` layer."""
    layers = [type(layer.activation) for layer in pooling.dense]
    is_square = pooling.width == pooling.input_width
    return pooling.modes == ("cls",) and is_square and layers in ([], [torch.nn.Tanh])


def _prefixed(prefix: str, weights: Weights) -> Weights:
    return {f"{prefix}.{name}": weight for name, weight in weights.items()}


def _calibrated_head(task: Any, head: Weights) -> tuple[torch.Tensor, torch.Tensor]:
    """Fold centring and calibration into the head, and return its weight and bias."""
    weight, bias = head["linear.weight"], head["linear.bias"]
    if isinstance(task, Tag):
        return weight, bias
    bias = bias - weight @ head["centre"]
    if isinstance(task, Multilabel):
        slopes, shifts = torch.tensor(task.state.calibration).T
        return slopes[:, None] * weight, slopes * bias + shifts
    return weight / task.state.temperature, bias / task.state.temperature


def checkpoint_agreement(
    model: Predictor, expected: ModelOutputs, folder: Path
) -> dict[str, float]:
    """Compare the model's scores with those that `transformers` computes from the checkpoint."""
    from cosy.nn.pretrained import load_classifier  # late, as an ONNX export has no use for it

    task, gaps, same = model.task, [], []
    logits_of = load_classifier(folder, by_token=isinstance(task, Tag))
    for row, logits in zip(*expected.features, *expected.logits, strict=True):
        actual = logits_of(row.frame.ids.tolist(), row.frame.type_ids.tolist())
        if isinstance(task, Tag):
            logits, actual = logits[row.last_text_slice], actual[row.last_text_slice]
        elif isinstance(task, Multilabel):
            slopes, shifts = np.array(task.state.calibration).T
            logits = slopes * logits + shifts
        elif isinstance(task, Classify):
            logits = logits / task.state.temperature
        logits, actual = task.decoder.activate(logits), task.decoder.activate(actual)
        gaps.append(np.abs(logits - actual).max(initial=0))
        same.append((logits.argmax(axis=-1) == actual.argmax(axis=-1)).all())
    return {
        "rows": len(expected.examples),
        "unchanged": 100 * float(np.mean(same)),
        "largest_gap": float(max(gaps)),
        "same_words": 100,
    }
