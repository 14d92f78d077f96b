"""Save and load a model's copy of its parser's trunk, so that it can predict offline.

If the trunk is the model's encoder before fine-tuning, only the weights that differ are saved.
"""

from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError

from cosy.errors import as_cosy_error
from cosy.nn.encoder import Encoder
from cosy.syntax.parser.description import TRUNK_DIFFERENCES, TRUNK_FOLDER

# The trunk can reuse the encoder's weights only if their configs agree on these.
_SHARED = ("model_type", "num_attention_heads", "hidden_act", "layer_norm_eps", "pad_token_id")


def save_trunk(trunk: Encoder, encoder: Encoder, folder: Path) -> None:
    """Write the trunk in the `parser` folder of the model that has this encoder."""
    weights, tuned = trunk.transformer.state_dict(), encoder.transformer.state_dict()
    configs = trunk.transformer.config, encoder.transformer.config
    is_compatible = (
        trunk.tokenizer_definition == encoder.tokenizer_definition
        and all(getattr(configs[0], key, None) == getattr(configs[1], key, None) for key in _SHARED)
        and all(name in tuned and tuned[name].shape == weights[name].shape for name in weights)
    )
    if not is_compatible:
        trunk.save(folder / TRUNK_FOLDER)
        return
    changed = [name for name in weights if not torch.equal(weights[name].cpu(), tuned[name].cpu())]
    differences = {name: weights[name].cpu().contiguous() for name in changed}
    safetensors.torch.save_file(differences, folder / TRUNK_DIFFERENCES)


def load_trunk(folder: Path, encoder_folder: Path, depth: int) -> Encoder:
    is_whole = (folder / TRUNK_FOLDER).is_dir()
    source = folder / TRUNK_FOLDER if is_whole else encoder_folder
    trunk = Encoder(source, name=str(source), depth=depth, trainable=False)
    if is_whole:
        return trunk
    path, errors = folder / TRUNK_DIFFERENCES, (OSError, RuntimeError, SafetensorError)
    with as_cosy_error(*errors, problem=f"{path} cannot be read", fix="Copy the model again."):
        weights = safetensors.torch.load_file(path)
        trunk.transformer.load_state_dict(weights, strict=False, assign=True)
    return trunk
