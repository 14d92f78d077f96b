"""Use cosy as a scikit-learn estimator."""

from importlib.util import find_spec

from cosy.errors import CosyError

if not find_spec("sklearn"):
    raise CosyError("cosy.sklearn needs another library: pip install scikit-learn")

from cosy.sklearn.classifier import CosyClassifier

__all__ = ["CosyClassifier"]
