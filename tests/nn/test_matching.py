from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import fmean

import numpy as np
import pytest
import torch
import transformers

from cosy.nn.edits import Edit
from cosy.nn.encoder import Encoder
from cosy.nn.matching import Matching, Words, measures
from cosy.research.probing import _shuffled_tree, probe_rows
from cosy.text.cleaning.offsets import CleanText
from cosy.text.features import NO_WORD, Featurizer, TruncatedText
from cosy.text.pair_words import pair_words
from tests import toys


def measured_word_by_word(hidden, texts, words, heads):
    """For each token of one row, its four measures, with None for one that it lacks."""
    tokens = [at for at, text in enumerate(texts) if text]
    own = {word: [at for at in tokens if words[at] == word] for word in set(words)}
    centred = hidden - hidden[tokens].mean(dim=0)

    def alike(ours, theirs):
        if not own.get(ours) or not own.get(theirs):
            return 0
        vectors = (centred[own[word]].mean(dim=0) for word in (ours, theirs))
        return max(0, torch.cosine_similarity(*vectors, dim=0).item())

    found = [[None] * 4 for _ in texts]
    for at in tokens:
        others = [other for other in tokens if texts[other] != texts[at]]
        if not others:
            continue

        def match(word, others=others):
            return max(alike(word, words[other]) for other in others)

        found[at][0] = match(words[at])
        if own.get(heads[at]):
            found[at][1] = match(heads[at])
            found[at][2] = max(
                min(alike(words[at], words[other]), alike(heads[at], heads[other]))
                for other in others
            )
        if dependents := [other for other in tokens if heads[other] == words[at]]:
            found[at][3] = fmean(match(words[dependent]) for dependent in dependents)
    return found


@pytest.mark.parametrize("method", ["cosy-plus", "plain"])
@pytest.mark.parametrize("task", ["nli", "qa", "classify"])
def test_the_measures_are_those_of_the_definition(build, task, method):
    objective, rows = build(task, method=method, max_length=40)  # a window cuts arcs
    words = Words(*map(torch.from_numpy, pair_words(rows, objective.backend.tokenizer)))
    torch.manual_seed(0)
    hidden = torch.randn(*words.texts.shape, 5) + 3
    values, applies = measures(hidden, words)
    assert applies.any() == (task != "classify")
    for at in range(len(rows)):
        expected = measured_word_by_word(hidden[at], *(part[at].tolist() for part in words))
        found = values[at].where(applies[at], torch.nan)
        np.testing.assert_allclose(found, np.array(expected, float), atol=1e-5)


def test_a_match_between_two_knots_mixes_their_vectors_of_its_own_text():
    matching = Matching(width=2)
    torch.manual_seed(0)
    torch.nn.init.normal_(matching.table)
    # Their mean is zero, and each has a cosine of 0.5 with a word of the other text.
    hidden = torch.tensor([[[1, 0], [-1, 0], [0.5, 0.75**0.5], [-0.5, -(0.75**0.5)]]])
    words = Words(torch.tensor([[1, 1, 2, 2]]), torch.arange(4)[None], torch.full((1, 4), -1))
    first, second = (30 * matching.table[at : at + 2].mean(dim=0) for at in (2, 26))
    expected = torch.stack([first, first, second, second])
    torch.testing.assert_close((matching(hidden, words) - hidden)[0], expected, atol=1e-4, rtol=0)


def test_with_no_parse_a_word_is_a_run_of_letters_and_unspaced_tokens_stay_apart(tokenizer):
    featurizer = Featurizer(tokenizer)
    texts = ["Horses eat, 她住", "hay"]
    tokens = featurizer.tokenize(texts)
    parts = featurizer.segments(tokens, [TruncatedText(text, 99, "en") for text in texts])
    row = featurizer.features(0, list(parts.values()), CleanText(texts[1]), truncated=False)
    found = pair_words([row], tokenizer)
    spelled = {}
    for number, (text, offset) in enumerate(zip(texts, row.frame.offsets, strict=True), start=1):
        for at, span in enumerate(zip(tokens[text].starts, tokens[text].ends, strict=True), offset):
            assert found.texts[0, at] == number
            word = found.words[0, at]
            spelled[word] = spelled.get(word, "") + text[slice(*span)]
    assert list(filter(None, spelled.values())) == ["Horses", "eat", ",", "她", "住", "hay"]
    assert (found.texts == 0).sum() == (found.words == NO_WORD).sum() == tokenizer.special_count(2)


