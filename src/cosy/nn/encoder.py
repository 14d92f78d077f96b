"""The pretrained encoder: the only module that touches `transformers`."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import (
    AttentionInterface,
    AutoConfig,
    AutoModel,
    AutoModelForMaskedLM,
    AutoTokenizer,
)
from transformers.modeling_outputs import BaseModelOutput
from transformers.utils import logging as transformers_logging

from cosy.errors import CosyError, first_line, listed
from cosy.nn import hints
from cosy.nn.hints import Hint
from cosy.nn.packing import Packing, packed_attention
from cosy.syntax.tokens import Tokenizer

_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
# Tokens of these meet only in attention, and take their positions from `position_ids` alone.
_PACKABLE = {"bert", "distilbert", "xlm-roberta"}
_PACKED = "cosy_packed"

AttentionInterface.register(_PACKED, packed_attention)


class Encoder(nn.Module):
    """`H = encoder(text)`, with the tokenizer that belongs to it."""

    def __init__(self, folder: Path, *, name: str, depth: int | None = None) -> None:
        """Load fp32 weights from `folder`; with `depth`, only that many of the lowest layers."""
        super().__init__()
        try:
            with _quiet():
                self.transformer = _load_transformer(folder, depth)
                self._tokenizer_files = _tokenizer_files(folder)
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            raise CosyError(
                f"The encoder {name!r} cannot be used: {first_line(error)}\n"
                "It must be a complete BERT-like encoder with a fast tokenizer."
            ) from None
        self.tokenizer = Tokenizer(self._tokenizer_files["tokenizer.json"].decode())
        config = self.transformer.config
        self.width: int = config.hidden_size
        self.depth: int = config.num_hidden_layers
        self.pad_id: int = config.pad_token_id or 0
        # RoBERTa's positions count from just after the padding index.
        reserved = getattr(self.transformer.embeddings, "padding_idx", None)
        self._first_position = 0 if reserved is None else reserved + 1
        self.max_tokens: int = config.max_position_embeddings - self._first_position
        self._has_token_types = getattr(config, "type_vocab_size", 0) > 1
        self._frozen: list[nn.Module] = []
        self._is_packed = False
        self._hinted: int | None = None

    def skip_padding(self) -> None:
        """Have `forward` work on real tokens alone, if we know that this kind allows it."""
        self._is_packed = self.transformer.config.model_type in _PACKABLE
        if self._is_packed:
            self.transformer.set_attn_implementation(_PACKED)

    def keep_padding(self) -> None:
        """Go back to the plain arithmetic, which other runtimes can follow."""
        self._is_packed = False
        self.transformer.set_attn_implementation("eager")

    def freeze(self, layers: int, *, embeddings: bool = True) -> None:
        """Fix the embeddings and the lowest layers: no gradients, and no dropout."""
        self._frozen = [self.transformer.embeddings] * embeddings
        self._frozen += _layers(self.transformer)[:layers]
        for module in self._frozen:
            module.requires_grad_(False).eval()

    def recompute_activations(self) -> None:
        """Gradient checkpointing, which trades time for memory."""
        if not self.transformer.supports_gradient_checkpointing:
            raise CosyError("This encoder has no gradient checkpointing. Lower tokens_per_pass.")
        self.transformer.config.use_cache = False  # else it warns, though an encoder keeps none
        self.transformer.activation_checkpointing_enable({"use_reentrant": False})
        # That call asks for the gradient of the embeddings, which would undo the freezing's gain.
        self.transformer.disable_input_require_grads()
        self._keep_hinted_activations()

    def accept_hints(self) -> None:
        """They go in a third of the way up: by default, at the lowest layer that is trained."""
        self._hinted = self.depth // 3
        hints.accept(_layers(self.transformer)[self._hinted])
        self._keep_hinted_activations()

    def _keep_hinted_activations(self) -> None:
        """To recompute them, that layer would run again with no hint."""
        if self._hinted is not None:
            layer: Any = _layers(self.transformer)[self._hinted]
            layer.gradient_checkpointing = False

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self._frozen:
            module.eval()
        return self

    def forward(
        self, ids: Tensor, type_ids: Tensor, packing: Packing, hint: Hint | None = None
    ) -> Tensor:
        """`[batch, tokens]` to the top layer's `[batch, tokens, width]`."""
        if not self._is_packed:
            return self.padded_states(ids, type_ids, packing.mask, hint)
        inputs = self._inputs(packing.pack(ids)[None], packing.pack(type_ids)[None])
        positions = packing.positions[None] + self._first_position
        with hints.given(hint and hints.for_packed(hint, packing)):
            states = self.transformer(**inputs, position_ids=positions, packing=packing)[0]
        return packing.unpack(states[0])

    def padded_states(
        self, ids: Tensor, type_ids: Tensor, mask: Tensor, hint: Hint | None = None
    ) -> Tensor:
        with hints.given(hint and hints.for_padded(hint, ids.shape[1])):
            states: Tensor = self.transformer(**self._inputs(ids, type_ids), attention_mask=mask)[0]
        return states

    def _inputs(self, ids: Tensor, type_ids: Tensor) -> dict[str, Tensor]:
        return {"input_ids": ids} | ({"token_type_ids": type_ids} if self._has_token_types else {})

    def layer_states(self, ids: Tensor, mask: Tensor, layers: tuple[int, ...]) -> Tensor:
        """`[batch, tokens]` to `[batch, tokens, layers, width]`. The lowest layer is 1."""
        output = self.transformer(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        return torch.stack([output.hidden_states[layer] for layer in layers], dim=2)

    def vocabulary_head(self, pretrained: Path) -> nn.Module:
        """The masked-language head in that folder, or a new one, tied to our word embeddings."""
        try:
            with _quiet():
                whole = AutoModelForMaskedLM.from_pretrained(
                    pretrained, dtype=torch.float32, trust_remote_code=False
                )
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            raise CosyError(
                f"This encoder has no masked-language head ({first_line(error)}). "
                "Choose another, or leave out --phrases."
            ) from None
        output = whole.get_output_embeddings()
        if output.weight is whole.get_input_embeddings().weight:
            output.weight = self.transformer.get_input_embeddings().weight
        return _VocabularyHead(whole)

    def save(self, folder: Path) -> None:
        with _quiet():
            self.transformer.save_pretrained(folder)
        for name, content in self._tokenizer_files.items():
            (folder / name).write_bytes(content)

    def save_tokenizer(self, path: Path) -> None:
        path.write_bytes(self._tokenizer_files["tokenizer.json"])


class _VocabularyHead(nn.Module):
    """Each kind of model names its head's parts differently, so we run it with no encoder."""

    def __init__(self, whole: Any) -> None:
        super().__init__()
        setattr(whole, whole.base_model_prefix, _NoEncoder())
        self.whole = whole

    def forward(self, states: Tensor) -> Tensor:
        logits: Tensor = self.whole(inputs_embeds=states[None]).logits[0]
        return logits


class _NoEncoder(nn.Module):
    def forward(self, *unused: object, inputs_embeds: Any, **others: object) -> object:
        return BaseModelOutput(last_hidden_state=inputs_embeds)


def _load_transformer(folder: Path, depth: int | None) -> Any:
    if not (folder / "config.json").is_file():
        raise ValueError("it has no config.json.")
    config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if getattr(config, "is_encoder_decoder", False) or getattr(config, "is_decoder", False):
        raise ValueError("it has a decoder.")
    if depth is not None:
        if depth > config.num_hidden_layers:
            raise ValueError(f"it has fewer than {depth} layers.")
        config.num_hidden_layers = depth
    transformer, report = AutoModel.from_pretrained(
        folder,
        config=config,
        dtype=torch.float32,
        output_loading_info=True,
        trust_remote_code=False,
    )
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(f"it lacks the weights {listed(missing, 3)}.")
    if not hasattr(transformer, "embeddings") or not _layers(transformer):
        raise ValueError("its embeddings and layers cannot be found, so it cannot be frozen.")
    if getattr(transformer, "pooler", None) is not None:
        transformer.pooler = None
    return transformer


def _layers(transformer: Any) -> list[nn.Module]:
    for module in transformer.modules():
        if (
            isinstance(module, nn.ModuleList)
            and len(module) == transformer.config.num_hidden_layers
        ):
            return list(module)
    return []


def _tokenizer_files(folder: Path) -> dict[str, bytes]:
    """The tokenizer as published. Rebuilding it from its options can lose case and accents."""
    if (folder / "tokenizer.json").is_file():
        paths = [folder / name for name in _TOKENIZER_FILES]
        return {path.name: path.read_bytes() for path in paths if path.is_file()}
    # With no vocabulary, `transformers` would make up an empty tokenizer.
    if any(folder.glob("vocab.*")) or any(folder.glob("*.model")):
        with tempfile.TemporaryDirectory() as converted:
            AutoTokenizer.from_pretrained(folder, trust_remote_code=False).save_pretrained(
                converted
            )
            if Path(converted, "tokenizer.json").is_file():
                return _tokenizer_files(Path(converted))
    raise ValueError("it has no tokenizer.json.")


@contextmanager
def _quiet() -> Iterator[None]:
    """The load report lists the unused pretraining head, which is noise to our users."""
    verbosity = transformers_logging.get_verbosity()
    had_bars = transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if had_bars:
            transformers_logging.enable_progress_bar()
