"""The torch network in a model's folder."""

from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError

from cosy.errors import CosyError, first_line, listed
from cosy.model.folder import ENCODER, WEIGHTS
from cosy.model.model import Model
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.nn.network import Network
from cosy.settings import RunSettings
from cosy.tasks.base import Task


def torch_network(model: Model) -> Network:
    if not isinstance(model.network, Network):
        raise CosyError("This model is an export, which only predicts. Use the original model.")
    return model.network


def save_network(model: Model, folder: Path) -> None:
    network = torch_network(model)
    network.encoder.save(folder / ENCODER)
    weights = {name: weight.cpu() for name, weight in network.own_weights().items()}
    (folder / WEIGHTS).write_bytes(safetensors.torch.save(weights))


def load_network(folder: Path, task: Task[Any], run: RunSettings) -> Network:
    with torch.random.fork_rng(devices=[]):
        hardware = Hardware.choose(run.device, run.precision)
        network = Network(encoder=saved_encoder(folder), task=task, hardware=hardware)
    weights = saved_weights(folder)
    needed = network.own_weights()
    if wrong := [n for n in needed if n not in weights or weights[n].shape != needed[n].shape]:
        raise CosyError(f"{folder / WEIGHTS} lacks {listed(wrong, 3)}. Copy the model again.")
    network.load_state_dict(weights, strict=False)
    return network.eval()


def saved_encoder(folder: Path) -> Encoder:
    return Encoder(folder / ENCODER, name=str(folder / ENCODER))


def saved_weights(folder: Path) -> dict[str, torch.Tensor]:
    try:
        return safetensors.torch.load_file(folder / WEIGHTS)
    except (OSError, SafetensorError) as error:
        raise CosyError(
            f"{folder / WEIGHTS} cannot be read ({first_line(error)}). Copy the model again."
        ) from None
