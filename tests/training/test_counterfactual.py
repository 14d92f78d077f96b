import pytest
import torch

from cosy.nn.inputs import Graph
from cosy.research.ablations import rewire
from cosy.syntax.counterfactual import (
    redraw_relations,
    redraw_tags,
    similarity,
)
from cosy.syntax.graph_attention import GraphAttention
from cosy.syntax.inventory import SELF


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def chain(tokens):
    sources = torch.arange(tokens - 1)
    return Graph(torch.zeros_like(sources), sources, sources + 1, torch.ones_like(sources))


def test_the_red_branch_keeps_the_edges_and_self():
    layer = GraphAttention(width=4, syntax_width=3, dropout=0)
    with torch.no_grad():
        layer.relation_weights.fill_(1)
        layer.relation_table.zero_()
        layer.relation_table[SELF] = torch.tensor(3.0).log() / 3
    graph, content = chain(500), torch.zeros(1, 500, 500)
    redrawn = redraw_relations(graph)
    attention = layer.attention(content, redrawn)[0]

    assert not torch.equal(redrawn.labels, graph.labels)
    # SELF weighs three times any other label, so a loop that lost it or an edge that
    # gained it would show.
    expected = torch.diag(torch.full((500,), 0.75)) + torch.diag(torch.full((499,), 0.25), -1)
    expected[0, 0] = 1
    torch.testing.assert_close(attention, expected)


@pytest.mark.parametrize(
    ("draw", "allowed"),
    [
        (lambda: redraw_relations(chain(100_000)).labels, range(1, 75)),
        (lambda: redraw_tags(torch.zeros(100_000, dtype=torch.long)), range(18)),
    ],
)
def test_draws_are_uniform_and_new_each_time(draw, allowed):
    values, counts = draw().unique(return_counts=True)
    assert values.tolist() == list(allowed)
    assert counts.max() / counts.min() < 1.25
    assert not torch.equal(draw(), draw())


def test_similarity_is_the_mean_over_real_tokens_and_width():
    factual, counterfactual = torch.randn(2, 2, 3, 4)
    mask = torch.tensor([[True, True, True], [True, False, False]])
    products = factual * counterfactual
    expected = (products[0].mean() + products[1, 0].mean()) / 2
    torch.testing.assert_close(similarity(factual, counterfactual, mask), expected)


def test_padding_is_one_label_that_no_draw_gives():
    assert redraw_relations(chain(50), to_padding=True).labels.unique().tolist() == [75]
    assert redraw_tags(torch.arange(17), to_padding=True).unique().tolist() == [17]


def test_a_share_of_the_syntax_is_redrawn():
    labels = redraw_relations(chain(20_000), share=0.3, to_padding=True).labels
    tags = redraw_tags(torch.ones(20_000, dtype=torch.long), share=0.3, to_padding=True)
    for values in (labels, tags):
        assert (values == 1).float().mean().item() == pytest.approx(0.7, abs=0.01)


def test_rewiring_keeps_the_shape_of_the_tree_and_stays_off_padding():
    rewired = rewire(chain(30), (torch.arange(50) < 30)[None])
    assert torch.equal(rewired.sources[1:], rewired.targets[:-1])
    assert {*rewired.sources.tolist(), *rewired.targets.tolist()} == set(range(30))
    assert (rewired.targets - rewired.sources == 1).sum() < 5
