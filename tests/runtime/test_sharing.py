"""What a model takes along when it is shared, and what it leaves behind."""

import gc
import json
import shutil
from pathlib import Path

import httpx2
import pytest

import cosy
from cosy.syntax.parser.description import SHIPPED, ParserFiles
from tests import toys

ROWS = toys.rows("classify", 40)
FIXTURES = Path(__file__).parents[1] / "fixtures"
LICENCE, NOTE = "license: mit\n", "\nMade for the help desk.\n"


@pytest.fixture
def train(quick, tmp_path):
    usual = quick | {"task": "classify", "train": ROWS, "out": tmp_path / "model", "lang": "en"}
    return lambda **options: cosy.train(**toys.applicable(usual | options))


def card_in(folder):
    return (folder / "README.md").read_text("utf-8")


def edit_card(folder):
    card = card_in(folder).replace("---\n", f"---\n{LICENCE}", 1) + NOTE
    (folder / "README.md").write_text(card, "utf-8")
    return card


def files_that_name(text, *folders):
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    assert files
    return [path for path in files if text.encode() in path.read_bytes().replace(b"\\", b"")]


def test_an_edited_card_survives_saving_pushing_and_exporting(train, hub, tmp_path):
    model = train(method="plain")
    card = edit_card(tmp_path / "model")
    model.save_pretrained(tmp_path / "model")
    model.push_to_hub("owner/toy")
    loaded = cosy.load(tmp_path / "model")
    cosy.export(tmp_path / "model", out=tmp_path / "export")
    assert card_in(tmp_path / "model") == card
    shutil.rmtree(tmp_path / "model")
    loaded.save_pretrained(tmp_path / "copy")
    assert card_in(tmp_path / "pushed") == card_in(tmp_path / "copy") == card
    assert all(part in card_in(tmp_path / "export") for part in (LICENCE, NOTE, "ONNX export"))


@pytest.mark.parametrize("how", ["resume", "overwrite"])
def test_new_scores_join_the_users_edits(train, tmp_path, how):
    train(method="plain")
    edit_card(tmp_path / "model")
    train(method="plain", test=ROWS, **{how: True})
    assert all(part in card_in(tmp_path / "model") for part in (LICENCE, NOTE, "on the test data"))


@pytest.mark.parametrize("edit", [lambda card: "Mine.\n", lambda card: card.replace("Task", "Job")])
def test_a_card_whose_generated_text_was_changed_is_left_alone(train, tmp_path, edit):
    train(method="plain")
    (tmp_path / "model/README.md").write_text(card := edit(card_in(tmp_path / "model")), "utf-8")
    train(method="plain", test=ROWS, resume=True)
    assert card_in(tmp_path / "model") == card


@pytest.mark.parametrize("is_edited", [False, True])
def test_replacing_an_older_model_keeps_only_the_users_part_of_its_card(train, tmp_path, is_edited):
    shutil.copytree(FIXTURES / "format-3/tag", tmp_path / "model")
    if is_edited:
        edit_card(tmp_path / "model")
    train(method="plain", overwrite=True)
    train(method="plain", out=tmp_path / "fresh")
    card = card_in(tmp_path / "model")
    assert (LICENCE in card and NOTE in card) == is_edited
    assert card.replace(LICENCE, "").replace(NOTE, "") == card_in(tmp_path / "fresh")


def test_a_private_file_in_a_model_stays_private(train, tmp_path):
    model, weights = train(method="plain"), tmp_path / "model/weights.safetensors"
    weights.chmod(0o600)
    model.save_pretrained(tmp_path / "model")
    assert weights.stat().st_mode & 0o777 == 0o600


def test_no_local_path_is_in_anything_that_is_shared(train, quick, tmp_path, tmp_path_factory):
    home, out = tmp_path / "private_home", tmp_path / "shared"
    encoder = shutil.copytree(quick["encoder"], home / "encoder")
    (encoder / "tokenizer_config.json").write_text(json.dumps({"name_or_path": str(encoder)}))
    (home / "loss.py").write_text("def nothing(factual, *rest):\n    return 0 * factual.sum()\n")
    rows = toys.write_rows(home / "rows.jsonl", [ROWS[0] | {"label": "vehicle"}, *ROWS])
    model = train(
        encoder=encoder, train=rows, out=out / "model", extra_loss=f"{home}/loss.py:nothing"
    )
    model.evaluate(rows, report=out / "report.html", errors=out / "errors.csv")
    cosy.explain(model, ROWS[:1]).save(out / "why.html")
    cosy.export(out / "model", out=out / "export")
    cosy.export(out / "model", out=out / "export8", int8=True)
    cosy.adapt(out / "model", train=rows, out=out / "adapted", quiet=True)
    cosy.distil(out / "model", train=rows, encoder=encoder, out=out / "student", epochs=1)
    cosy.export(out / "student", out=out / "stock", format="transformers")
    assert files_that_name(tmp_path_factory.getbasetemp().name + "/", out) == []


