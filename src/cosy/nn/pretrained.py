"""Load and save pretrained models. This is the only module that imports `transformers`."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError
from tokenizers.processors import TemplateProcessing
from torch import Tensor, nn
from transformers import (
    AttentionInterface,
    AutoConfig,
    AutoModel,
    AutoModelForMaskedLM,
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
)
from transformers.modeling_outputs import BaseModelOutput
from transformers.utils import logging as transformers_logging

from cosy.arrays import Floats
from cosy.errors import CosyError, as_cosy_error, first_line, listed
from cosy.nn.packing import PACKED_ATTENTION, packed_attention
from cosy.nn.pooling import Dense, Pooling
from cosy.nn.profiles import CLASSIFIER_LAYERS, profile_of
from cosy.nn.tokenizer_files import read_tokenizer_files

_LOADING_ERRORS = (OSError, ValueError, RuntimeError, SafetensorError)

_FINE_TUNED = {
    "ForSequenceClassification": ("text-classification", AutoModelForSequenceClassification),
    "ForTokenClassification": ("token-classification", AutoModelForTokenClassification),
    "ForQuestionAnswering": ("question-answering", AutoModelForQuestionAnswering),
}

AttentionInterface.register(PACKED_ATTENTION, packed_attention)


def load_pretrained(folder: Path, name: str, depth: int | None) -> tuple[Any, dict[str, bytes]]:
    """Return the transformer in fp32, and the contents of its tokenizer's files."""
    try:
        with _quiet():
            return _load_transformer(folder, depth), _tokenizer_files(folder)
    except _LOADING_ERRORS as error:
        if "tiktoken" in str(error):  # which is tried when a SentencePiece file has failed
            raise CosyError(
                f"The SentencePiece file of the encoder {name!r} cannot be read. Copy it again, "
                "or run: pip install --upgrade protobuf"
            ) from None
        raise CosyError(
            f"The encoder {name!r} cannot be used: {first_line(error)} "
            "It must be a complete BERT-like encoder with a fast tokenizer."
        ) from None


def save_pretrained(transformer: Any, folder: Path) -> None:
    with _quiet():
        transformer.save_pretrained(folder)


def load_classifier(folder: Path, *, by_token: bool) -> Callable[[list[int], list[int]], Floats]:
    """Load a plain `transformers` classifier, as a function from ids and type ids to logits."""
    auto_class = AutoModelForTokenClassification if by_token else AutoModelForSequenceClassification
    with _quiet():
        model = auto_class.from_pretrained(folder, trust_remote_code=False)

    @torch.no_grad()
    def logits(ids: list[int], type_ids: list[int]) -> Floats:
        types = torch.tensor([type_ids]).clamp(max=model.config.type_vocab_size - 1)
        return np.asarray(model(torch.tensor([ids]), token_type_ids=types).logits[0])

    return logits


def checkpoint_outputs(folder: Path, name: str) -> tuple[str, tuple[str, ...]]:
    """Return the task that a fine-tuned checkpoint does, and its labels."""
    problem = f"The checkpoint {name} cannot be read"
    with as_cosy_error(*_LOADING_ERRORS, problem=problem, fix="Copy it again."), _quiet():
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    labels = [str(label) for _, label in sorted((config.id2label or {}).items())]
    architecture = "".join(config.architectures or ())
    if architecture.endswith("ForTokenClassification"):
        # A pipeline reads any tag without one of these prefixes as a label of its own.
        if other := [tag for tag in labels if tag[:2] in {"E-", "S-", "L-", "U-"}]:
            raise CosyError(f"{name} has the tags {listed(other, 3)}. A teacher needs BIO tags.")
        kinds = (tag[2:] if tag[:2] in {"B-", "I-"} else tag for tag in labels if tag != "O")
        return "tag", tuple(dict.fromkeys(kinds))
    if architecture.endswith("ForSequenceClassification"):
        if config.problem_type == "multi_label_classification":
            return "multilabel", tuple(labels)
        if len(labels) > 1 and config.problem_type != "regression":
            return "classify", tuple(labels)
    raise CosyError(
        f"{name} is not a classifier or a tagger, so it has no labels to teach. "
        "Name a fine-tuned model, or the folder of a cosy model."
    )


