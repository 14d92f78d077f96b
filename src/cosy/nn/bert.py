"""Run a saved BERT or XLM-R without `transformers`, whose import takes longer than torch's.

These modules only predict, and only on packed tokens. They have the weight names of `transformers`
and do its arithmetic in its order, so a model gives the same outputs before and after saving.
"""

import json
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from cosy.nn.packing import Packing, packed_attention

_CONFIG, _WEIGHTS = "config.json", "model.safetensors"
_MODEL_TYPES = {"bert", "xlm-roberta"}


class Config(SimpleNamespace):
    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


class Linear(nn.Linear):
    """This layer keeps its weights' cast, which autocast would repeat at every pass.

    For one short text, the casts take longer than the products.
    """

    _cast: tuple[Tensor, Tensor] | None = None

    def reset_parameters(self) -> None:
        """Draw no random weights, since the saved ones replace them."""

    def forward(self, input: Tensor) -> Tensor:
        device = input.device
        if torch.is_grad_enabled() or not torch.is_autocast_enabled(device.type):
            return super().forward(input)
        dtype, cast = torch.get_autocast_dtype(device.type), self._cast
        if cast is None or (cast[0].dtype, cast[0].device) != (dtype, device):
            cast = self._cast = self.weight.to(dtype), self.bias.to(dtype)
        return nn.functional.linear(input, *cast)


class Embeddings(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width = config.hidden_size

        def table(rows: int) -> nn.Embedding:
            return nn.Embedding(rows, width, _weight=torch.empty(rows, width))

        self.word_embeddings = table(config.vocab_size)
        self.position_embeddings = table(config.max_position_embeddings)
        self.token_type_embeddings = table(config.type_vocab_size)
        self.LayerNorm = nn.LayerNorm(width, config.layer_norm_eps)
        # XLM-R's positions start after this index.
        self.padding_idx = config.pad_token_id if config.model_type == "xlm-roberta" else None

    def forward(
        self, input_ids: Tensor, position_ids: Tensor, token_type_ids: Tensor | None = None
    ) -> Tensor:
        type_ids = torch.zeros_like(input_ids) if token_type_ids is None else token_type_ids
        states = self.word_embeddings(input_ids) + self.token_type_embeddings(type_ids)
        normalised: Tensor = self.LayerNorm(states + self.position_embeddings(position_ids))
        return normalised


class _Residual(nn.Module):
    def __init__(self, input_width: int, config: Config) -> None:
        super().__init__()
        self.dense = Linear(input_width, config.hidden_size)
        self.LayerNorm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)

    def forward(self, states: Tensor, residual: Tensor) -> Tensor:
        normalised: Tensor = self.LayerNorm(self.dense(states) + residual)
        return normalised


class _SelfAttention(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width, self._heads = config.hidden_size, config.num_attention_heads
        self.query, self.key, self.value = (Linear(width, width) for _ in range(3))

    def forward(self, states: Tensor, packing: Packing) -> Tensor:
        query, key, value = (
            project(states).unflatten(-1, (self._heads, -1)).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        scaling = query.shape[-1] ** -0.5
        attended, _ = packed_attention(
            self, query, key, value, None, packing=packing, dropout=0.0, scaling=scaling
        )
        return attended.flatten(2)


class Layer(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width, inner_width = config.hidden_size, config.intermediate_size
        attention = {"self": _SelfAttention(config), "output": _Residual(width, config)}
        self.attention = nn.ModuleDict(attention)
        self.intermediate = nn.ModuleDict({"dense": Linear(width, inner_width)})
        self.output = _Residual(inner_width, config)

    def forward(self, states: Tensor, no_mask: None, *, packing: Packing) -> Tensor:
        """Transform `[1, real tokens, width]` states."""
        states = self.attention["output"](self.attention["self"](states, packing), states)
        output: Tensor = self.output(nn.functional.gelu(self.intermediate["dense"](states)), states)
        return output


class Bert(nn.Module):
    """This holds the parts that `Encoder` runs, behind the methods that `transformers` has."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config, self.embeddings = config, Embeddings(config)
        layers = nn.ModuleList(Layer(config) for _ in range(config.num_hidden_layers))
        self.encoder = nn.ModuleDict({"layer": layers})

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings.word_embeddings

    def set_input_embeddings(self, table: nn.Embedding) -> None:
        self.embeddings.word_embeddings = table

    def save_pretrained(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _CONFIG).write_text(json.dumps(self.config.to_dict(), indent=2) + "\n")
        weights = {name: weight.cpu().contiguous() for name, weight in self.state_dict().items()}
        safetensors.torch.save_file(weights, folder / _WEIGHTS, {"format": "pt"})


def load_bert(folder: Path, depth: int | None) -> Bert | None:
    """Load an encoder that cosy saved, or with `depth` only that many of its lowest layers.

    For any other architecture or a damaged folder, return None. `transformers` then loads the
    encoder or says what is wrong with it.
    """
    errors = OSError, ValueError, TypeError, AttributeError, KeyError, RuntimeError, SafetensorError
    with suppress(*errors):
        config = Config(**json.loads((folder / _CONFIG).read_bytes()))
        if config.model_type not in _MODEL_TYPES or config.hidden_act != "gelu":
            return None
        if getattr(config, "is_decoder", False) or not hasattr(config, "pad_token_id"):
            return None
        config.num_hidden_layers = config.num_hidden_layers if depth is None else depth
        bert, saved = Bert(config), safetensors.torch.load_file(folder / _WEIGHTS)
        bert.load_state_dict({name: saved[name].float() for name in bert.state_dict()}, assign=True)
        return bert.eval()
    return None
