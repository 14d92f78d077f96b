"""Register the settings and methods of the paper's ablations and baselines."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from cosy.config.groups import NO_SYNTAX, Group, Share
from cosy.config.methods import METHODS, PAPERS_TRAINING
from cosy.config.settings import register_settings

__all__ = ["METHODS", "AblationSettings", "LakmSettings", "XmamlSettings"]

_NO_BRANCHES: dict[str, object] = {"red_branch": False, "blue_branch": False}
_FULL_FINE_TUNING = {"pooling": "first", "frozen_embeddings": False, "frozen_layers": 0}
_BRANCH_SETTINGS = ("red_branch", "blue_branch", "rewire", "draws", "redraw_to", "redraw_share")

METHODS["plain"] |= _NO_BRANCHES
METHODS |= {
    "naive": {**METHODS["plain"], **PAPERS_TRAINING, **_FULL_FINE_TUNING, "label_smoothing": 0.0},
    "san": _NO_BRANCHES,
    "gate": {"gate": True, **_NO_BRANCHES},
    "red": {"blue_branch": False},
    "blue": {"red_branch": False},
    "norm": {"norm_penalty": True, **_NO_BRANCHES},
}


@register_settings
class AblationSettings(Group):
    # `extra_loss` is never inherited, since opening a model must not run the code that it names.
    kept_by_adapt = (*_BRANCH_SETTINGS, "norm_penalty", "counterfactual_scale")
    imply_syntax = (*kept_by_adapt, "extra_loss")

    red_branch: bool = True
    blue_branch: bool = True
    norm_penalty: bool = False
    counterfactual_scale: Literal["mean", "sum"] = "mean"
    rewire: bool = False
    draws: PositiveInt = 1
    redraw_to: Literal["random", "padding"] = "random"
    redraw_share: Annotated[float, Field(gt=0, le=1)] = 1.0
    extra_loss: str | None = None

    def unused(self, run: Mapping[str, Any]) -> dict[str, str]:
        if run["syntax"] and (self.red_branch or self.blue_branch):
            return {} if self.red_branch else {"rewire": "there is no red branch"}
        weights = () if self.norm_penalty else ("counterfactual_weight", "counterfactual_scale")
        reason = "there is no counterfactual branch" if run["syntax"] else NO_SYNTAX
        return dict.fromkeys([*_BRANCH_SETTINGS, *weights], reason)


@register_settings
class XmamlSettings(Group):
    meta: bool = False
    inner_rate: PositiveFloat = 1e-4
    first_order: bool = False

    def unused(self, run: Mapping[str, Any]) -> dict[str, str]:
        names = [] if self.meta else ["inner_rate", "first_order"]
        return dict.fromkeys(names, "there is no --meta")

    def adapt_defaults(self) -> dict[str, object]:
        return {"epochs": 5, "decay": "constant"} if self.meta else {}


@register_settings
class LakmSettings(Group):
    phrase_weight: NonNegativeFloat = 0.02
    phrase_share: Share = 0.15

    def unused(self, run: Mapping[str, Any]) -> dict[str, str]:
        names = () if run.get("phrases") else type(self).model_fields
        return dict.fromkeys(names, "there is no --phrases")
