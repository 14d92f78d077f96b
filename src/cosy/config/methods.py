"""The named methods. Each is a set of settings, never a second code path."""

from collections.abc import Mapping

# New weights drawn at random and trained at the encoder's rate, on the rows as they are.
PAPERS_TRAINING: dict[str, object] = {
    "head_start": "random",
    "fusion_start": "random",
    "head_rate_factor": 1,
    "token_masking": 0,
    "label_names": False,
}

_NO_BRANCHES: dict[str, object] = {"red_branch": False, "blue_branch": False}
_USUAL_FINE_TUNING: dict[str, object] = {
    **PAPERS_TRAINING,
    "pooling": "first",
    "frozen_embeddings": False,
    "frozen_layers": 0,
    "label_smoothing": 0.0,
}
METHODS: dict[str, dict[str, object]] = {
    "naive": {"syntax": False, **_NO_BRANCHES, **_USUAL_FINE_TUNING},
    "plain": {"syntax": False, **_NO_BRANCHES},
    "san": _NO_BRANCHES,
    "gate": {"gate": True, **_NO_BRANCHES},
    "red": {"blue_branch": False},
    "blue": {"red_branch": False},
    "cosy": {},
    "cosy-plus": {"matching": True},
    "norm": {"norm_penalty": True, **_NO_BRANCHES},
}

# What tells the methods apart, and so goes with one when a run takes it from a saved model.
OF_A_METHOD = {"method", *(name for settings in METHODS.values() for name in settings)}

# `auto` is the paper's method on the paper's tasks. On the others, syntax showed no gain.
_METHOD_BY_TASK = {"nli": "cosy", "qa": "cosy-plus"}
_NEED_SYNTAX = (
    "parser", "syntax", "syntax_width", "gate", "red_branch", "blue_branch", "norm_penalty",
    "counterfactual_weight", "counterfactual_scale", "rewire", "draws", "redraw_to", "redraw_share",
    "extra_loss",
)  # fmt: skip


def automatic_method(chosen: Mapping[str, object]) -> str:
    """Return the method for the task, which is `cosy` if another setting is about syntax."""
    wants_syntax = any(chosen.get(name) is not None for name in _NEED_SYNTAX)
    return _METHOD_BY_TASK.get(str(chosen.get("task")), "cosy" if wants_syntax else "plain")
