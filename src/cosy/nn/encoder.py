"""Wrap a pretrained transformer and its tokenizer."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from cosy.errors import CosyError
from cosy.nn import edits as editing
from cosy.nn.bert import Bert, load_bert
from cosy.nn.edits import Edit
from cosy.nn.packing import PACKED_ATTENTION, Packing
from cosy.nn.profiles import profile_of
from cosy.nn.published import published_pooling, write_pooling
from cosy.nn.shared_states import SharedStates
from cosy.nn.tokenizer_files import read_tokenizer_files
from cosy.text.tokens import Tokenizer, read_tokenizer
from cosy.text.vocabulary import Vocabulary

_COMPARED_VALUES = 1024


class LowerStates(NamedTuple):
    """Holds the cached output of the lowest layers, so that they need not run again."""

    layers: int
    states: Tensor  # [real tokens, width]


class Encoder(nn.Module):
    """Computes `H = encoder(text)`, and holds the matching tokenizer."""

    def __init__(
        self,
        folder: Path,
        *,
        name: str,
        depth: int | None = None,
        text_prefix: str = "",
        trainable: bool = True,
    ) -> None:
        """Load the encoder, or with `depth` only that many of its lowest layers.

        A saved BERT or XLM-R that need not be `trainable` loads and predicts faster.
        """
        super().__init__()
        self.transformer, self._tokenizer_files = _load(folder, name, depth, trainable)
        self.text_prefix = text_prefix
        self.tokenizer = read_tokenizer(
            self.tokenizer_definition, folder / "tokenizer.json", text_prefix
        )
        config = self.transformer.config
        self.profile = profile_of(config.model_type)
        self.width: int = config.hidden_size
        self.depth: int = config.num_hidden_layers
        self.pad_id: int = config.pad_token_id or 0
        self._first_position = self.profile.first_position(self.transformer)
        self.max_tokens: int = config.max_position_embeddings - self._first_position
        prompt_tokens = self.tokenizer.frame(np.zeros(0, int)).offsets[0] if text_prefix else 0
        self.pooling = published_pooling(folder, width=self.width, prompt_tokens=prompt_tokens)
        self.is_packed = isinstance(self.transformer, Bert)
        self.is_bi_encoder = False  # a bi-encoder encodes the texts of a pair separately
        self._has_token_types = getattr(config, "type_vocab_size", 0) > 1
        self._layers = self.profile.find_layers(self.transformer)
        self._frozen: list[nn.Module] = []
        self.edited_layers: set[int] = set()
        self._shared_states = SharedStates.of(folder, self.tokenizer)
        self._pretrained_layers = self.depth  # the lowest layers that training cannot have changed

    @property
    def tokenizer_definition(self) -> bytes:
        return self._tokenizer_files["tokenizer.json"]

    def prune_vocabulary(self, vocabulary: Vocabulary) -> None:
        if vocabulary.kept[: self.pad_id + 1] != list(range(self.pad_id + 1)):
            raise CosyError("This encoder's vocabulary cannot be pruned. Leave out --vocabulary.")
        table = self.transformer.get_input_embeddings().weight.detach()
        smaller = nn.Embedding(len(vocabulary.kept), table.shape[1], _weight=table[vocabulary.kept])
        self.transformer.set_input_embeddings(smaller)
        self._tokenizer_files = {"tokenizer.json": vocabulary.definition}
        self.tokenizer = Tokenizer(vocabulary.definition.decode(), self.text_prefix)

    def share_lower_layers(self, other: Self) -> int:
        """Reuse the other encoder's identical embeddings and lowest layers, and count the layers.

        Training changes the whole of every matrix, so comparing a few values of each is enough.
        """
        if not (self.is_packed and other.is_packed and self.profile == other.profile):
            return 0
        stacks = ([e.profile.find_embeddings(e.transformer), *e._layers] for e in (self, other))
        pairs = takewhile(lambda pair: _have_same_weights(*pair), zip(*stacks, strict=False))
        shared = [module for _, module in pairs]
        if not shared:
            return 0
        setattr(self.transformer, self.profile.embeddings, shared[0])
        for index, layer in enumerate(shared[1:]):
            self._layers[index] = self.transformer.get_submodule(self.profile.layers)[index] = layer
        return len(shared) - 1

    def skip_padding(self) -> None:
        """Make `forward` run on packed tokens without padding, if the architecture allows it."""
        if self.profile.packs and not self.is_packed:
            self.is_packed = True
            self.transformer.set_attn_implementation(PACKED_ATTENTION)

    def prepare_export(self) -> None:
        """Use eager attention for padded batches, since other runtimes can run that."""
        if not self.is_packed:
            self.transformer.set_attn_implementation("eager")
            self._hook_editable_layers()

    def freeze(self, layers: int, *, embeddings: bool = True) -> None:
        """Freeze the embeddings and the lowest layers, which also turns off their dropout."""
        self._frozen = self.profile.find_input_modules(self.transformer) * embeddings
        self._frozen += self._layers[:layers]
        for module in self._frozen:
            module.requires_grad_(False).eval()

    def enable_gradient_checkpointing(self) -> None:
        """Turn on gradient checkpointing, which trades time for memory."""
        if not self.transformer.supports_gradient_checkpointing:
            raise CosyError("This encoder has no gradient checkpointing. Lower tokens_per_pass.")
        self.transformer.config.use_cache = False  # else it warns, though an encoder keeps none
        enable = getattr(self.transformer, "activation_checkpointing_enable", None)  # its new name
        (enable or self.transformer.gradient_checkpointing_enable)({"use_reentrant": False})
        # That call asks for the gradient of the embeddings, which would undo the freezing's gain.
        self.transformer.disable_input_require_grads()
        self._hook_editable_layers()

    def allow_edits(self, layer: int) -> None:
        self.edited_layers.add(layer)
        self._hook_editable_layers()

    def _hook_editable_layers(self) -> None:
        for index in () if self.is_packed else self.edited_layers:
            layer: Any = self._layers[index]
            if not layer._forward_pre_hooks:
                editing.add_hook(layer, index)
            layer.gradient_checkpointing = False  # it would run again with no edit

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self._frozen:
            module.eval()
        return self

    def forward(
        self,
        ids: Tensor,
        type_ids: Tensor,
        mask: Tensor,
        packing: Packing | None = None,
        edits: Sequence[Edit] = (),
        lower: LowerStates | None = None,
    ) -> Tensor:
        """Map `[batch, tokens]` inputs to the top layer's `[batch, tokens, width]` states."""
        if not self.is_packed:
            with editing.hooked_edits(edits, ids.shape[1]):
                output = self.transformer(**self._inputs(ids, type_ids), attention_mask=mask)
            states: Tensor = output[0]
            return states
        assert packing is not None
        if self._shared_states:
            lower = self._reuse_states(ids, type_ids, packing, edits, lower)
        type_ids, packing = self._split_pairs(type_ids, packing)
        done, states = lower or (0, self._embed(ids, type_ids, packing))
        return packing.unpack(self._run_layers(range(done, self.depth), states, packing, edits))

    def _reuse_states(
        self,
        ids: Tensor,
        type_ids: Tensor,
        packing: Packing,
        edits: Sequence[Edit],
        lower: LowerStates | None,
    ) -> LowerStates | None:
        """Return the highest states that other runs share: the top ones, until training starts."""
        if torch.is_grad_enabled():
            self._pretrained_layers = min(self._pretrained_layers, self.cacheable_layers)
        has_dropout = self._layers[-1].training
        is_pretrained = self._pretrained_layers == self.depth and not (has_dropout or edits)
        layers = self.depth if is_pretrained else self.cacheable_layers
        layers = min([layers, *(edit.layer for edit in edits)])
        if layers <= (lower.layers if lower else 0):
            return lower
        return LowerStates(layers, self.lower_states(ids, type_ids, packing, layers))

    @property
    def cacheable_layers(self) -> int:
        """Count the lowest layers whose output for a row is the same at every training step."""
        if not self.is_packed or self.profile.find_embeddings(self.transformer) not in self._frozen:
            return 0
        return min([len(self._frozen) - 1, *self.edited_layers])

    def lower_states(self, ids: Tensor, type_ids: Tensor, packing: Packing, layers: int) -> Tensor:
        """Return the `[real tokens, width]` output of the lowest `layers` layers."""
        compute = partial(self._compute_lower_states, layers=layers)
        if self._shared_states is None or layers > self._pretrained_layers:
            return compute(ids, type_ids, packing)
        variant = layers, self.is_bi_encoder
        return self._shared_states.get(variant, compute, ids, type_ids, packing.mask)

    def _compute_lower_states(
        self, ids: Tensor, type_ids: Tensor, packing: Packing, layers: int
    ) -> Tensor:
        frozen, lower = self.cacheable_layers, None
        if self._shared_states and 0 < frozen < layers:  # so that the frozen layers run only once
            lower = LowerStates(frozen, self.lower_states(ids, type_ids, packing, frozen))
        type_ids, packing = self._split_pairs(type_ids, packing)
        done, states = lower or (0, self._embed(ids, type_ids, packing))
        return self._run_layers(range(done, layers), states, packing)

    def _split_pairs(self, type_ids: Tensor, packing: Packing) -> tuple[Tensor, Packing]:
        return (
            (0 * type_ids, packing.apart(type_ids)) if self.is_bi_encoder else (type_ids, packing)
        )

    def packed_states(self, ids: Tensor, packing: Packing) -> list[Tensor]:
        """Return the `[real tokens, width]` output of the embeddings, and of each layer."""
        states = [self._embed(ids, torch.zeros_like(ids), packing)]
        for index in range(self.depth):
            states.append(self._run_layers(range(index, index + 1), states[-1], packing))
        return states

    def _embed(self, ids: Tensor, type_ids: Tensor, packing: Packing) -> Tensor:
        inputs = self._inputs(packing.pack(ids)[None], packing.pack(type_ids)[None])
        positions = packing.positions[None] + self._first_position
        embeddings = self.profile.find_embeddings(self.transformer)
        states: Tensor = embeddings(**inputs, position_ids=positions).squeeze(0)
        return states

    def _run_layers(
        self, layers: range, states: Tensor, packing: Packing, edits: Sequence[Edit] = ()
    ) -> Tensor:
        """Run the layers on `[real tokens, width]` states."""
        for index in layers:
            if any(edit.layer == index for edit in edits):
                states = packing.pack(editing.edited(packing.unpack(states), index, edits))
            states = self._layers[index](states[None], None, packing=packing).squeeze(0)
        return states

    def _inputs(self, ids: Tensor, type_ids: Tensor) -> dict[str, Tensor]:
        types = {"token_type_ids": type_ids} if self._has_token_types else {}
        return {"input_ids": ids, **types}

    def sentence_embeddings(self, ids: Tensor, mask: Tensor, packing: Packing | None) -> Tensor:
        """Return `[batch, pooling.width]` embeddings, by the encoder's published pooling."""
        states = self(ids, torch.zeros_like(ids), mask, packing)
        with torch.autocast(states.device.type, enabled=False):
            embeddings: Tensor = self.pooling(states.float(), mask)
        return embeddings

    def layer_states(self, ids: Tensor, mask: Tensor, layers: tuple[int, ...]) -> Tensor:
        """Return `[batch, tokens, layers, width]` states. The lowest layer is 1."""
        output = self.transformer(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        return torch.stack([output.hidden_states[layer] for layer in layers], dim=2)

    def save(self, folder: Path) -> None:
        if isinstance(self.transformer, Bert):
            self.transformer.save_pretrained(folder)
        else:
            from cosy.nn.pretrained import save_pretrained

            save_pretrained(self.transformer, folder)
        for name, content in self._tokenizer_files.items():
            (folder / name).write_bytes(content)
        if not self.pooling.is_mean:
            write_pooling(self.pooling, folder)

    def save_tokenizer(self, path: Path) -> None:
        path.write_bytes(self.tokenizer_definition)


def _load(
    folder: Path, name: str, depth: int | None, trainable: bool
) -> tuple[Any, dict[str, bytes]]:
    if not trainable and (bert := load_bert(folder, depth)):
        with suppress(OSError, ValueError):  # `load_pretrained` reports a damaged tokenizer
            if files := read_tokenizer_files(folder):
                return bert, files
    from cosy.nn.pretrained import load_pretrained

    return load_pretrained(folder, name, depth)


def _have_same_weights(one: nn.Module, other: nn.Module) -> bool:
    first, second = dict(one.named_parameters()), dict(other.named_parameters())
    return first.keys() == second.keys() and all(
        (a.shape, a.device) == (b.shape, b.device)
        and torch.equal(a.flatten()[:_COMPARED_VALUES], b.flatten()[:_COMPARED_VALUES])
        for a, b in ((first[name], second[name]) for name in first)
    )
