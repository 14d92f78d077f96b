import random

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from scipy import stats

import cosy
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.nn.packing import Packing
from cosy.nn.pooling import Pooling
from cosy.tasks.examples import Example
from cosy.tasks.reading import read_training
from cosy.tasks.registry import make_reader, make_task, resolve
from cosy.tasks.regress.metrics import spearman_by_row
from cosy.text.batch import collate
from cosy.text.features import Featurizer
from tests import toys


def related(count):
    draw = np.random.default_rng(0)
    golds = draw.integers(0, 6, count).astype(float)
    return golds, (golds + draw.normal(0, 1.5, count)).round(1)


def read(*cells):
    task = make_task(resolve({"task": "regress"}))
    sources = make_reader().sources([{"text": "a", "score": cell} for cell in cells])
    return [example.gold for example in read_training(task, sources)[1][0]]


def test_scores_are_those_of_scipy():
    golds, values = related(80)
    examples = [Example(0, "en", "", ("",), gold) for gold in golds]
    rows = [(example, {"value": value}) for example, value in zip(examples, values, strict=True)]
    found = make_task(resolve({"task": "regress"})).metrics.score(rows)
    assert found["spearman"] == pytest.approx(100 * stats.spearmanr(golds, values).statistic)
    assert found["pearson"] == pytest.approx(100 * stats.pearsonr(golds, values).statistic)
    assert found["mae"] == pytest.approx(np.abs(golds - values).mean())


def test_a_rows_count_is_what_leaving_it_out_would_show():
    golds, values = related(300)
    whole = stats.spearmanr(golds, values).statistic
    without = [stats.spearmanr(np.delete(golds, at), np.delete(values, at))[0] for at in range(300)]
    counts = spearman_by_row(golds, values)
    assert counts.mean() == pytest.approx(whole)
    np.testing.assert_allclose(counts, 300 * whole - 299 * np.array(without), atol=0.05)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["4,875", "1,5", "−2", "1.234,5", ""], [4.875, 1.5, -2, 1234.5]),
        (["4,875", "1.5", "1e2", None, "#DIV/0!"], [4875, 1.5, 100]),
        ([1, 2.5, 3, 4, "many"], [1, 2.5, 3, 4]),
    ],
)
def test_numbers_are_read_as_the_whole_file_writes_them(cells, values):
    assert read(*cells) == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["4,875", "3"], r"rows\[0\]: '4,875' may have a decimal comma or a thousands"),
        (["1", "inf"], r"rows\[1\]: the score is 'inf'"),
        ([2, 2.0], "At least two"),
    ],
)
def test_what_is_no_clear_number_is_refused(cells, message):
    with pytest.raises(cosy.CosyError, match=message):
        read(*cells)


def test_values_are_in_the_datas_own_units(trained):
    scores = trained("regress").model.evaluate(toys.rows("regress", 40, seed=1))["average"]
    assert scores["mae"] < 0.7 and scores["pearson"] > 90


def test_an_error_cannot_pick_the_best_epoch():
    with pytest.raises(cosy.CosyError, match="'spearman', 'pearson'"):
        make_task(resolve({"task": "regress", "dev_metric": "mae"}))


@pytest.mark.parametrize(
    ("last", "count"),
    [("Total;6,5", 3), ("Grand total:;6,5", 3), ("Total;5", 4), ("Superb;6,5", 4)],
)
def test_a_last_row_is_left_out_only_if_it_holds_the_totals(last, count, tmp_path):
    (tmp_path / "rows.csv").write_text(f"text;score\nBad;1\nFair;2,5\nGood;3\n{last}\n")
    task = make_task(resolve({"task": "regress"}))
    sources = make_reader().for_columns(task.schema.columns).sources(tmp_path / "rows.csv")
    assert len(read_training(task, sources)[1][0]) == count


