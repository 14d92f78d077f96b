"""List the settings as typed keywords, for completion in editors. A test checks the list."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

Location = str | os.PathLike[str]


class SettingKeywords(TypedDict, total=False):
    task: str | None
    target: Mapping[str, str] | Sequence[str] | None
    method: str | None
    encoder: Location | None
    languages: Sequence[str] | str | None
    init: Location | None
    parser: Location | None
    epochs: int | None
    learning_rate: float | None
    batch_size: int | None
    seed: int | None
    limit: int | None
    eval_limit: int | None
    device: str | None
    precision: Literal["auto", "fp32", "bf16", "fp16"] | None
    threads: int | None
    clean: bool | Literal["characters"]
    max_length: int | None
    text_prefix: str | None
    second_encoder: Location | None
    pooling: Literal["mean", "first", "published"] | None
    syntax: bool
    syntax_width: int
    gate: bool
    matching: bool
    pairs_apart: bool | None
    holdout: float | None
    label_names: bool | None
    new_head: bool
    head_start: Literal["linear", "random"]
    fusion_start: Literal["identity", "random"]
    head_rate_factor: float | None
    token_masking: float | None
    max_steps: int | None
    warmup: float
    decay: Literal["linear", "constant"]
    weight_decay: float
    max_grad_norm: float
    frozen_layers: int | None
    frozen_embeddings: bool
    dropout: float
    dev_metric: str | None
    calibrate: bool
    self_training: bool | None
    label_smoothing: float | None
    class_weights: Mapping[str, float] | Literal["balanced"] | None
    red_branch: bool
    blue_branch: bool
    norm_penalty: bool
    counterfactual_weight: float
    counterfactual_scale: Literal["mean", "sum"]
    rewire: bool
    draws: int
    redraw_to: Literal["random", "padding"]
    redraw_share: float
    extra_loss: str | None
    inner_rate: float
    first_order: bool
    phrase_weight: float
    phrase_share: float
    tokens_per_pass: int | None
    frozen_cache_mb: int
    gradient_checkpointing: bool
    trackers: list[str] | str
    stride: int
    max_question_length: int
    max_answer_length: int
    scorer: Literal["mlqa-extended", "mlqa", "squad"]
    shots: int | None
    meta: bool | None
