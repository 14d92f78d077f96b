"""Record everything that differs between encoder architectures."""

import re
from dataclasses import dataclass
from typing import Any

from torch import nn


@dataclass(frozen=True)
class Profile:
    """A profile locates an architecture's parts. The defaults are safe, but slow, for any."""

    layers: str | None = None  # where the list of layers is; None looks for it
    embeddings: str = "embeddings"
    with_embeddings: tuple[str, ...] = ()  # other inputs of the lowest layer, frozen with those
    # Padding can be skipped if tokens interact only in attention, positions come only from
    # `position_ids`, and the layers follow the embeddings with nothing between or after.
    packs: bool = False

    def find_layers(self, transformer: Any) -> list[nn.Module]:
        if self.layers:
            return list(transformer.get_submodule(self.layers))
        lists = (part for part in transformer.modules() if isinstance(part, nn.ModuleList))
        depth = transformer.config.num_hidden_layers
        return next((list(part) for part in lists if len(part) == depth), [])

    def find_embeddings(self, transformer: Any) -> Any:
        return getattr(transformer, self.embeddings, None)

    def find_input_modules(self, transformer: Any) -> list[nn.Module]:
        parts = dict(transformer.named_modules())
        return [parts[name] for name in (self.embeddings, *self.with_embeddings) if name in parts]

    def first_position(self, transformer: Any) -> int:
        """Return the first position id, which in RoBERTa follows the padding index."""
        embeddings = self.find_embeddings(transformer)
        reserved = getattr(embeddings, "padding_idx", None)
        return 0 if reserved is None or isinstance(embeddings, nn.Embedding) else int(reserved) + 1


_BY_MODEL_TYPE = {
    "bert": Profile("encoder.layer", packs=True),
    "distilbert": Profile("transformer.layer", packs=True),
    "deberta-v2": Profile(
        "encoder.layer", with_embeddings=("encoder.rel_embeddings", "encoder.LayerNorm")
    ),
    "eurobert": Profile("layers", "embed_tokens"),
    "modernbert": Profile("layers"),
    "rembert": Profile("encoder.layer", with_embeddings=("encoder.embedding_hidden_mapping_in",)),
    "xlm-roberta": Profile("encoder.layer", packs=True),
}
# These name a sequence classifier's dense layer, its activation, and its output layer.
_ROBERTA_CLASSIFIER = "classifier.dense", "Tanh", "classifier.out_proj"
CLASSIFIER_LAYERS = {
    "bert": ("bert.pooler.dense", "Tanh", "classifier"),
    "camembert": _ROBERTA_CLASSIFIER,
    "deberta-v2": ("pooler.dense", "GELU", "classifier"),
    "distilbert": ("pre_classifier", "ReLU", "classifier"),
    "electra": ("classifier.dense", "GELU", "classifier.out_proj"),
    "rembert": ("rembert.pooler.dense", "Tanh", "classifier"),
    "roberta": _ROBERTA_CLASSIFIER,
    "xlm-roberta": _ROBERTA_CLASSIFIER,
}
# Nothing in these encoders' files says that they were trained with a prefix.
_PREFIX_BY_NAME = {r"intfloat/(multilingual-)?e5-(small|base|large)(-v2)?": "query: "}


def profile_of(model_type: str) -> Profile:
    return _BY_MODEL_TYPE.get(model_type, Profile())


def text_prefix_of(name: str) -> str:
    return next((text for key, text in _PREFIX_BY_NAME.items() if re.fullmatch(key, name)), "")
