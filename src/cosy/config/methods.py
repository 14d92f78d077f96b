"""The named methods. Each is a set of settings, never a second code path."""

_NO_BRANCHES: dict[str, object] = {"red_branch": False, "blue_branch": False}
_USUAL_FINE_TUNING: dict[str, object] = {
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
