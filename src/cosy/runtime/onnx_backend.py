"""An exported model's networks, run by ONNX Runtime. Nothing here needs torch."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cosy.arrays import Floats, Ints, length_mask, padded
from cosy.errors import CosyError, first_line
from cosy.runtime.storage.folder import (
    GRAPH,
    MANIFEST,
    PARSER,
    SECOND_ENCODER,
    TOKENIZER,
    TRUNK_GRAPH,
    owned_files,
)
from cosy.runtime.storage.manifest import Export, Manifest
from cosy.syntax.parser.builtin import BuiltinParser
from cosy.syntax.parser.description import ParserFiles
from cosy.syntax.parser.letters import LetterBatch
from cosy.text.batch import collate
from cosy.text.features import Features
from cosy.text.tokens import Tokenizer, read_tokenizer

PARSER_GRAPHS = ("letters.onnx", "words.onnx", "relations.onnx")
_ONLY_ERRORS = 3
_SLOWER_FUSIONS = ["SkipLayerNormFusion"]  # than the two steps that it replaces


def onnx_runtime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # else it reports to its maker
    try:
        import onnxruntime
    except ImportError:
        raise CosyError("An exported model needs ONNX Runtime: pip install onnxruntime") from None
    return onnxruntime


class OnnxBackend:
    tokens_per_pass = 1536

    def __init__(self, folder: Path, manifest: Manifest, export: Export) -> None:
        self._folder, self._manifest = folder.absolute(), manifest
        self.export = export
        self._graph = _Graph(folder / GRAPH)
        self.tokenizer = _tokenizer(folder, manifest.model.text_prefix or "")
        has_second = manifest.model.second_encoder is not None
        self.second_tokenizer = _tokenizer(folder / SECOND_ENCODER) if has_second else None

    def predict(self, rows: Sequence[Features]) -> list[Floats]:
        with_words = self._manifest.model.matching
        arrays = collate(rows, self.tokenizer, self.export.pad_id, with_words=with_words)
        arrays["places"] = np.flatnonzero(arrays["mask"])
        return list(self._graph(*(arrays[name] for name in self._graph.input_names))[0])

    def copy_model(self, target: Path) -> None:
        """A running graph cannot be written out again, so its files must still be there."""
        if Manifest.read(self._folder) != self._manifest:
            raise CosyError(f"{self._folder} now holds another model. Export this one again.")
        for name in owned_files(self._folder) - {MANIFEST}:
            (target / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(self._folder / name, target / name)


class OnnxParser(BuiltinParser):
    def __init__(self, folder: Path, manifest: Manifest, backend: OnnxBackend) -> None:
        assert manifest.export
        if (folder / PARSER / TOKENIZER).exists():
            tokenizer = _tokenizer(folder / PARSER)
        else:
            tokenizer = _tokenizer(folder) if manifest.model.text_prefix else backend.tokenizer
        scorer = _ParserNetwork(folder, manifest.export.parser_pad_id, tokenizer)
        super().__init__(ParserFiles.read(folder / PARSER), lambda: scorer)
        self._variant = "-int8" * manifest.export.int8
        if manifest.export.is_cut:
            self._variant += f"-{manifest.checksums.get(TOKENIZER)}"

    @property
    def identity(self) -> str:
        return super().identity + self._variant


class _ParserNetwork:
    def __init__(self, folder: Path, pad_id: int, tokenizer: Tokenizer) -> None:
        self._pad_id, self.tokenizer = pad_id, tokenizer
        paths = [folder / PARSER / name for name in PARSER_GRAPHS]
        if (folder / TRUNK_GRAPH).exists():  # since format 3
            paths[0] = folder / TRUNK_GRAPH
        self._letters, self._words, self._relations = map(_Graph, paths)

    def read(self, windows: Sequence[Ints], letters: LetterBatch) -> tuple[Any, Floats]:
        ids, mask = padded(windows, self._pad_id), length_mask([len(ids) for ids in windows])
        places = [np.flatnonzero(mask)] if "places" in self._letters.input_names else []
        *states, boundaries = self._letters(
            ids, mask, letters.ids, letters.shapes, letters.tokens, letters.mask, *places
        )
        return (*states, letters.tokens), boundaries

    def score_words(
        self, reading: Any, firsts: Sequence[Ints], lasts: Sequence[Ints]
    ) -> tuple[Any, Floats, Floats]:
        mask = length_mask([len(first) for first in firsts])
        words, tags, arcs = self._words(*reading, padded(firsts), padded(lasts), mask)
        return words, tags, arcs

    def score_relations(self, words: Any, heads: Sequence[Ints]) -> Floats:
        return self._relations(words, padded(heads))[0]


class _Graph:
    def __init__(self, path: Path) -> None:
        runtime = onnx_runtime()
        options = runtime.SessionOptions()
        options.log_severity_level = _ONLY_ERRORS
        # Four graphs take turns, and an idle one's threads must leave the cores to the others.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = runtime.InferenceSession(
                path, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER_FUSIONS
            )
        except Exception as error:  # its errors have no common class
            raise CosyError(
                f"{path} cannot be run ({first_line(error)}). "
                "Copy the whole folder again, or upgrade onnxruntime."
            ) from None
        self.input_names = [wanted.name for wanted in self._session.get_inputs()]

    def __call__(self, *inputs: Any) -> list[Floats]:
        return list(self._session.run(None, dict(zip(self.input_names, inputs, strict=True))))


def _tokenizer(folder: Path, prefix: str = "") -> Tokenizer:
    path = folder / TOKENIZER
    try:
        return read_tokenizer(path.read_bytes(), path, prefix)
    except OSError as error:
        raise CosyError(f"Cannot read {path}: {error.strerror}. Copy the model again.") from None
