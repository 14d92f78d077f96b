from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import cosy
from cosy.runtime.card import model_card
from cosy.tasks.registry import TASKS
from tests import toys


@pytest.mark.parametrize("task", TASKS)
def test_each_task_is_learnt(trained, task):
    report = trained(task).model.evaluate(toys.rows(task, 30, seed=1))
    assert report["average"][report["main_metric"]] > 90


def test_a_label_comes_with_probabilities_and_the_id_of_its_row(trained):
    rows = [{"id": "x", "text": "The dog sees the cat."}, "The bus sees the van.", ""]
    predictions = trained("classify").model.predict([*rows, ["dog " * 99, "cat"]])
    assert [found["id"] for found in predictions] == ["x", 1, 2, 3]
    assert [found["label"] for found in predictions[:2]] == ["animal", "vehicle"]
    assert [found.get("truncated") for found in predictions] == [None, None, None, True]
    assert predictions.pop(2)["error"] == "rows[2]: the text is empty."
    for found in predictions:
        assert sum(found["scores"].values()) == pytest.approx(1)
        assert found["score"] == found["scores"][found["label"]] == max(found["scores"].values())


def test_an_answer_is_found_in_the_last_window_and_an_empty_passage_has_none(trained):
    context = "The cat sees the owl. " * 30 + "The tram passes the dog."
    rows = [{"context": text, "question": "What passes the dog?"} for text in (context, "")]
    found, nothing = trained("qa").model.predict(rows)
    assert found.keys() == {"id", "answer", "start", "end", "score"}
    assert found["answer"] == context[found["start"] : found["end"]] == "tram"
    assert nothing["answer"] == ""


@pytest.mark.parametrize("task", TASKS)
def test_no_rows_give_no_predictions(trained, task):
    assert trained(task).model.predict([]) == []


def test_threads_get_the_results_of_serial_calls_and_nothing_is_printed(trained, capfd):
    model = trained("nli").model
    requests = [toys.rows("nli", 5, seed) for seed in range(16)]
    capfd.readouterr()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(model.predict, requests)) == list(map(model.predict, requests))
    assert capfd.readouterr() == ("", "")


def test_languages_weigh_the_same_and_the_gap_is_to_the_training_language(trained):
    right = {"id": 1, "text": "The dog sees the cat.", "label": "animal"}
    wrong = right | {"label": "vehicle"}
    rows = [right | {"lang": "de"}, wrong | {"lang": "de"}, wrong | {"lang": "zh"}]
    report = trained("classify").model.evaluate(rows + [right | {"lang": "en"}] * 5)
    by_language = [(lang, s["n"], s["accuracy"]) for lang, s in report["languages"].items()]
    assert by_language == [("en", 5, 100), ("de", 2, 50), ("zh", 1, 0)]
    assert report["average"]["accuracy"] == 50
    assert report["gap"]["accuracy"] == -75


def test_rows_with_one_id_are_all_scored(trained):
    row = {"id": "q", "context": "The tram passes the dog.", "question": "What passes the dog?"}
    report = trained("qa").model.evaluate([row | {"answers": text} for text in ("tram", "dog")])
    assert report["languages"]["und"] == {"n": 2, "exact_match": 50, "f1": 50, "truncated": 0}


def test_a_label_stays_text_in_the_card(trained, monkeypatch):
    model = trained("classify").model
    monkeypatch.setattr(
        model, "task", toys.with_state(model.task, labels=("<b>x</b>", "[a](b)\n# c"))
    )
    assert r"- Labels: \<b\>x\</b\>, \[a\](b) # c" in model_card(model, None)


def test_a_loaded_model_runs_the_layers_that_it_shares_with_its_parser_once(trained):
    rows, tokens = toys.rows("classify", 5, seed=1), []

    def count(module, inputs):
        if type(module).__name__ in {"XLMRobertaLayer", "Layer"}:
            tokens[-1] += inputs[0].shape[1]

    found = []
    for model in (trained("classify").model, cosy.load(trained("classify").folder)):
        tokens.append(0)
        with torch.nn.modules.module.register_module_forward_pre_hook(count):
            found.append([own["score"] for own in model.predict(rows)])
    assert found[1] == pytest.approx(found[0], abs=1e-5)
    assert 5 * tokens[1] == 4 * tokens[0]  # of the parser's 2 layers and the model's 3, 1 is frozen
    tables = [
        own.transformer.get_input_embeddings()
        for own in (model.syntax.parser.scorer.trunk, model.backend.network.encoder)
    ]
    assert tables[0] is tables[1]
