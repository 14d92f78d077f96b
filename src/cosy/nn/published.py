"""Read and write a sentence encoder's pooling, dense layers and prompts."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError

from cosy import progress
from cosy.errors import as_cosy_error
from cosy.nn.pooling import ACTIVATIONS, MODES, Dense, Pooling

_MODULES, _PROMPTS = "modules.json", "config_sentence_transformers.json"
_READ_ERRORS = (OSError, LookupError, TypeError, SafetensorError)
_FIX = "Copy the encoder again."
_PACKAGE = "sentence_transformers.models"
# The older form has a flag for each mode, and joins them in this order.
_MODE_FLAGS = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}


class _Unsupported(Exception):
    """The encoder has a module that cosy cannot run."""


def published_prompt(folder: Path) -> str | None:
    """Return the prompt that the encoder has for classification, or else its default one."""
    if not (folder / _PROMPTS).is_file():
        return None
    config = _read_json(folder / _PROMPTS)
    prompts = config.get("prompts") or {}
    names = [name for name in prompts if name.lower() == "classification"]
    prompt: str | None = prompts.get(next(iter(names), config.get("default_prompt_name")))
    return prompt


def published_pooling(folder: Path, *, width: int, prompt_tokens: int) -> Pooling:
    """Return the encoder's own pooling, or mean pooling if it publishes none."""
    problem = f"The pooling that {folder / _MODULES} lists cannot be read"
    try:
        with as_cosy_error(*_READ_ERRORS, problem=problem, fix=_FIX):
            if (folder / _MODULES).is_file():
                return _read_pooling(folder, width, prompt_tokens)
    except _Unsupported as part:
        progress.warn(f"cosy cannot run this encoder's {part}, so it takes the mean of the tokens.")
    return Pooling(width=width)


def _read_pooling(folder: Path, width: int, prompt_tokens: int) -> Pooling:
    config, dense = {}, []
    for module in _read_json(folder / _MODULES):
        kind, path = module["type"].rpartition(".")[2], folder / module["path"]
        if kind == "Pooling":
            config = _read_json(path / "config.json")
        elif kind == "Dense":
            dense.append(_read_dense(path))
        elif kind not in {"Transformer", "Normalize", "Dropout"}:  # a head needs no L2 norm
            raise _Unsupported(f"{kind} module")
    flagged = [mode for mode, flag in _MODE_FLAGS.items() if config.get(flag)]
    modes = config.get("pooling_mode") or flagged or "mean"
    modes = [modes] if isinstance(modes, str) else modes
    if unknown := set(modes) - set(MODES):
        raise _Unsupported(f"{min(unknown)} pooling")
    skipped = 0 if config.get("include_prompt", True) else prompt_tokens
    return Pooling(width=width, modes=modes, dense=dense, prompt_tokens=skipped)


def _read_dense(folder: Path) -> Dense:
    config = _read_json(folder / "config.json")
    activation = config["activation_function"].rpartition(".")[2]
    if activation not in ACTIVATIONS or config.get("use_residual"):
        raise _Unsupported("kind of dense layer")
    if (folder / "pytorch_model.bin").is_file() and not (folder / "model.safetensors").is_file():
        weights = torch.load(folder / "pytorch_model.bin", map_location="cpu", weights_only=True)
    else:
        weights = safetensors.torch.load_file(folder / "model.safetensors")
    return Dense(weights["linear.weight"], weights.get("linear.bias"), activation)


def write_pooling(pooling: Pooling, folder: Path) -> None:
    """Write the pooling beside the transformer, in the format of `sentence_transformers`."""
    flags = {flag: mode in pooling.modes for mode, flag in _MODE_FLAGS.items()}
    is_in_order = list(pooling.modes) == [mode for mode in _MODE_FLAGS if mode in pooling.modes]
    modes = flags if is_in_order else {"pooling_mode": pooling.modes}
    paths = {"": "Transformer", "1_Pooling": "Pooling"}
    config: dict[str, Any] = {"word_embedding_dimension": pooling.input_width, **modes}
    config["include_prompt"] = not pooling.prompt_tokens
    _write_json(folder / "1_Pooling/config.json", config)
    for layer in pooling.dense:
        assert isinstance(layer, Dense)
        paths[name := f"{len(paths)}_Dense"] = "Dense"
        outputs, inputs = layer.weight.shape
        activation = type(layer.activation)
        config = {"in_features": inputs, "out_features": outputs, "bias": True}
        config["activation_function"] = f"{activation.__module__}.{activation.__name__}"
        _write_json(folder / name / "config.json", config)
        weights = {"linear.weight": layer.weight.cpu(), "linear.bias": layer.bias.cpu()}
        (folder / name / "model.safetensors").write_bytes(safetensors.torch.save(weights))
    modules = [
        {"idx": index, "name": str(index), "path": path, "type": f"{_PACKAGE}.{kind}"}
        for index, (path, kind) in enumerate(paths.items())
    ]
    _write_json(folder / _MODULES, modules)


def _read_json(path: Path) -> Any:
    with as_cosy_error(OSError, ValueError, problem=f"{path} cannot be read", fix=_FIX):
        return json.loads(path.read_bytes())


def _write_json(path: Path, value: object) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value, indent=2))