@pytest.mark.parametrize("name", ["format-3/classify", "format-3/export"])
def test_an_older_model_loses_its_paths_and_keeps_its_card(name, tmp_path):
    old, path = shutil.copytree(FIXTURES / name, tmp_path / "old"), "/home/some_one/encoder"
    manifest = json.loads((old / "cosy.json").read_bytes())
    for record in (manifest["model"], manifest["settings"], manifest["training"]["recipe"]):
        record["encoder"] = path
    manifest["training"]["teacher"] = {"name": f"cosy on {path}"}
    (old / "cosy.json").write_text(json.dumps(manifest))
    facts = f"- Encoder: {path}\n- Distilled from: cosy on {path}\n".replace("_", r"\_")
    (old / "README.md").write_text(f"# A cosy model\n\n{facts}{NOTE}")
    cosy.load(old).save_pretrained(tmp_path / "new")
    assert files_that_name("some_one", tmp_path / "new") == []
    assert NOTE in card_in(tmp_path / "new") and "## Licences" in card_in(tmp_path / "new")
    assert cosy.load(tmp_path / "new").predict(ROWS) == cosy.load(old).predict(ROWS)


def test_a_model_from_the_hub_is_recorded_by_its_name(trained, tmp_path):
    cached = toys.cache_as_the_hub_does(
        trained("nli").folder, tmp_path / "models--owner--a--b", "c" * 40
    )
    cosy.adapt(cached, train=toys.rows("nli", 6), out=tmp_path / "adapted", quiet=True)
    assert cosy.load(tmp_path / "adapted").trained_with["init"] == "owner/a--b"


@pytest.mark.parametrize(
    ("kind", "copy"), [("xlm-roberta", "trunk.safetensors"), ("bert", "trunk")]
)
def test_a_copied_model_needs_no_other_file(train, encoders, toy_parser, tmp_path, kind, copy):
    trunk = shutil.copytree(encoders["xlm-roberta"], tmp_path / "trunk")
    parser = shutil.copytree(toy_parser, tmp_path / "parser")
    described = json.loads((parser / "parser.json").read_bytes()) | {"trunk": str(trunk)}
    (parser / "parser.json").write_text(json.dumps(described))
    model = train(encoder=encoders[kind], parser=parser)
    expected = model.predict(ROWS)
    shutil.rmtree(trunk)
    moved = (tmp_path / "model").rename(tmp_path / "moved")
    assert cosy.load(moved).predict(ROWS) == expected and (moved / "parser" / copy).exists()
    if copy != "trunk":  # of its embeddings and two layers, only the layer that was trained
        whole = (moved / "encoder/model.safetensors").stat().st_size
        assert 0 < (moved / "parser" / copy).stat().st_size < whole / 3


@pytest.mark.parametrize("head", [SHIPPED, SHIPPED / "minilm", FIXTURES / "format-1/parser"])
def test_a_shipped_head_takes_its_licence_and_credit_along(head, tmp_path):
    ParserFiles.read(head).public.write(tmp_path)
    assert "CC BY-SA 4.0" in card_in(tmp_path) and "UD_English-EWT" in card_in(tmp_path)


@pytest.mark.pretrained
def test_the_card_names_the_licences_of_the_encoder_and_the_head(tmp_path):
    options = {"encoder": "minilm", "method": "cosy", "max_steps": 1, "quiet": True}
    cosy.train(task="classify", train=ROWS[:6], out=tmp_path, **options)
    assert "under Apache-2.0" in card_in(tmp_path) and "under CC BY-SA 4.0" in card_in(tmp_path)


def test_the_card_names_the_licence_of_a_users_own_encoder(train, quick, tmp_path):
    encoder = shutil.copytree(quick["encoder"], tmp_path / "encoder")
    (encoder / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n")
    train(encoder=encoder, method="plain")
    cosy.adapt(tmp_path / "model", train=ROWS, out=tmp_path / "adapted", quiet=True)
    assert all("under cc-by-nc-4.0" in card_in(tmp_path / own) for own in ("model", "adapted"))


def test_a_lost_connection_is_one_clear_line(trained, hub):
    hub.upload_folder.side_effect = httpx2.ConnectError("no route")
    with pytest.raises(cosy.CosyError, match=r"Cannot upload to owner/toy \(no route\)"):
        trained("classify").model.push_to_hub("owner/toy")


def test_an_export_is_closed_before_its_folder_is_renamed(trained, tmp_path, monkeypatch):
    def running():
        sessions = [each for each in gc.get_objects() if type(each).__name__ == "InferenceSession"]
        return [each for each in sessions if str(tmp_path) in str(each._model_path)]

    at_renaming, rename = [], Path.rename
    folder = trained("classify").folder
    monkeypatch.setattr(
        Path, "rename", lambda *paths: (at_renaming.append(running()), rename(*paths))
    )
    cosy.export(folder, out=tmp_path / "export")
    assert at_renaming == [[]]
    model = cosy.load(tmp_path / "export")
    assert model.predict(ROWS[:1]) and running()
