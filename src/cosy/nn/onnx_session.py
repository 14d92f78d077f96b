"""Runs an exported graph with ONNX Runtime. Nothing here needs torch."""

import os
from pathlib import Path
from typing import Any

from cosy.arrays import Floats
from cosy.errors import CosyError, first_line
from cosy.text.tokens import Tokenizer, read_tokenizer

_ONLY_ERRORS = 3
_SLOWER_FUSIONS = ["SkipLayerNormFusion"]  # than the two steps that it replaces


def onnx_runtime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # else it reports to its maker
    try:
        import onnxruntime
    except ImportError:
        raise CosyError("An exported model needs ONNX Runtime: pip install onnxruntime") from None
    return onnxruntime


class OnnxSession:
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
        self.input_names = [tensor.name for tensor in self._session.get_inputs()]
        self.output_names = [output.name for output in self._session.get_outputs()]

    def __call__(self, *inputs: Any) -> list[Floats]:
        return list(self._session.run(None, dict(zip(self.input_names, inputs, strict=True))))


def load_tokenizer(path: Path, prefix: str = "") -> Tokenizer:
    try:
        return read_tokenizer(path.read_bytes(), path, prefix)
    except OSError as error:
        raise CosyError(f"Cannot read {path}: {error.strerror}. Copy the model again.") from None