@pytest.mark.parametrize("kind", ["bert", "distilbert", "xlm-roberta"])
def test_packed_and_padded_rows_get_the_same_matches(build, kind):
    objective, rows = build("nli", kind, method="cosy-plus")
    packed = toys.logits(objective.backend, rows)
    objective.network.encoder.is_packed = False
    objective.network.encoder.prepare_export()
    np.testing.assert_allclose(toys.logits(objective.backend, rows), packed, atol=1e-4)
    objective.network.matching = None
    assert not np.allclose(toys.logits(objective.backend, rows), packed, atol=1e-2)


def test_an_encoder_that_pads_further_takes_an_edit(encoders, tmp_path):
    sizes = {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 8, "vocab_size": 20}
    config = transformers.LongformerConfig(num_hidden_layers=3, attention_window=8, **sizes)
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    (tmp_path / "tokenizer.json").write_bytes((encoders["bert"] / "tokenizer.json").read_bytes())
    encoder, ids = Encoder(tmp_path, name="long").eval(), torch.tensor([[2, 9, 10, 11, 3]])
    encoder.allow_edits(1)
    edited = encoder(ids, ids * 0, ids > 0, edits=[Edit(1, torch.randn(1, 5, 8).add)])
    assert not torch.allclose(edited, encoder(ids, ids * 0, ids > 0), atol=0.1)


def test_single_texts_are_not_measured_and_score_as_they_do_beside_a_pair(build, monkeypatch):
    objective, rows = build("classify", method="cosy-plus")
    beside = toys.logits(objective.backend, [*rows, build("nli")[1][0]])[:-1]
    monkeypatch.setattr("cosy.nn.matching.measures", None)
    np.testing.assert_allclose(toys.logits(objective.backend, rows), beside, atol=1e-5)
    objective(rows).backward()
    assert not objective.network.matching.table.grad.any()


@pytest.mark.parametrize("order", [1, -1])
def test_recomputing_keeps_an_edit_whichever_is_asked_for_first(encoders, order):
    def gradient(*calls):
        encoder, ids = Encoder(encoders["bert"], name="bert").train(), torch.tensor([[2, 9, 10, 3]])
        for call in calls[::order]:
            call(encoder)
        torch.manual_seed(0)
        added = torch.randn(1, 4, encoder.width, requires_grad=True)
        edit = Edit(1, lambda states: states + 2 * added)
        encoder(ids, ids * 0, ids > 0, edits=[edit])[..., 0].sum().backward()
        return added.grad

    allow = partial(Encoder.allow_edits, layer=1)
    torch.testing.assert_close(
        gradient(allow, Encoder.enable_gradient_checkpointing), gradient(allow)
    )


def test_threads_do_not_get_each_others_matches(build):
    objective, rows = build("qa", method="cosy-plus")
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda row: toys.logits(objective.backend, [row])[0], rows * 5))
    for row, logits in zip(rows * 5, together, strict=True):
        np.testing.assert_allclose(logits, toys.logits(objective.backend, [row])[0], atol=1e-5)


def test_the_probes_of_arcs_reach_the_matching(build):
    objective, rows = build("nli", method="cosy-plus")
    del objective.network.syntax.graph_attention.dropout
    objective.network.syntax.graph_attention.dropout = (
        torch.zeros_like
    )  # so the graph layer reads no arc
    objective.network.syntax.fusion.tag_projection.weight.data.zero_()
    torch.manual_seed(0)
    probed = probe_rows(objective.backend, rows)
    logits = {name: np.stack([row.logits[name] for row in probed]) for name in probed[0].logits}
    moved = {name for name, own in logits.items() if not np.allclose(own, logits["intact"])}
    assert moved == {"edges", "no_parse"}


def test_a_shuffled_tree_keeps_each_texts_arcs_and_word_boundaries(build):
    _, rows = build("nli", method="cosy-plus")
    torch.manual_seed(0)
    for row in rows:
        before, after = row.syntax, _shuffled_tree(row)
        assert (before.words != after.words).any()
        assert ((np.diff(before.words) == 0) == (np.diff(after.words) == 0)).all()
        for text in (slice(row.frame.offsets[1]), slice(row.frame.offsets[1], None)):
            arcs = [
                set(zip(s.words[text], s.heads[text], s.relations[text], strict=True))
                for s in (before, after)
            ]
            assert arcs[0] == arcs[1]
