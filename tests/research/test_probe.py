import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch

import cosy
from cosy.research.probe import geometry
from tests import toys

ROWS = toys.rows("classify", 40, seed=3)


def rebuilt(trained, folder, change):
    shutil.copytree(trained("classify").folder, folder)
    weights = safetensors.torch.load_file(folder / "weights.safetensors")
    torch.manual_seed(0)
    change(weights)
    safetensors.torch.save_file(weights, folder / "weights.safetensors")
    toys.without_checksums(folder)
    return folder


def test_a_model_that_reads_no_tags_or_labels_is_shown_not_to(trained, tmp_path):
    def deafen(weights):
        weights["syntax.fusion.tag_projection.weight"].zero_()
        weights["syntax.graph_attention.relation_weights"].zero_()

    report = cosy.probe(rebuilt(trained, tmp_path / "model", deafen), ROWS)
    for name in ("noise", "labels", "tags"):
        assert report["conditions"][name] == {"score": report["score"], "drop": 0, "changed": 0}
    assert report["features"]["cosine_red"] == report["features"]["cosine_blue"] == pytest.approx(1)


def test_a_model_that_reads_only_tags_is_moved_only_by_them(trained, tmp_path):
    def only_tags(weights):
        weights["syntax.fusion.of_tokens.weight"].zero_()
        weights["heads.main.linear.bias"].zero_()
        weights["syntax.fusion.tag_table.weight"].normal_()

    report = cosy.probe(rebuilt(trained, tmp_path / "model", only_tags), ROWS)
    changed = {name: found["changed"] for name, found in report["conditions"].items()}
    assert changed["labels"] == changed["edges"] == 0 < changed["tags"]
    assert report["features"]["cosine_blue"] < 0.5 < report["features"]["cosine_red"]


@pytest.mark.parametrize("task", ["nli", "qa"])
def test_the_command_repeats_itself_and_agrees_with_evaluate(trained, run, tmp_path, task):
    rows = toys.write_rows(tmp_path / "dev.de.jsonl", toys.rows(task, 12, seed=2))
    folder, state = trained(task).folder, torch.get_rng_state()
    report = json.loads(run("probe", folder, rows, "--json").out)
    assert report == cosy.probe(folder, rows) != cosy.probe(folder, rows, seed=1)
    assert torch.equal(state, torch.get_rng_state())
    assert report["score"] == trained(task).model.evaluate(rows)["average"][report["main_metric"]]
    assert "edges scrambled" in run("probe", folder, rows).out


def test_a_model_with_no_syntax_is_refused(quick, tmp_path):
    cosy.train(
        task="classify", train=ROWS, out=tmp_path, **toys.applicable(quick | {"method": "plain"})
    )
    with pytest.raises(cosy.CosyError, match="uses no syntax"):
        cosy.probe(tmp_path, ROWS)


def test_geometry_pairs_each_relation_with_its_inverse():
    table = np.random.default_rng(0).normal(size=(76, 100))
    by_chance = np.sqrt(2 / np.pi / 100)
    assert geometry(table, 0)["random_cosine"] == pytest.approx(by_chance, rel=0.05)
    assert geometry(table, 0)["ratio"] == pytest.approx(1, abs=0.3)
    table[38:75] = -3 * table[1:38]
    assert geometry(table, 0)["inverse_cosine"] == pytest.approx(1)
