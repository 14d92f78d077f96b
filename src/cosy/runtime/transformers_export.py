"""A model with no syntax as a folder that `transformers.pipeline` loads, with no code of ours."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from cosy.errors import CosyError
from cosy.nn.pooling import Pooling
from cosy.nn.pretrained import load_classifier
from cosy.nn.profiles import CLASSIFIER_LAYERS
from cosy.nn.stock_classifier import Weights, averaging_layer, first_token_head
from cosy.runtime.agreement import Answers
from cosy.runtime.predictor import Predictor
from cosy.runtime.torch_backend import torch_backend
from cosy.tasks.classify.task import Classify
from cosy.tasks.multilabel.task import Multilabel
from cosy.tasks.tag.task import Tag

FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")

# The start of a kind's class names, and that of its encoder's weights.
_KINDS = {"bert": ("Bert", "bert"), "xlm-roberta": ("XLMRoberta", "roberta")}


def write_stock_folder(model: Predictor, folder: Path) -> None:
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
    if config["model_type"] not in _KINDS or not isinstance(task, Classify | Multilabel | Tag):
        raise CosyError(
            "Only labels and tags, on a BERT, MiniLM or XLM-R encoder, have a stock form. Use ONNX."
        )
    title, body = _KINDS[config["model_type"]]
    before, _, after = CLASSIFIER_LAYERS[config["model_type"]]
    own = encoder.transformer.state_dict()
    weights, (weight, bias) = _under(body, own), _calibrated(task, network.head.state_dict())
    if isinstance(task, Tag):
        weights |= _under("classifier", {"weight": weight, "bias": bias})
    elif pooling.dense:
        dense = dict(pooling.dense[0].named_buffers())
        weights |= _under(before, dense) | _under(after, {"weight": weight, "bias": bias})
    else:
        if pooling.is_mean:
            like = {
                k.removeprefix("encoder.layer.0."): v
                for k, v in own.items()
                if k.startswith("encoder.layer.0.")
            }
            layer, factor = averaging_layer(like, weight, bias)
            weights |= _under(f"{body}.encoder.layer.{encoder.depth}", layer)
            config["num_hidden_layers"] += 1
            weight, bias = factor * torch.eye(*weight.shape), torch.zeros_like(bias)
        first, second = first_token_head(weight, bias)
        weights |= _under(before, first) | _under(after, second)

    names = task.logit_names(task.labels)
    config |= {
        "architectures": [
            f"{title}For{'Token' if isinstance(task, Tag) else 'Sequence'}Classification"
        ],
        "id2label": dict(enumerate(names)),
        "label2id": {name: at for at, name in enumerate(names)},
        "problem_type": "multi_label_classification" if isinstance(task, Multilabel) else None,
        "dtype": "float32",
        "_name_or_path": "",
    }
    inputs = ["input_ids", *["token_type_ids"] * (config["type_vocab_size"] > 1), "attention_mask"]
    reading = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_max_length": task.max_length,
        "model_input_names": inputs,
        "pad_token": encoder.tokenizer.spelling(encoder.pad_id),
    }
    (folder / FILES[0]).write_text(json.dumps(config, indent=2))
    safetensors.torch.save_file(
        {k: v.contiguous() for k, v in weights.items()}, folder / FILES[1], {"format": "pt"}
    )
    encoder.save_tokenizer(folder / FILES[2])
    (folder / FILES[3]).write_text(json.dumps(reading, indent=2))


def _is_first_token(pooling: Pooling) -> bool:
    """A stock classifier has one square layer after the first token, with a `tanh`."""
    layers = [type(layer.activation) for layer in pooling.dense]
    is_square = pooling.width == pooling.input_width
    return pooling.modes == ("cls",) and is_square and layers in ([], [torch.nn.Tanh])


def _under(prefix: str, weights: Weights) -> Weights:
    return {f"{prefix}.{name}": weight for name, weight in weights.items()}


def _calibrated(task: Any, head: Weights) -> tuple[torch.Tensor, torch.Tensor]:
    """The head as one linear layer, whose logits give the model's own scores."""
    weight, bias = head["linear.weight"], head["linear.bias"]
    if isinstance(task, Tag):
        return weight, bias
    bias = bias - weight @ head["centre"]
    if isinstance(task, Multilabel):
        slopes, shifts = torch.tensor(task.state.calibration).T
        return slopes[:, None] * weight, slopes * bias + shifts
    return weight / task.state.temperature, bias / task.state.temperature


def stock_agreement(model: Predictor, expected: Answers, folder: Path) -> dict[str, float]:
    """Of the scores that `transformers` itself gets from that folder, with the model's own."""
    task, gaps, same = model.task, [], []
    logits_of = load_classifier(folder, by_token=isinstance(task, Tag))
    for row, ours in zip(expected.features, expected.logits, strict=True):
        theirs = logits_of(row.frame.ids.tolist(), row.frame.type_ids.tolist())
        if isinstance(task, Tag):
            ours, theirs = (own[row.last_text_places] for own in (ours, theirs))
        elif isinstance(task, Multilabel):
            slopes, shifts = np.array(task.state.calibration).T
            ours = slopes * ours + shifts
        elif isinstance(task, Classify):
            ours = ours / task.state.temperature
        ours, theirs = task.decoder.activate(ours), task.decoder.activate(theirs)
        gaps.append(np.abs(ours - theirs).max(initial=0))
        same.append((ours.argmax(axis=-1) == theirs.argmax(axis=-1)).all())
    return {
        "rows": len(expected.examples),
        "unchanged": 100 * float(np.mean(same)),
        "largest_gap": float(max(gaps)),
        "same_words": 100,
    }
