import json

import pytest

import cosy
from tests import toys


def manifest(folder):
    return json.loads((folder / "cosy.json").read_bytes())


def in_languages(task, count, *languages):
    return [row | {"lang": lang} for lang in languages for row in toys.rows(task, count, seed=5)]


def test_few_shot_has_the_published_schedule_and_keeps_the_model(trained, run, tmp_path):
    base = trained("nli")
    train = toys.write_rows(tmp_path / "dev.jsonl", in_languages("nli", 30, "de", "fr"))
    test = toys.write_rows(tmp_path / "test.jsonl", in_languages("nli", 30, "de", "en"))
    out = tmp_path / "out"
    outcome = run(
        "adapt", base.folder, "--train", train, "--shots", 4, "--test", test, "--out", out
    )
    assert outcome.status == 0 and "gap to en" in outcome.out and "its own head" in outcome.err
    saved = manifest(out)
    expected = {"epochs": 3, "learning_rate": 1e-5, "batch_size": 32, "warmup": 0, "max_length": 32}
    assert expected.items() <= saved["settings"].items()
    assert saved["training"]["rows"] == 4 * 3 * 2
    assert saved["syntax"]["parser_identity"] == manifest(base.folder)["syntax"]["parser_identity"]


def test_it_learns_from_one_label_and_keeps_the_others(trained, tmp_path, caplog):
    rows = [row | {"label": "Vehicle"} for row in toys.rows("classify", 8)]
    options = {"learning_rate": 1e-2, "epochs": 10, "shots": 8, "quiet": True}
    model = cosy.adapt(trained("classify").folder, train=rows, out=tmp_path, **options)
    assert model.labels == ["animal", "vehicle"]
    assert {row["label"] for row in model.predict(rows)} == {"vehicle"}
    assert "has 0 rows labelled 'animal'" in caplog.text


def test_shots_are_questions_for_qa_and_follow_the_seed(trained, tmp_path):
    records = []
    for at, seed in enumerate((0, 0, 1)):
        options = {"shots": 5, "seed": seed, "epochs": 1, "quiet": True}
        cosy.adapt(
            trained("qa").folder, train=toys.rows("qa", 30), out=tmp_path / f"{at}", **options
        )
        records.append(manifest(tmp_path / f"{at}")["training"])
    first, again, other = (record["recipe"]["training data"] for record in records)
    assert first == again != other and records[0]["rows"] == 5


@pytest.mark.parametrize(("task", "languages"), [("nli", ["de"]), ("qa", ["de", "hi"])])
def test_x_maml_takes_five_steps_whatever_the_languages(trained, run, tmp_path, task, languages):
    rows = in_languages(task, 40, *languages)
    train, out = toys.write_rows(tmp_path / "dev.jsonl", rows), tmp_path / "out"
    assert run("adapt", trained(task).folder, "--train", train, "--meta", "--out", out).status == 0
    assert [epoch["steps"] for epoch in manifest(out)["training"]["epochs"]] == [1, 2, 3, 4, 5]
    assert cosy.load(out).predict(rows[:2]) != trained(task).model.predict(rows[:2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train": [{"text": "a", "label": "plant"}]}, "has no label 'plant'"),
        ({"method": "plain"}, "has method=cosy, which adapting keeps"),
        ({"meta": True, "gradient_checkpointing": True}, "cannot train with gradient_checkp"),
        ({"meta": True, "train": toys.rows("classify", 1)}, "needs two rows of each language"),
    ],
)
def test_a_mistake_is_explained(trained, tmp_path, options, message):
    options = {"train": toys.rows("classify", 4), "out": tmp_path, "quiet": True} | options
    with pytest.raises(cosy.CosyError, match=message):
        cosy.adapt(trained("classify").folder, **options)


def test_the_model_is_never_adapted_over_itself(trained):
    folder = trained("classify").folder
    with pytest.raises(cosy.CosyError, match="would replace the model"):
        cosy.adapt(folder, train=toys.rows("classify", 4), out=folder, overwrite=True)
