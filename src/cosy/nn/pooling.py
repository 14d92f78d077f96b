"""Pool a text's token states into one vector, its sentence embedding."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

MODES = ("cls", "mean", "max", "mean_sqrt_len_tokens", "lasttoken")
_MASK_VALUE = -1e4  # below any state, and finite for a text with no tokens
ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    kind.__name__: kind for kind in (nn.Identity, nn.Tanh, nn.ReLU, nn.GELU, nn.SiLU, nn.Sigmoid)
}


class Dense(nn.Module):
    """This frozen layer follows a sentence encoder's pooling, and is saved with the encoder."""

    def __init__(self, weight: Tensor, bias: Tensor | None, activation: str) -> None:
        super().__init__()
        bias = torch.zeros(len(weight)) if bias is None else bias
        self.weight = nn.Buffer(weight.detach().float().clone(), persistent=False)
        self.bias = nn.Buffer(bias.detach().float().clone(), persistent=False)
        self.activation = ACTIVATIONS[activation]()

    def forward(self, pooled: Tensor) -> Tensor:
        output: Tensor = self.activation(nn.functional.linear(pooled, self.weight, self.bias))
        return output


class Pooling(nn.Module):
    """This layer pools in each of `modes`, concatenates the results, and applies `dense`.

    Every mode except `cls` leaves out the first `prompt_tokens` of a text.
    """

    def __init__(
        self,
        *,
        width: int,
        modes: Sequence[str] = ("mean",),
        dense: Sequence[Dense] = (),
        prompt_tokens: int = 0,
    ) -> None:
        super().__init__()
        self.input_width, self.modes, self.prompt_tokens = width, tuple(modes), prompt_tokens
        self.dense = nn.Sequential(*dense)
        self.width = len(dense[-1].weight) if dense else width * len(modes)

    @property
    def is_mean(self) -> bool:
        return self.modes == ("mean",) and not self.dense and not self.prompt_tokens

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """Pool `[batch, tokens, width]` states into `[batch, self.width]`, under the mask."""
        pooled = torch.cat([self._pool(mode, states, mask) for mode in self.modes], dim=1)
        output: Tensor = self.dense(pooled)
        return output

    def _pool(self, mode: str, states: Tensor, mask: Tensor) -> Tensor:
        ranks = mask.long().cumsum(dim=1)
        if mode in {"cls", "lasttoken"}:
            mask = mask & (ranks == (1 if mode == "cls" else ranks[:, -1:]))
        elif self.prompt_tokens:
            mask = mask & (ranks > self.prompt_tokens)
        if mode == "max":
            return states.masked_fill(~mask[..., None], _MASK_VALUE).amax(dim=1)
        count = mask.sum(dim=1, keepdim=True).clamp(min=1)
        total = (states * mask[..., None]).sum(dim=1)
        return total / (count.sqrt() if mode == "mean_sqrt_len_tokens" else count)


class WithSecondEncoder(Pooling):
    """This pools the first encoder's channels, and appends the second's sentence embedding."""

    def __init__(self, first: Pooling, second_width: int) -> None:
        super().__init__(width=first.input_width + second_width)
        self.first, self.width = first, first.width + second_width

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        split = self.first.input_width
        return torch.cat([self.first(states[..., :split], mask), states[:, 0, split:]], dim=1)
