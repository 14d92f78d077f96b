"""A sentence encoder is used as it was published. The oracle is the plain `transformers` model."""

import numpy as np
import pytest
import torch
import transformers
from tokenizers import Tokenizer

import cosy
from cosy.nn.hardware import Hardware
from cosy.runtime.embeddings import encode_frozen
from cosy.training.origin import open_encoder
from tests import toys

TEXTS = ["The dog sees the red cat.", "The bus."]
ROWS = toys.rows("classify", 40)


def states_of(folder, text):
    ids = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids
    with torch.no_grad():
        return transformers.AutoModel.from_pretrained(folder)(torch.tensor([ids]))[0][0]


def assert_embeds_as(folder, expected):
    found = encode_frozen(open_encoder(str(folder)), TEXTS, Hardware.choose("cpu", "fp32"))
    wanted = torch.nn.functional.normalize(torch.stack(expected))
    np.testing.assert_allclose(found, wanted, atol=1e-5)


@pytest.fixture
def folder(tmp_path):
    return toys.save_encoder("bert", tmp_path / "encoder")


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        ({"pooling_mode_cls_token": True}, lambda states: states[0]),
        ({"pooling_mode_max_tokens": True}, lambda states: states.amax(0)),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
        ({"pooling_mode": ["mean", "cls"]}, lambda states: torch.cat([states.mean(0), states[0]])),
        (
            {"pooling_mode_mean_sqrt_len_tokens": True, "pooling_mode_cls_token": True},
            lambda states: torch.cat([states[0], states.sum(0) / len(states) ** 0.5]),
        ),
    ],
)
def test_each_pooling_mode_is_followed_and_saved(folder, tmp_path, config, pool):
    toys.publish_pooling(folder, config, dense=None)
    open_encoder(str(folder)).save(tmp_path / "saved")
    for each in (folder, tmp_path / "saved"):
        assert_embeds_as(each, [pool(states_of(folder, text)) for text in TEXTS])


def test_a_dense_layer_follows_the_pooling_and_is_saved(folder, tmp_path):
    dense = toys.publish_pooling(folder)
    open_encoder(str(folder)).save(tmp_path / "saved")
    for each in (folder, tmp_path / "saved"):
        assert_embeds_as(each, [dense(states_of(folder, text)[0]).tanh() for text in TEXTS])


@pytest.mark.parametrize(("includes_prompt", "skipped"), [(True, 0), (False, 3)])
def test_the_default_prompt_opens_each_text(folder, includes_prompt, skipped):
    prompts = {"prompts": {"query": "What is ", "other": "red "}, "default_prompt_name": "query"}
    config = {"pooling_mode": "mean", "include_prompt": includes_prompt}
    toys.publish_pooling(folder, config, dense=None, prompts=prompts)
    states = [states_of(folder, f"What is {text}") for text in TEXTS]
    assert_embeds_as(folder, [each[skipped:].mean(0) for each in states])


def test_a_pooling_that_cannot_be_run_is_named(folder, caplog):
    toys.publish_pooling(folder, {"pooling_mode": "weightedmean"})
    assert_embeds_as(folder, [states_of(folder, text).mean(0) for text in TEXTS])
    assert "weightedmean pooling" in caplog.text


@pytest.mark.parametrize("form", ["onnx", "transformers"])
def test_a_model_keeps_the_pooling_when_it_is_saved_and_exported(folder, quick, tmp_path, form):
    toys.publish_pooling(folder, dense=32)
    options = toys.applicable(quick | {"encoder": folder, "method": "plain"})
    model = cosy.train(task="classify", train=ROWS, out=tmp_path / "model", **options)
    assert model.trained_with["pooling"] == "published"
    assert cosy.load(tmp_path / "model").predict(TEXTS) == model.predict(TEXTS)
    assert cosy.export(tmp_path / "model", out=tmp_path / "out", format=form)["largest_gap"] < 1e-3


def test_syntax_reads_the_mean_since_it_never_reaches_the_first_token(folder, quick, tmp_path):
    toys.publish_pooling(folder)
    options = quick | {"encoder": folder, "method": "cosy"}
    model = cosy.train(task="classify", train=ROWS, out=tmp_path / "model", **options)
    assert model.trained_with["pooling"] == "mean"


@pytest.mark.parametrize("settings", [{}, {"pairs_apart": True}], ids=["by the rule", "apart"])
@pytest.mark.parametrize("pooling", ["first", "published"])
def test_a_scored_pair_is_read_whole_with_any_pooling(folder, quick, tmp_path, pooling, settings):
    toys.publish_pooling(folder)
    rows = [
        {"text": "The dog", "text_pair": row["text"], **row} | {"text": "The dog"}
        for row in toys.rows("regress", 40)
    ]
    options = toys.applicable(
        quick | {"encoder": folder, "method": "plain", "pooling": pooling, **settings}
    )
    options["learning_rate"] = 1e-9  # the first token of a toy encoder hardly varies
    model = cosy.train(task="regress", train=rows, out=tmp_path / "model", **options)
    assert len({round(found["value"], 4) for found in model.predict(rows)}) > 4
