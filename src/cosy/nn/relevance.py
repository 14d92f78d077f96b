"""Score whether a sentence is the point of a message, or boilerplate around it."""

import torch
from torch import Tensor, nn


class Relevance(nn.Module):
    """This linear discriminant is 1 at the mean training sentence, and -1 at mean boilerplate."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.zeros(1))

    def forward(self, pooled: Tensor) -> Tensor:
        """Map `[batch, width]` embeddings to `[batch]` scores."""
        return (pooled * self.weight).sum(dim=1) + self.bias

    def fit(self, relevant: Tensor, boilerplate: Tensor) -> None:
        classes = relevant.double(), boilerplate.double()
        means = [rows.mean(dim=0) for rows in classes]
        covariance = classes[0].T.cov(correction=0) + classes[1].T.cov(correction=0)
        shrinkage = (covariance.diagonal().mean() + 1e-9) * torch.eye(len(covariance))
        weight = torch.linalg.solve(covariance + shrinkage, means[0] - means[1])
        weight *= 2 / (weight @ (means[0] - means[1])).clamp(min=1e-9)
        self.weight.copy_(weight)
        self.bias.fill_(-float(weight @ (means[0] + means[1])) / 2)
