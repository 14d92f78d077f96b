"""X-MAML (Nooralahzadeh et al. 2020): learn weights that one small step adapts to a language."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.attention import SDPBackend, sdpa_kernel

from cosy.text.features import Features


class MetaObjective(nn.Module):
    def __init__(
        self, *, objective: nn.Module, episode_size: int, inner_rate: float, first_order: bool
    ) -> None:
        super().__init__()
        self.objective = objective
        self.episode_size, self.inner_rate, self.first_order = episode_size, inner_rate, first_order

    def forward(self, languages: Sequence[Sequence[Features]]) -> Tensor:
        """The mean loss of one new episode from each language's rows."""
        losses = []
        for rows in languages:
            drawn = [rows[at] for at in torch.randperm(len(rows))[: self.episode_size].numpy()]
            losses.append(self.episode_loss(drawn[: len(drawn) // 2], drawn[len(drawn) // 2 :]))
        return torch.stack(losses).mean()

    def episode_loss(self, support: Sequence[Features], query: Sequence[Features]) -> Tensor:
        """L_query(θ − α ∇L_support(θ)), differentiable through the inner step."""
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