def load_pipeline(folder: Path, *, by_token: bool, device: torch.device, dtype: torch.dtype) -> Any:
    """Load a classifier that scores every label, or a tagger that reads long texts in windows."""
    from transformers import pipeline  # it is slow to import, and only a teacher needs it

    auto_class = AutoModelForTokenClassification if by_token else AutoModelForSequenceClassification
    problem = f"The checkpoint in {folder} cannot be read"
    with as_cosy_error(*_LOADING_ERRORS, problem=problem, fix="Copy it again."), _quiet():
        model = auto_class.from_pretrained(folder, dtype=dtype, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        # Some tokenizers name no limit, and RoBERTa reserves two of its positions.
        positions = getattr(model.config, "max_position_embeddings", 512) - 2
        tokenizer.model_max_length = min(tokenizer.model_max_length, positions)
        parts: dict[str, Any] = {"model": model, "tokenizer": tokenizer, "device": device}
        if by_token:
            overlap = tokenizer.model_max_length // 4
            # Without WordPiece, a pipeline finds words by spaces, so "Paris," would be a name.
            has_prefix = getattr(tokenizer.backend_tokenizer.model, "continuing_subword_prefix", "")
            strategy = "first" if has_prefix else "simple"
            return pipeline(
                "token-classification", aggregation_strategy=strategy, stride=overlap, **parts
            )
        return pipeline("text-classification", top_k=None, truncation=True, **parts)


class FineTunedHead(NamedTuple):
    task: str  # as the Hub names it
    labels: list[str]
    weight: Tensor  # [labels, width]
    bias: Tensor
    pooling: Pooling | None  # of a sequence classifier


def load_fine_tuned_head(folder: Path) -> FineTunedHead | None:
    """Return the head of the checkpoint in that folder, if it has one of a kind that we know."""
    problem = f"The checkpoint in {folder} cannot be read"
    with as_cosy_error(*_LOADING_ERRORS, problem=problem, fix="Copy it again."), _quiet():
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        for suffix, (task, auto_class) in _FINE_TUNED.items():
            if any(name.endswith(suffix) for name in config.architectures or ()):
                model = auto_class.from_pretrained(folder, trust_remote_code=False)
                return _extract_head(model, task)
    return None


def _extract_head(model: Any, task: str) -> FineTunedHead | None:
    config, pooling = model.config, None
    if task != "text-classification":
        layers = [p for p in model.children() if p is not model.base_model and [*p.parameters()]]
        if len(layers) != 1 or not isinstance(output := layers[0], nn.Linear):
            return None
    elif config.model_type in CLASSIFIER_LAYERS:
        first, activation, last = CLASSIFIER_LAYERS[config.model_type]
        hidden, output = model.get_submodule(first), model.get_submodule(last)
        dense = Dense(hidden.weight, hidden.bias, activation)
        pooling = Pooling(width=config.hidden_size, modes=["cls"], dense=[dense])
    else:
        return None
    labels = [str(config.id2label[index]) for index in range(len(output.weight))]
    return FineTunedHead(task, labels, output.weight.detach(), output.bias.detach(), pooling)


def load_vocabulary_head(folder: Path, transformer: Any) -> nn.Module:
    """Load or initialise a masked-LM head, tied to the transformer's word embeddings."""
    problem = "This encoder has no masked-language head"
    fix = "Choose another, or leave out --phrases."
    with as_cosy_error(*_LOADING_ERRORS, problem=problem, fix=fix), _quiet():
        model = AutoModelForMaskedLM.from_pretrained(
            folder, dtype=torch.float32, trust_remote_code=False
        )
    output = model.get_output_embeddings()
    if output.weight is model.get_input_embeddings().weight:
        output.weight = transformer.get_input_embeddings().weight
    return _MaskedLmHead(model)


class _MaskedLmHead(nn.Module):
    """Architectures name their head's parts differently, so this runs the model with no encoder."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        setattr(model, model.base_model_prefix, _NoEncoder())
        self.whole = model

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
    profile = profile_of(config.model_type)
    if profile.find_embeddings(transformer) is None or not profile.find_layers(transformer):
        raise ValueError("its embeddings and layers cannot be found, so it cannot be frozen.")
    if getattr(transformer, "pooler", None) is not None:
        transformer.pooler = None
    return transformer


def _tokenizer_files(folder: Path) -> dict[str, bytes]:
    """Read the published tokenizer, or else convert the files of an older kind."""
    if files := read_tokenizer_files(folder):
        return files
    # With no vocabulary, `transformers` would make up an empty tokenizer.
    if any(folder.glob("vocab.*")) or any(folder.glob("*.model")):
        with tempfile.TemporaryDirectory() as converted:
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            _add_special_tokens(tokenizer)
            tokenizer.save_pretrained(converted)
            if files := read_tokenizer_files(Path(converted)):
                return files
    raise ValueError("it has no tokenizer.json.")


def _add_special_tokens(tokenizer: Any) -> None:
    """Restore [CLS] and [SEP], which `transformers` 5.0 drops from DeBERTa's tokenizer."""
    first, last = tokenizer.cls_token, tokenizer.sep_token
    if first and last and not tokenizer.num_special_tokens_to_add():
        tokenizer.backend_tokenizer.post_processor = TemplateProcessing(
            single=[first, "$A", last],
            pair=[first, "$A", last, "$B:1", f"{last}:1"],
            special_tokens=[(first, tokenizer.cls_token_id), (last, tokenizer.sep_token_id)],
        )


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence `transformers`, whose report of the unused pretraining head is only noise."""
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
