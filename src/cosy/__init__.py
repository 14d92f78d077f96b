"""Train on English labels, predict in any language.

Only the names in `__all__`, and those in `cosy.sklearn`, are stable. They load on first use, so
that `import cosy` and `cosy --help` do not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from cosy.errors import CosyError as CosyError
from cosy.threads import limit_spinning as _limit_spinning
from cosy.version import __version__ as __version__

_limit_spinning()  # now, as torch and NumPy read these options when they are imported

if TYPE_CHECKING:
    from cosy import sklearn as sklearn
    from cosy.research.probe import probe as probe
    from cosy.runtime.export import export as export
    from cosy.runtime.model import Model as Model
    from cosy.runtime.model import load as load
    from cosy.runtime.server.running import serve as serve
    from cosy.syntax.parse import Parse as Parse
    from cosy.syntax.parse import Word as Word
    from cosy.syntax.parser.service import parse as parse
    from cosy.tools.audit.command import audit as audit
    from cosy.tools.discover.topics import discover as discover
    from cosy.tools.explain.page import explain as explain
    from cosy.tools.suggest import suggest as suggest
    from cosy.training.commands import adapt as adapt
    from cosy.training.commands import distil as distil
    from cosy.training.commands import distill as distill
    from cosy.training.commands import train as train
else:
    _EXPORTS = {
        "cosy.research.probe": ["probe"],
        "cosy.runtime.export": ["export"],
        "cosy.runtime.model": ["Model", "load"],
        "cosy.runtime.server.running": ["serve"],
        "cosy.syntax.parse": ["Parse", "Word"],
        "cosy.syntax.parser.service": ["parse"],
        "cosy.tools.audit.command": ["audit"],
        "cosy.tools.discover.topics": ["discover"],
        "cosy.tools.explain.page": ["explain"],
        "cosy.tools.suggest": ["suggest"],
        "cosy.training.commands": ["adapt", "distil", "distill", "train"],
    }
    _MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
    __all__ = ["CosyError", *sorted(_MODULE_OF)]

    def __getattr__(name: str) -> object:
        if name == "sklearn":  # it is not in `__all__`, since scikit-learn is optional
            return import_module("cosy.sklearn")
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'cosy' has no attribute {name!r}")
        value = getattr(import_module(_MODULE_OF[name]), name)
        if isinstance(value, type):
            return value
        return import_module("cosy.arguments").published(value)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
