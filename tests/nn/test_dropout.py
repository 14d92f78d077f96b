import pytest
import torch
from torch import nn

from cosy.nn.dropout import Dropout, dropout, use_fast_dropout


@pytest.mark.parametrize("share", [0.0, 0.1, 0.5, 1.0])
def test_it_drops_and_scales_as_torch_does(share):
    torch.manual_seed(0)
    values = torch.ones(3, 333, 201, requires_grad=True)
    ours, expected = dropout(values, share), nn.functional.dropout(values, share)
    torch.testing.assert_close(ours.unique(), expected.unique(), atol=1e-4, rtol=0)
    assert (ours == 0).float().mean().item() == pytest.approx(share, abs=0.004)
    ours.sum().backward()
    assert torch.equal(values.grad, ours)


def test_draws_are_independent_and_follow_the_seed_of_torch():
    def draws(seed):
        torch.manual_seed(seed)
        return torch.cat([dropout(torch.ones(50_000, 4), 0.5) for _ in range(2)], dim=1)

    assert torch.equal(draws(0), draws(0))
    columns = torch.cat([draws(0), draws(1)], dim=1).T
    torch.testing.assert_close(columns.corrcoef(), torch.eye(16), atol=0.02, rtol=0)


def test_a_replaced_layer_keeps_its_share_and_mode():
    network = nn.Sequential(nn.Dropout(0.2).eval(), nn.Sequential(nn.Dropout(0.3)))
    use_fast_dropout(network)
    found = [(type(layer), layer.p, layer.training) for layer in (network[0], network[1][0])]
    assert found == [(Dropout, 0.2, False), (Dropout, 0.3, True)]
    assert torch.equal(network[0](torch.ones(99)), torch.ones(99))
