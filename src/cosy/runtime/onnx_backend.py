"""Run an exported model's network without torch."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cosy.arrays import Floats
from cosy.errors import CosyError
from cosy.nn.onnx_session import OnnxSession, load_tokenizer
from cosy.nn.outputs import MAIN_HEAD, nested
from cosy.runtime.storage.folder import GRAPH, MANIFEST, SECOND_ENCODER, TOKENIZER, owned_files
from cosy.runtime.storage.manifest import Export, Manifest
from cosy.text.batch import collate
from cosy.text.features import Features


class OnnxBackend:
    tokens_per_pass = 1536

    def __init__(self, folder: Path, manifest: Manifest, export: Export) -> None:
        self._folder, self._manifest, self.export = folder.absolute(), manifest, export
        self._graph, second = OnnxSession(folder / GRAPH), folder / SECOND_ENCODER / TOKENIZER
        self.tokenizer = load_tokenizer(folder / TOKENIZER, manifest.encoder.text_prefix)
        self.second_tokenizer = load_tokenizer(second) if manifest.encoder.second_name else None

    def predict(self, rows: Sequence[Features]) -> dict[str, dict[str, Floats]]:
        with_words = self._manifest.encoder.matching
        arrays = collate(rows, self.tokenizer, self.export.pad_id, with_words=with_words)
        arrays["places"] = np.flatnonzero(arrays["mask"])
        outputs = self._graph(*(arrays[name] for name in self._graph.input_names))
        if self._graph.output_names != ["logits"]:
            return nested(zip(self._graph.output_names, outputs, strict=True))
        # Before format 4, a graph had one output, whose last column could be a distance.
        if self._manifest.head.state.get("distance_quantiles"):
            return {MAIN_HEAD: {"logits": outputs[0][:, :-1], "distance": outputs[0][:, -1]}}
        return {MAIN_HEAD: {"logits": outputs[0]}}

    def copy_model(self, target: Path) -> None:
        """Copy the export's files, since a loaded graph cannot be written out again."""
        if Manifest.read(self._folder) != self._manifest:
            raise CosyError(f"{self._folder} now holds another model. Export this one again.")
        for name in owned_files(self._folder) - {MANIFEST}:
            (target / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(self._folder / name, target / name)
