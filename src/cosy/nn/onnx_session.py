"""Run an exported graph with ONNX Runtime, without torch."""

import os
from pathlib import Path
from typing import Any

from cosy.arrays import Floats
from cosy.errors import CosyError, as_cosy_error
from cosy.text.tokens import Tokenizer, read_tokenizer
from cosy.threads import thread_count

_ONLY_ERRORS = 3
_SLOWER_FUSIONS = ["SkipLayerNormFusion"]  # slower than the two operators that it replaces


def onnx_runtime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it is on by default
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
        # Left to itself, it starts a thread on each of the host's cores and pins it there.
        options.intra_op_num_threads = thread_count()
        # Four graphs take turns, and an idle one's threads must leave the cores to the others.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        fix = "Copy the whole folder again, or upgrade onnxruntime."
        # ONNX Runtime's errors have no common base class.
        with as_cosy_error(Exception, problem=f"{path} cannot be run", fix=fix):
            self._session = runtime.InferenceSession(
                path, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER_FUSIONS
            )
        self.input_names = [tensor.name for tensor in self._session.get_inputs()]
        self.output_names = [output.name for output in self._session.get_outputs()]

    def __call__(self, *inputs: Any) -> list[Floats]:
        return list(self._session.run(None, dict(zip(self.input_names, inputs, strict=True))))


def load_tokenizer(path: Path, prefix: str = "") -> Tokenizer:
    try:
        return read_tokenizer(path.read_bytes(), path, prefix)
    except OSError as error:
        raise CosyError(f"Cannot read {path}: {error.strerror}. Copy the model again.") from None
