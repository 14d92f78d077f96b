"""Define the scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from cosy.arguments import checked
from cosy.arrays import Floats
from cosy.config.groups import MachineSettings
from cosy.config.keywords import SettingKeywords
from cosy.config.settings import require_known, validated
from cosy.errors import CosyError
from cosy.nn.shared_states import sharing_states
from cosy.sklearn.labels import LabelCodec, Targets
from cosy.sklearn.texts import read_texts
from cosy.training.commands import train

_PARAMETERS = [*SettingKeywords.__annotations__, "unlabelled", "lang", "quiet"]


class _NotFitted(CosyError, NotFittedError):  # type: ignore[misc]
    """Both cosy's callers and scikit-learn's can catch this."""


class CosyClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies texts in any language, with one label or several, as a scikit-learn estimator.

    Its parameters are the settings of `cosy.train`, and `unlabelled`, `lang` and `quiet`. After
    `fit`, `classes_` holds the labels and `model_` the `cosy.Model`. The estimators of one process
    share the output of the pretrained layers, within `frozen_cache_mb`.
    """

    @checked
    def __init__(self, **settings: Any) -> None:
        require_known(settings, _PARAMETERS)
        self._settings = settings

    def __getattr__(self, name: str) -> Any:
        """Expose each parameter as an attribute, as scikit-learn's own estimators do."""
        if name not in _PARAMETERS:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return self._settings.get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _PARAMETERS:
            name, value = "_settings", self._settings | {name: value}
        super().__setattr__(name, value)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings that were given. cosy decides the others in `fit`."""
        return dict(self._settings)

    def set_params(self, **settings: Any) -> Self:
        """Change any of the settings. None leaves one to cosy."""
        require_known(settings, _PARAMETERS)
        self._settings = self._settings | settings
        return self

    @checked
    def fit(self, X: Any, y: Any) -> Self:
        """Train a new model on the texts `X`.

        `y` has one label for each text, or a list of labels for each, or is a dense or sparse
        indicator matrix. Labels may be strings, integers or booleans.
        """
        texts, targets = _read(X, y)
        codec = LabelCodec.of(targets)
        if codec.form == "single" and len(codec.classes) < 2:
            raise CosyError(f"y has only the label {targets.rows[0][0]!r}. Give at least two.")
        names = [[codec.names[label] for label in row] for row in targets.rows]
        column = "label" if codec.form == "single" else "labels"
        rows = [{"text": text, column: row} for text, row in zip(texts, names, strict=True)]
        settings = self._training_settings(codec)
        budget = {key: settings[key] for key in settings.keys() & {"frozen_cache_mb"}}
        with sharing_states(validated(MachineSettings, budget).frozen_cache_mb << 20):
            self.model_ = train(train=rows, **settings)
        self._codec, self.classes_ = codec, codec.classes
        self.class_prior_ = codec.indicators(names).mean(axis=0)
        return self

    def _training_settings(self, codec: LabelCodec) -> dict[str, Any]:
        given = {name: value for name, value in self._settings.items() if value is not None}
        settings = {"task": codec.task, "quiet": True, **given}
        for name, value in given.items():
            if isinstance(value, np.generic):  # as a search over an array gives
                settings[name] = value.item()
        if settings["task"] != codec.task:
            raise CosyError(f"task is {given['task']!r}, but y is for {codec.task}. Leave it out.")
        if isinstance(weights := settings.get("class_weights"), Mapping):
            settings["class_weights"] = {codec.names.get(k, k): v for k, v in weights.items()}
        return settings

    @checked
    def predict(self, X: Any) -> Any:
        """Return the labels, with the type and in the form that `y` had.

        An empty text gets the most common training label, or with several labels none.
        """
        return self._fitted_codec().decode(self._indicators(read_texts(X)))

    @checked
    def predict_proba(self, X: Any) -> Floats:
        """Return `[texts, classes]` probabilities, with the columns in the order of `classes_`.

        An empty text gets `class_prior_`, which is each label's share of the training rows.
        """
        names, texts = self._fitted_codec().names.values(), read_texts(X)
        filled = [index for index, text in enumerate(texts) if text.strip()]
        scores = self.model_.predict_proba([texts[index] for index in filled])
        by_name = dict(zip(self.model_.labels, scores.T, strict=True))
        probabilities: Floats = np.tile(self.class_prior_, (len(texts), 1))
        for column, name in enumerate(names):
            # The model lacks a label whose column of the indicator matrix was all zeros.
            probabilities[filled, column] = by_name.get(name, 0.0)
        return probabilities

    @checked
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of texts, from 0 to 1, whose labels are all right."""
        texts, targets = _read(X, y)
        classes = self._fitted_codec().classes
        predicted = (set(classes[row].tolist()) for row in self._indicators(texts))
        are_right = [row == set(gold) for row, gold in zip(predicted, targets.rows, strict=True)]
        if sample_weight is not None and np.shape(sample_weight) != (len(texts),):
            raise CosyError("sample_weight does not match X. Give one weight for each text.")
        return float(np.average(are_right, weights=sample_weight))

    def _indicators(self, texts: list[str]) -> Any:
        """Return a `[texts, classes]` matrix of the predicted labels."""
        if self._codec.form == "single":
            best = self.predict_proba(texts).argmax(axis=1)
            return best[:, None] == np.arange(len(self.classes_))
        # Each label has its own threshold, which the model applies.
        return self._codec.indicators([row["labels"] for row in self.model_.predict(texts)])

    def _fitted_codec(self) -> LabelCodec:
        if not hasattr(self, "model_"):
            raise _NotFitted("This CosyClassifier is not fitted. Call fit(X, y) first.")
        return self._codec

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags


def _read(X: Any, y: Any) -> tuple[list[str], Targets]:
    texts, targets = read_texts(X), Targets.read(y)
    if len(texts) != len(targets.rows) or not texts:
        counts = f"X has {len(texts):,} texts and y has {len(targets.rows):,} rows"
        raise CosyError(f"{counts}. Give some texts, and one row of y for each.")
    return texts, targets
