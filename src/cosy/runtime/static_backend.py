"""Run a static student, with neither torch nor ONNX Runtime."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, NoReturn

import numpy as np

from cosy.arrays import Floats
from cosy.errors import CosyError
from cosy.runtime.messages import read_messages
from cosy.static.folding import Joined
from cosy.static.table import NgramTable

ONLY_PREDICTS = "This model is a static student, which only predicts. Use its teacher."

# Trust falls from 1 at this quantile of the held-out distances to 0 at twice that distance.
_TRUSTED_QUANTILE, _TRUSTED_RANGE = 0.9, (1.5, 3.0)
_MAX_EVIDENCE = 1.3


class Reading(NamedTuple):
    values: Floats  # `[texts, outputs]`, of every head side by side
    distances: Floats
    truncated: list[int]


@dataclass(frozen=True, eq=False)
class StaticBackend:
    table: NgramTable
    usual_sentences: int  # 0 if it selects no sentences
    usual_evidence: float  # the median top value of a first head that classifies, or else 0
    widths: Mapping[str, int]  # the number of outputs of each head, in the table's order
    distance_quantiles: Sequence[float]  # of held-out rows
    fallback_below: Mapping[str, float]  # the certainty that each head needs to answer a row

    tokens_per_pass = 32_768
    second_tokenizer = None

    @property
    def tokenizer(self) -> NoReturn:
        raise CosyError(ONLY_PREDICTS)

    def predict(self, rows: object) -> NoReturn:
        raise CosyError(ONLY_PREDICTS)

    def read(self, texts: Sequence[str]) -> Reading:
        cleaning = self.table.folder.cleaning
        messages = read_messages(texts, cleaning, self.usual_sentences, self._relevance)
        scores = self.table(messages.joined)
        return Reading(scores.values, scores.distances, messages.truncated)

    def _relevance(self, sentences: list[str]) -> Floats:
        """Also count what finds boilerplate that the student has not seen in that language."""
        scores = self.table(Joined.of(sentences))
        relevance: Floats = scores.relevance - np.log(np.maximum(scores.distances, 1)) / 2
        if self.usual_evidence:
            evidence = scores.values[:, : next(iter(self.widths.values()))].max(axis=1)
            relevance += np.minimum(evidence / self.usual_evidence, _MAX_EVIDENCE) - 1
        return relevance

    def outputs_of(self, head: str) -> slice:
        start = sum(list(self.widths.values())[: list(self.widths).index(head)])
        return slice(start, start + self.widths[head])

    @cached_property
    def _trusted_distance(self) -> float:
        usual = np.quantile(self.distance_quantiles, _TRUSTED_QUANTILE)
        return float(np.clip(usual, *_TRUSTED_RANGE))

    def trust(self, distances: Floats) -> Floats:
        """Return 1 for text like the student's own, and 0 for an unseen language or script."""
        return np.clip(2 - distances / self._trusted_distance, 0, 1).astype(np.float32)

    def familiarity(self, distances: Floats) -> Floats:
        """Return the share of held-out rows that lie further, scaled by the trust."""
        quantiles = self.distance_quantiles
        further = np.linspace(1, 1 / len(quantiles), len(quantiles))
        return np.round(np.interp(distances, quantiles, further) * self.trust(distances), 4)
