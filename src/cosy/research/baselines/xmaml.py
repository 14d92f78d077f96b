"""Learn weights that one step adapts to a language: X-MAML (Nooralahzadeh et al. 2020)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.attention import SDPBackend, sdpa_kernel

from cosy.errors import CosyError
from cosy.research.settings import XmamlSettings
from cosy.text.features import Features
from cosy.training.run import Run
from cosy.training.stage import Stage


def meta_stage(run: Run) -> Stage[Any]:
    """Return a stage whose items are languages, so that an epoch is one episode from each."""
    settings, stage = run.settings.group(XmamlSettings), run.supervised
    by_language = defaultdict(list)
    for row in run.features:
        by_language[run.examples[row.example].lang].append(row)
    if lone := [lang for lang, rows in by_language.items() if len(rows) < 2]:
        raise CosyError(f"X-MAML needs two rows of each language, and {lone[0]!r} has one.")
    objective = MetaObjective(
        objective=stage.objective,
        episode_size=stage.schedule.batch_size,
        inner_rate=settings.inner_rate,
        first_order=settings.first_order,
    )
    epochs = run.choices.training.epochs or run.choices.training.max_steps or stage.schedule.epochs
    return replace(
        stage,
        objective=objective,
        items=list(by_language.values()),
        lengths=[run.backend.tokens_per_pass] * len(by_language),  # one language to a pass
        schedule=replace(stage.schedule, batch_size=len(by_language), epochs=epochs),
        labels=None,
    )


class MetaObjective(nn.Module):
    def __init__(
        self, *, objective: nn.Module, episode_size: int, inner_rate: float, first_order: bool
    ) -> None:
        super().__init__()
        self.objective = objective
        self.episode_size, self.inner_rate, self.first_order = episode_size, inner_rate, first_order

    def forward(self, languages: Sequence[Sequence[Features]]) -> Tensor:
        """Return the mean loss of one new episode from each language's rows."""
        losses = []
        for rows in languages:
            drawn = [rows[i] for i in torch.randperm(len(rows))[: self.episode_size].numpy()]
            losses.append(self.episode_loss(drawn[: len(drawn) // 2], drawn[len(drawn) // 2 :]))
        return torch.stack(losses).mean()

    def episode_loss(self, support: Sequence[Features], query: Sequence[Features]) -> Tensor:
        """Return L_query(θ − α ∇L_support(θ)), which is differentiable through the inner step."""
        weights = {name: w for name, w in self.objective.named_parameters() if w.requires_grad}
        with sdpa_kernel(SDPBackend.MATH):  # the fused kernels have no second derivative
            inner_loss = self.objective(support)
        gradients = torch.autograd.grad(
            inner_loss, list(weights.values()), create_graph=not self.first_order
        )
        stepped = {
            name: weight - self.inner_rate * gradient
            for (name, weight), gradient in zip(weights.items(), gradients, strict=True)
        }
        loss: Tensor = functional_call(self.objective, stepped, (query,))
        return loss
