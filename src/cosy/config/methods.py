"""Define the named methods. Each is a set of settings, and never a second code path."""

# `cosy.research.settings` adds the ablations.
METHODS: dict[str, dict[str, object]] = {
    "plain": {"syntax": False},
    "cosy": {},
    "cosy-plus": {"matching": True},
}

# `auto` is the paper's method on the paper's tasks. On the others, syntax showed no gain.
METHOD_BY_TASK = {"nli": "cosy", "qa": "cosy-plus"}

# The paper reads texts as they are, and trains random new weights at the encoder's learning rate.
PAPERS_TRAINING: dict[str, object] = {
    "clean": False,
    "head_start": "random",
    "fusion_start": "random",
    "head_rate_factor": 1,
    "token_masking": 0,
    "label_names": False,
}
