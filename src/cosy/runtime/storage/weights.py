"""Save and load the torch network in a model's folder."""

from functools import partial
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError

from cosy.errors import CosyError, as_cosy_error, listed
from cosy.nn.encoder import Encoder
from cosy.nn.network import Network
from cosy.runtime.storage.folder import ENCODER, SECOND_ENCODER, WEIGHTS
from cosy.runtime.storage.manifest import Manifest
from cosy.runtime.storage.migrations import migrate_weight_name


def save_network(network: Network, folder: Path) -> None:
    network.encoder.save(folder / ENCODER)
    if network.second_encoder:
        network.second_encoder.save(folder / SECOND_ENCODER)
    weights = {name: weight.cpu() for name, weight in network.non_encoder_weights().items()}
    (folder / WEIGHTS).write_bytes(safetensors.torch.save(weights))


def load_weights(network: Network, folder: Path, manifest: Manifest) -> None:
    weights, needed = saved_weights(folder, manifest), network.non_encoder_weights()
    if wrong := [n for n in needed if n not in weights or weights[n].shape != needed[n].shape]:
        raise CosyError(f"{folder / WEIGHTS} lacks {listed(wrong, 3)}. Copy the model again.")
    network.load_state_dict(weights, strict=False)


def saved_encoders(
    folder: Path, manifest: Manifest, *, trainable: bool = True
) -> tuple[Encoder, Encoder | None]:
    first, second = folder / ENCODER, folder / SECOND_ENCODER
    load = partial(Encoder, trainable=trainable)
    encoder = load(first, name=str(first), text_prefix=manifest.encoder.text_prefix)
    return encoder, load(second, name=str(second)) if manifest.encoder.second_name else None


def saved_weights(folder: Path, manifest: Manifest) -> dict[str, torch.Tensor]:
    problem = f"{folder / WEIGHTS} cannot be read"
    with as_cosy_error(OSError, SafetensorError, problem=problem, fix="Copy the model again."):
        weights = safetensors.torch.load_file(folder / WEIGHTS)
    output = weights.get("head.linear.weight")
    if manifest.format_version < 3 and manifest.head.labels and output is not None:
        weights["head.centre"] = torch.zeros(output.shape[1:])  # it did not centre its input
    return {migrate_weight_name(name): weight for name, weight in weights.items()}
