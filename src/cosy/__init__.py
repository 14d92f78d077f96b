"""Train on English labels, predict in any language.

Only the names in `__all__` are stable. They load on first use, so that `import cosy` and
`cosy --help` do not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from cosy.errors import CosyError
from cosy.version import __version__ as __version__

if TYPE_CHECKING:
    from cosy.analysis.explain.page import explain
    from cosy.analysis.probe import probe
    from cosy.model.export import export
    from cosy.model.model import Model
    from cosy.model.storage import load
    from cosy.parsers.service import parse
    from cosy.syntax.parse import Parse, Word
    from cosy.training.adapt import adapt
    from cosy.training.run import train

__all__ = [
    "CosyError",
    "Model",
    "Parse",
    "Word",
    "adapt",
    "explain",
    "export",
    "load",
    "parse",
    "probe",
    "train",
]

_HOMES = {
    "Model": "cosy.model.model",
    "Parse": "cosy.syntax.parse",
    "Word": "cosy.syntax.parse",
    "adapt": "cosy.training.adapt",
    "explain": "cosy.analysis.explain.page",
    "export": "cosy.model.export",
    "load": "cosy.model.storage",
    "parse": "cosy.parsers.service",
    "probe": "cosy.analysis.probe",
    "train": "cosy.training.run",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'cosy' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
