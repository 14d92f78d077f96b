"""Train on English labels, predict in any language.

Only the names in `__all__` are stable. They load on first use, so that `import cosy` and
`cosy --help` do not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from cosy.errors import CosyError
from cosy.version import __version__ as __version__

if TYPE_CHECKING:
    from cosy.research.probe import probe
    from cosy.runtime.export import export
    from cosy.runtime.model import Model, load
    from cosy.runtime.server.running import serve
    from cosy.syntax.parse import Parse, Word
    from cosy.syntax.parser.service import parse
    from cosy.tools.explain.page import explain
    from cosy.tools.suggest import suggest
    from cosy.training.commands import adapt, distil, distill, train

__all__ = [
    "CosyError",
    "Model",
    "Parse",
    "Word",
    "adapt",
    "distil",
    "distill",
    "explain",
    "export",
    "load",
    "parse",
    "probe",
    "serve",
    "suggest",
    "train",
]

_HOMES = {
    "Model": "cosy.runtime.model",
    "Parse": "cosy.syntax.parse",
    "Word": "cosy.syntax.parse",
    "adapt": "cosy.training.commands",
    "distil": "cosy.training.commands",
    "distill": "cosy.training.commands",
    "explain": "cosy.tools.explain.page",
    "export": "cosy.runtime.export",
    "load": "cosy.runtime.model",
    "parse": "cosy.syntax.parser.service",
    "probe": "cosy.research.probe",
    "serve": "cosy.runtime.server.running",
    "suggest": "cosy.tools.suggest",
    "train": "cosy.training.commands",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'cosy' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
