"""A saved model's copy of its parser's trunk, with which it predicts offline.

Where the trunk is the model's own encoder before training, only the weights that differ are kept.
"""

from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError

from cosy.errors import CosyError, first_line
from cosy.nn.encoder import Encoder
from cosy.syntax.parser.description import TRUNK_DIFFERENCES, TRUNK_FOLDER

_ARCHITECTURE = (
    "model_type",
    "num_attention_heads",
    "hidden_act",
    "layer_norm_eps",
    "pad_token_id",
)


def save_trunk(trunk: Encoder, encoder: Encoder, folder: Path) -> None:
    """Write it in a model's `parser` folder, given the model's encoder."""
    ours, theirs = trunk.transformer.state_dict(), encoder.transformer.state_dict()
    configs = trunk.transformer.config, encoder.transformer.config
    is_alike = (
        trunk.tokenizer_definition == encoder.tokenizer_definition
        and all(len({getattr(own, key, None) for own in configs}) == 1 for key in _ARCHITECTURE)
        and all(name in theirs and theirs[name].shape == ours[name].shape for name in ours)
    )
    if not is_alike:
        trunk.save(folder / TRUNK_FOLDER)
        return
    differing = [name for name in ours if not torch.equal(ours[name].cpu(), theirs[name].cpu())]
    weights = {name: ours[name].cpu().contiguous() for name in differing}
    safetensors.torch.save_file(weights, folder / TRUNK_DIFFERENCES)


def load_trunk(folder: Path, encoder_folder: Path, depth: int) -> Encoder:
    if (folder / TRUNK_FOLDER).is_dir():
        return Encoder(folder / TRUNK_FOLDER, name=str(folder / TRUNK_FOLDER), depth=depth)
    trunk = Encoder(encoder_folder, name=str(encoder_folder), depth=depth)
    try:
        weights = safetensors.torch.load_file(folder / TRUNK_DIFFERENCES)
        trunk.transformer.load_state_dict(weights, strict=False, assign=True)
    except (OSError, RuntimeError, SafetensorError) as error:
        raise CosyError(
            f"{folder / TRUNK_DIFFERENCES} cannot be read ({first_line(error)}). "
            "Copy the model again."
        ) from None
    return trunk
