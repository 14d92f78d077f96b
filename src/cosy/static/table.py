"""Score texts with a linear model of their n-grams, at one table lookup for each character.

An n-gram's row holds the sum of its own weights and those of its prefixes. So the longest match at
a position stands for every n-gram that starts there. Rows are int8, which makes their sums exact.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from cosy.arrays import Floats, Ints
from cosy.errors import as_cosy_error
from cosy.static.folding import Cleaning, Codes, Folder, Joined
from cosy.static.ngrams import Vocabulary

_POSITIONS_PER_STEP = 8192  # whose rows stay in the processor's cache
_MAX_INT16_TERMS = 256
_BLANK_DISTANCE = 100
_PRIOR_NATS = 3  # which keeps the distance of a very short text near 1


class Scores(NamedTuple):
    values: Floats  # `[texts, outputs]`, of every head side by side
    relevance: Floats  # 1 for the point of a message, and -1 for boilerplate
    distances: Floats  # the text's surprise, over what is usual for its characters


def length_scales(lengths: Ints, usual_length: int) -> Floats:
    """Give short texts about unit norm, and average over a text that is longer than usual."""
    return (1 / np.sqrt(lengths * np.maximum(1, lengths / usual_length))).astype(np.float32)


@dataclass(frozen=True, eq=False)
class NgramTable:
    folder: Folder
    vocabulary: Vocabulary
    # `[ngrams + 2, width + 3]`. The last rows are for an unknown character and for padding, and
    # the last columns are the relevance, the surprise and the usual surprise.
    rows: NDArray[np.int8]
    scales: Floats  # of each column
    projection: Floats | None  # `[width, outputs]`, if there are too many outputs to store
    bias: Floats  # `[outputs + 1]`; the last is the relevance's
    usual_length: int

    def __call__(self, texts: Joined) -> Scores:
        symbols = self.folder(texts)
        lengths = symbols.lengths
        totals = self._sums(self.vocabulary.longest(symbols), symbols.bounds[:-1], lengths)
        # With the texts on the fast axis, each later step is one long vector operation.
        sums = totals.astype(np.float32, order="F")
        sums *= self.scales
        distances = (sums[:, -2] + _PRIOR_NATS) / (sums[:, -1] + _PRIOR_NATS)
        distances[lengths == 1] = _BLANK_DISTANCE  # no letter or known sign is left
        sums *= length_scales(lengths, self.usual_length)[:, None]
        values = sums[:, :-3] if self.projection is None else sums[:, :-3] @ self.projection
        values += self.bias[:-1]
        return Scores(values, sums[:, -3] + self.bias[-1], distances)

    def _sums(self, ids: Codes, starts: Ints, lengths: Ints) -> Ints:
        """Sum each text's rows. Texts of similar length are added up side by side."""
        sums = np.empty((len(starts), self.rows.shape[1]), np.int32)
        order, longest = np.argsort(-lengths), int(lengths.max(initial=1))
        windows = sliding_window_view(np.concatenate([ids, np.zeros(longest, ids.dtype)]), longest)
        padding, done = len(self.rows) - 1, 0
        while done < len(order):
            size = int(lengths[order[done]])
            group = order[done : (done := done + max(1, _POSITIONS_PER_STEP // size))]
            chosen = windows[starts[group], :size].T
            chosen = np.where(np.arange(size)[:, None] < lengths[group], chosen, padding)
            kind = np.int16 if size <= _MAX_INT16_TERMS else np.int32
            sums[group] = self.rows.take(chosen, axis=0, mode="wrap").sum(axis=0, dtype=kind)
        return sums

    @property
    def megabytes(self) -> float:
        return (self.rows.nbytes + self.vocabulary.keys.nbytes) / 1e6

    def save(self, path: Path) -> None:
        arrays = {
            "signs": np.array(list(map(ord, self.folder.signs)), np.uint32),
            "keys": self.vocabulary.keys,
            "bits": np.array([self.vocabulary.bits]),
            "rows": self.rows,
            "scales": self.scales,
            "bias": self.bias,
            "usual_length": np.array([self.usual_length]),
        }
        arrays |= {} if self.projection is None else {"projection": self.projection}
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        path.write_bytes(safetensors.numpy.save(contiguous))

    @classmethod
    def load(cls, path: Path, cleaning: Cleaning) -> Self:
        errors = OSError, safetensors.SafetensorError, KeyError, ValueError, IndexError
        with as_cosy_error(*errors, problem=f"{path} cannot be read", fix="Copy the model again."):
            arrays = safetensors.numpy.load_file(path)
            if not 16 <= (bits := int(arrays["bits"][0])) <= 26:
                raise ValueError(f"it has 2 ** {bits} slots")
            if arrays["rows"].shape != (len(arrays["keys"]) + 2, len(arrays["scales"])):
                raise ValueError("its arrays differ in size")
            return cls(
                Folder(cleaning, "".join(map(chr, arrays["signs"].tolist()))),
                Vocabulary(arrays["keys"], bits),
                arrays["rows"],
                arrays["scales"],
                arrays.get("projection"),
                arrays["bias"],
                int(arrays["usual_length"][0]),
            )
