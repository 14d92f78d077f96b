"""How far a row lies from the training rows."""

import torch
from torch import Tensor, nn


class Distance(nn.Module):
    """To the nearest label's mean, in units of the spread within labels (Lee et al. 2018).

    It keeps those means and that spread, and nothing of any one row.
    """

    def __init__(self, *, width: int, labels: int) -> None:
        super().__init__()
        self.whitening = nn.Buffer(torch.zeros(width, width))
        self.means = nn.Buffer(torch.zeros(labels, width))

    def forward(self, pooled: Tensor) -> Tensor:
        """`[batch, width]` to `[batch]`."""
        white = pooled @ self.whitening
        nearest = (self.means.square().sum(dim=1) - 2 * white @ self.means.T).argmin(dim=1)
        return (white - self.means[nearest]).square().sum(dim=1).sqrt()

    @torch.no_grad()
    def fit(self, pooled: Tensor, labels: Tensor) -> None:
        counts = labels.bincount(minlength=len(self.means))
        sums = torch.zeros_like(self.means).index_add_(0, labels, pooled)
        means = sums / counts.clamp(min=1)[:, None]
        means[counts == 0] = means[labels[0]].clone()  # a label with no rows is near nothing new
        # On the host and in double, which not every device has.
        residuals = (pooled - means[labels]).cpu().double()
        values, vectors = torch.linalg.eigh(residuals.T @ residuals / len(residuals))
        self.whitening.copy_(vectors * (values + values.mean() + 1e-6).rsqrt())
        self.means.copy_(means @ self.whitening)
