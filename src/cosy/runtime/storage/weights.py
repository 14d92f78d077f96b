"""The torch network in a model's folder."""

from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError

from cosy.errors import CosyError, first_line, listed
from cosy.nn.encoder import Encoder
from cosy.nn.network import Network
from cosy.runtime.storage.folder import ENCODER, PARSER, SECOND_ENCODER, WEIGHTS
from cosy.runtime.storage.manifest import Manifest
from cosy.syntax.parser.base import Parser
from cosy.syntax.parser.builtin import BuiltinParser
from cosy.syntax.parser.network import ParserNetwork
from cosy.syntax.parser.trunk_copy import save_trunk


def save_network(network: Network, parser: Parser | None, folder: Path) -> None:
    network.encoder.save(folder / ENCODER)
    if isinstance(parser, BuiltinParser) and isinstance(parser.scorer, ParserNetwork):
        save_trunk(parser.scorer.trunk, network.encoder, folder / PARSER)
    if network.second_encoder:
        network.second_encoder.save(folder / SECOND_ENCODER)
    weights = {name: weight.cpu() for name, weight in network.own_weights().items()}
    (folder / WEIGHTS).write_bytes(safetensors.torch.save(weights))


def load_own_weights(network: Network, folder: Path, manifest: Manifest) -> None:
    weights, needed = saved_weights(folder, manifest), network.own_weights()
    if wrong := [n for n in needed if n not in weights or weights[n].shape != needed[n].shape]:
        raise CosyError(f"{folder / WEIGHTS} lacks {listed(wrong, 3)}. Copy the model again.")
    network.load_state_dict(weights, strict=False)


def saved_encoder(folder: Path, manifest: Manifest) -> Encoder:
    prefix = manifest.model.text_prefix or ""
    return Encoder(folder / ENCODER, name=str(folder / ENCODER), text_prefix=prefix)


def saved_second_encoder(folder: Path, manifest: Manifest) -> Encoder | None:
    path = folder / SECOND_ENCODER
    return Encoder(path, name=str(path)) if manifest.model.second_encoder else None


def saved_weights(folder: Path, manifest: Manifest) -> dict[str, torch.Tensor]:
    try:
        weights = safetensors.torch.load_file(folder / WEIGHTS)
    except (OSError, SafetensorError) as error:
        raise CosyError(
            f"{folder / WEIGHTS} cannot be read ({first_line(error)}). Copy the model again."
        ) from None
    output = weights.get("head.linear.weight")
    if manifest.format_version < 3 and manifest.labels and output is not None:
        weights["head.centre"] = torch.zeros(
            output.shape[1:]
        )  # such a head took its input as it was
    return weights
