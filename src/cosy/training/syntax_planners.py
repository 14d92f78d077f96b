"""Plan the training of the syntax layers. Without syntax, the planners import and do nothing."""

from collections.abc import Sequence

import torch
from torch import Tensor

from cosy.batching import map_within_budget
from cosy.runtime.torch_backend import TorchBackend
from cosy.sampling import fixed_sample
from cosy.text.features import Features
from cosy.training.run import Run

_ROWS_FOR_A_MEAN = 64


def plan_counterfactual_loss(run: Run) -> None:
    if run.model.syntax:
        from cosy.syntax.counterfactual import CounterfactualLoss

        run.objective.regulariser = CounterfactualLoss(run.settings.loss.counterfactual_weight)


def plan_identity_fusion(run: Run) -> None:
    has_new_layers = run.model.syntax and not (run.saved and run.saved.manifest.syntax)
    if has_new_layers and run.settings.training.fusion_start == "identity":
        start_fusion_at_identity(run.backend, run.features)


@torch.no_grad()
def start_fusion_at_identity(backend: TorchBackend, rows: Sequence[Features]) -> None:
    """Initialise F to Ĥ minus its mean, since a random W_F would scramble the pretrained space.

    The counterfactual loss shrinks F. In XLM-R nearly all of F would be its mean, and removing
    that step by step would keep shifting the head's inputs.
    """
    network = backend.network.eval()
    layers = network.syntax
    assert layers
    torch.nn.init.eye_(layers.fusion.of_tokens.weight)

    def means(batch: Sequence[Features]) -> list[Tensor]:
        inputs = backend.inputs(batch)
        assert inputs.graph is not None and inputs.tags is not None
        with backend.hardware.autocast():
            hidden = network.hidden_states(inputs)
        states = layers.parts(hidden.float(), inputs.graph, inputs.tags).of_tokens
        return [states[index, : len(row)].mean(dim=0) for index, row in enumerate(batch)]

    sample = fixed_sample(rows, _ROWS_FOR_A_MEAN)
    row_means = map_within_budget(means, sample, backend.tokens_per_pass, "Fitting")
    layers.graph_attention.norm.bias.sub_(torch.stack(row_means).mean(dim=0))
