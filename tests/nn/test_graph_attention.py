import pytest
import torch

from cosy.nn.inputs import Graph
from cosy.syntax.fusion import Fusion
from cosy.syntax.graph_attention import GraphAttention
from cosy.syntax.inventory import EDGE_LABEL_COUNT, SELF, TAG_COUNT

ROWS, TOKENS, WIDTH, SYNTAX_WIDTH = 2, 6, 8, 5


def literal(layer, hidden, edges):
    """Eq. 1 to 3 as printed, one edge at a time."""
    w_attn = torch.cat([layer.content_weights, layer.relation_weights])
    outputs = []
    for row, h in enumerate(hidden):
        for j in range(TOKENS):
            incoming = {j: SELF} | {i: label for r, i, to, label in edges if (r, to) == (row, j)}
            scores = []
            for i, label in incoming.items():
                pair = (h[i] @ layer.query.weight.T) * (h[j] @ layer.key.weight.T)
                scores.append(torch.cat([pair, layer.relation_table[label]]) @ w_attn)
            weights = torch.stack(scores).softmax(dim=0)
            outputs.append(h[j] + sum(w * h[i] for w, i in zip(weights, incoming, strict=True)))
    return layer.norm(torch.stack(outputs).reshape_as(hidden))


@pytest.mark.parametrize("seed", range(3))
def test_values_and_gradients_equal_the_literal_equations(seed):
    torch.manual_seed(seed)
    layer = GraphAttention(width=WIDTH, syntax_width=SYNTAX_WIDTH, dropout=0).double()
    for weight in layer.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    hidden = torch.randn(ROWS, TOKENS, WIDTH, dtype=torch.float64, requires_grad=True)
    places = ((torch.rand(ROWS, TOKENS, TOKENS) < 0.4) & ~torch.eye(TOKENS).bool()).nonzero()
    edges = torch.cat([places, torch.randint(1, EDGE_LABEL_COUNT, (len(places), 1))], dim=1)

    ours = layer(hidden, layer.content_scores(hidden), Graph(*edges.T))
    expected = literal(layer, hidden, edges.tolist())
    torch.testing.assert_close(ours, expected)

    inputs, direction = [hidden, *layer.parameters()], torch.randn_like(ours)
    gradients = torch.autograd.grad(ours, inputs, direction)
    torch.testing.assert_close(gradients, torch.autograd.grad(expected, inputs, direction))
    assert all(gradient.abs().max() > 1e-3 for gradient in gradients)


def test_the_halves_of_the_fusion_add_up_to_eq_4():
    torch.manual_seed(0)
    fusion = Fusion(width=WIDTH, syntax_width=SYNTAX_WIDTH).double()
    hidden = torch.randn(ROWS, TOKENS, WIDTH, dtype=torch.float64)
    tags = torch.randint(TAG_COUNT, (ROWS, TOKENS))
    w_f = torch.cat([fusion.of_tokens.weight, fusion.tag_projection.weight], dim=1).T
    torch.testing.assert_close(
        fusion.of_tokens(hidden) + fusion.of_tags(tags),
        torch.cat([hidden, fusion.tag_table(tags)], dim=-1) @ w_f,
    )
