"""`--init` with a `transformers` checkpoint, whose own logits are the oracle."""

import numpy as np
import pytest
import torch
import transformers

import cosy
from cosy.tasks.reading import read_source
from tests import toys

STILL = {"learning_rate": 1e-12, "max_steps": 1, "holdout": 0, "precision": "fp32", "quiet": True}
TAGS = ["I-deed", "O", "B-animal", "I-animal", "B-vehicle", "I-vehicle", "B-other"]


def checkpoint(kind, head, labels, folder):
    toys.save_encoder(kind, folder)
    torch.manual_seed(2)
    model = getattr(transformers, f"AutoModelFor{head}").from_pretrained(
        folder, id2label=dict(enumerate(labels)), initializer_range=0.5
    )
    model.save_pretrained(folder)
    return model.eval()


def both_logits(task, stock, tmp_path):
    rows = toys.rows(task, 12)
    cosy.train(task=task, train=rows, init=tmp_path / "stock", out=tmp_path / "model", **STILL)
    model = cosy.load(tmp_path / "model")
    (source,) = cosy.runtime.predictions.reader_for(model).sources(rows)
    examples = read_source(model.task, source, training=False)[:1]
    row = model.task.featurize(examples, model.featurizer(store=False), training=False)[0]
    inputs = {"input_ids": torch.tensor(row.frame.ids)[None].long()}
    if getattr(stock.config, "type_vocab_size", 0) > 1:
        inputs["token_type_ids"] = torch.tensor(row.frame.type_ids)[None].long()
    with torch.no_grad():
        return model, row, model.logits([row])[0], stock(**inputs)


@pytest.mark.parametrize("kind", ["bert", "distilbert", "xlm-roberta", "deberta-v2", "electra"])
def test_a_sequence_classifier_keeps_its_logits_in_our_order_of_labels(kind, tmp_path):
    labels = ["CONTRADICTION", "NEUTRAL", "ENTAILMENT"]
    stock = checkpoint(kind, "SequenceClassification", labels, tmp_path / "stock")
    model, _, ours, theirs = both_logits("nli", stock, tmp_path)
    np.testing.assert_allclose(ours[:3], theirs.logits[0].flip(0), atol=1e-4)
    assert model.trained_with["method"] == "plain"


def test_a_regressor_keeps_its_values(tmp_path):
    stock = checkpoint("bert", "SequenceClassification", ["score"], tmp_path / "stock")
    model, _, ours, theirs = both_logits("regress", stock, tmp_path)
    scale = model.task.state
    assert scale.mean + scale.deviation * ours[0] == pytest.approx(theirs.logits.item(), abs=1e-3)


def test_a_tagger_keeps_the_tags_that_the_rows_have(tmp_path):
    stock = checkpoint("bert", "TokenClassification", TAGS, tmp_path / "stock")
    _, row, ours, theirs = both_logits("tag", stock, tmp_path)
    expected = theirs.logits[0][:, [1, 2, 3, 0, 0, 4, 5]]
    np.testing.assert_allclose(ours[row.choices], expected[row.choices], atol=1e-4)


def test_a_question_answerer_keeps_its_starts_and_ends(tmp_path):
    stock = checkpoint("xlm-roberta", "QuestionAnswering", ["a", "b"], tmp_path / "stock")
    _, row, ours, theirs = both_logits("qa", stock, tmp_path)
    expected = torch.cat([theirs.start_logits, theirs.end_logits]).T
    np.testing.assert_allclose(ours[row.choices], expected[row.choices], atol=1e-4)


def test_a_head_with_other_labels_is_replaced_with_a_warning(tmp_path, caplog):
    stock = checkpoint("bert", "SequenceClassification", ["good", "bad"], tmp_path / "stock")
    model, *_ = both_logits("classify", stock, tmp_path)
    assert "has 'good', 'bad'" in caplog.text and model.trained_with["pooling"] == "mean"
    assert model.evaluate(toys.rows("classify", 12))["average"]["accuracy"] > 90
