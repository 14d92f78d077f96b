"""Run the built-in parser's trunk and head on NumPy arrays."""

from collections.abc import Sequence

import safetensors.torch
import torch
from safetensors import SafetensorError

from cosy.arrays import Floats, Ints, length_mask, padded
from cosy.errors import as_cosy_error
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.nn.packing import Packing
from cosy.nn.state_cache import StateCache
from cosy.syntax.parser.head import ParserHead, Reading
from cosy.syntax.parser.letters import LetterBatch
from cosy.text.tokens import Tokenizer


class ParserNetwork:
    """Only the trunk runs in reduced precision: the head is small, and its choices are close."""

    def __init__(
        self,
        *,
        trunk: Encoder,
        layers: tuple[int, ...],
        alphabet_size: int,
        weights: bytes,
        hardware: Hardware,
    ) -> None:
        self.hardware = hardware
        self.trunk, self.layers = trunk, layers
        # Loading draws throwaway weights, which must not disturb a seeded run.
        with torch.random.fork_rng(devices=[]):
            self.head = ParserHead(
                trunk_layers=len(layers), trunk_width=self.trunk.width, alphabet_size=alphabet_size
            )
        problem = "The parser's weights are damaged"
        with as_cosy_error(SafetensorError, RuntimeError, problem=problem, fix="Copy them again."):
            self.head.load_state_dict(safetensors.torch.load(weights))
        self.trunk.to(hardware.device).eval()
        self.head.to(hardware.device).eval()
        self.trunk.skip_padding()
        self._cache: StateCache | None = None

    @property
    def tokenizer(self) -> Tokenizer:
        return self.trunk.tokenizer

    def share_trunk(self, encoder: Encoder, cache: StateCache | None) -> None:
        """Reuse the encoder's layers where they equal the trunk's, and cache their output."""
        layers = min([self.trunk.share_lower_layers(encoder), *encoder.edited_layers])
        if cache:
            self._cache, cache.layers = cache, layers

    def trunk_states(
        self, ids: torch.Tensor, mask: torch.Tensor, packing: Packing | None
    ) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """Return `[batch, tokens, layers, width]` states, and if packed those of every layer."""
        if packing is None:
            return self.trunk.layer_states(ids, mask, self.layers), []
        hidden = self.trunk.packed_states(ids, packing)
        return packing.unpack(torch.stack([hidden[layer] for layer in self.layers], dim=1)), hidden

    @torch.no_grad()
    def read(self, windows: Sequence[Ints], letters: LetterBatch) -> tuple[Reading, Floats]:
        """Return the letters' states and boundary logits. `letters.tokens` indexes padded rows."""
        tensor = self.hardware.tensor
        ids, mask = padded(windows, self.trunk.pad_id), length_mask([len(ids) for ids in windows])
        packing = Packing.of(mask, self.hardware) if self.trunk.is_packed else None
        with self.hardware.autocast():
            states, hidden = self.trunk_states(tensor(ids), tensor(mask), packing)
        if (cache := self._cache) and cache.layers:
            cache.offer(windows, torch.split(hidden[cache.layers].cpu(), list(map(len, windows))))
        reading = self.head.read(
            states.flatten(0, 1).float(),
            *map(tensor, (letters.ids, letters.shapes, letters.tokens, letters.mask)),
        )
        return reading, reading.boundaries.cpu().numpy()

    @torch.no_grad()
    def score_words(
        self, reading: Reading, firsts: Sequence[Ints], lasts: Sequence[Ints]
    ) -> tuple[torch.Tensor, Floats, Floats]:
        """Return word states, tag logits and arc scores, given words' first and last letters."""
        tensor = self.hardware.tensor
        mask = tensor(length_mask([len(first) for first in firsts]))
        words = self.head.words(reading, tensor(padded(firsts)), tensor(padded(lasts)), mask)
        return words, self.head.tag(words).cpu().numpy(), self.head.arcs(words, mask).cpu().numpy()

    @torch.no_grad()
    def score_relations(self, words: torch.Tensor, heads: Sequence[Ints]) -> Floats:
        return self.head.relations(words, self.hardware.tensor(padded(heads))).cpu().numpy()