def alike_pairs(count, seed=0):
    """Half are one sentence twice."""
    draw = random.Random(seed)
    texts = [
        [toys.sentence(draw, nouns).text for nouns in (toys.ANIMALS, toys.VEHICLES)]
        for _ in range(count)
    ]
    return [
        {"text": own[0], "text_pair": own[at % 2], "score": 5 * (1 - at % 2)}
        for at, own in enumerate(texts)
    ]


@pytest.mark.parametrize("kind", ["bert", "distilbert", "xlm-roberta"])
def test_texts_read_apart_have_the_stock_models_states_of_each_alone(encoders, kind):
    encoder = Encoder(encoders[kind], name=kind)
    encoder.skip_padding()
    encoder.is_bi_encoder = True
    pairs = [("The dog sees the red bus.", "owl"), ("", "The cat follows.")]
    rows = Featurizer(encoder.tokenizer, is_bi_encoder=True).featurize_texts(pairs, ["en"] * 2, 32)
    arrays = collate(rows, encoder.tokenizer, encoder.pad_id, with_words=False)
    packing = Packing.of(arrays["mask"], Hardware.choose("cpu"))
    ours = encoder(*(torch.from_numpy(arrays[n]) for n in ("ids", "type_ids", "mask")), packing)
    stock = transformers.AutoModel.from_pretrained(encoders[kind])
    tokenizer = tokenizers.Tokenizer.from_file(str(encoders[kind] / "tokenizer.json"))
    alone = [stock(torch.tensor([tokenizer.encode(t).ids]))[0][0] for pair in pairs for t in pair]
    torch.testing.assert_close(ours[packing.mask], torch.cat(alone), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta"])
def test_a_long_pair_read_apart_is_cut_to_max_length(encoders, kind):
    featurizer = Featurizer(Encoder(encoders[kind], name=kind).tokenizer, is_bi_encoder=True)
    (row,) = featurizer.featurize_texts([["horses eat hay " * 20] * 2], ["en"], 16)
    assert len(row) == 16


def test_pairs_are_read_apart_only_if_their_scores_follow_their_likeness(quick, tmp_path):
    rows, options = alike_pairs(40), quick | {"task": "regress", "epochs": 2}
    others = [row | {"score": at // 2 % 2} for at, row in enumerate(rows)]
    assert not cosy.train(train=others, out=tmp_path / "others", **options).trained_with[
        "pairs_apart"
    ]
    model = cosy.train(train=rows, out=tmp_path / "alike", **options)
    assert model.trained_with["pairs_apart"]
    unseen = alike_pairs(20, 1)
    assert model.evaluate(unseen)["average"]["pearson"] > 70

    cosy.export(tmp_path / "alike", out=tmp_path / "export")
    for name in ("alike", "export"):
        found = cosy.load(tmp_path / name).predict(unseen)
        expected = [own["value"] for own in model.predict(unseen)]
        assert [own["value"] for own in found] == pytest.approx(expected, abs=1e-3)
    adapted = cosy.adapt(tmp_path / "alike", train=others, out=tmp_path / "adapted", quiet=True)
    assert adapted.trained_with["pairs_apart"]


def test_another_task_cannot_read_apart(quick, tmp_path):
    with pytest.raises(cosy.CosyError, match="pairs_apart would do nothing"):
        cosy.train(task="nli", train=toys.rows("nli", 9), out=tmp_path, pairs_apart=True, **quick)


@pytest.mark.parametrize(("signal", "most_error"), [(0, 0.05), (1, 0.55)])
def test_the_penalty_follows_how_much_the_embeddings_tell(signal, most_error):
    draw = torch.Generator().manual_seed(0)
    pooled, noise = torch.randn(600, 101, generator=draw), torch.randn(300, generator=draw)
    truth = pooled[:, -1] + signal * pooled[:, :-1].sum(dim=1) / 10
    head = make_task(resolve({"task": "regress"})).make_head(Pooling(width=100))
    head.fit(pooled[:300], (truth[:300] + noise / 2).tolist())
    error = head.from_pooled(pooled[300:])[:, 0] - truth[300:]
    assert error.square().mean().sqrt() < most_error
