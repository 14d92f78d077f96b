"""Runs the manual's examples on a toy encoder, and checks its links and its generated parts."""

import asyncio
import csv
import gzip
import json
import re
import runpy
import shlex
import shutil
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from importlib import import_module
from pathlib import Path

import openpyxl
import pytest
import transformers
import uvicorn

import cosy
import cosy.spacy  # as the entry point does, once the package is installed
from tests import toys

ROOT = Path(__file__).parents[1]
SUPPORT = ROOT / "examples/support"
PAGES = ["README.md", "CHANGELOG.md", "examples/README.md"]
PAGES += sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))
LABELS = ["account", "billing", "delivery", "fault", "returns"]

# These install software, start other processes or need the Hub.
NOT_RUN = ("pip install ", "make ", "torchrun ", "model.push_to_hub(")
NOT_RUN += ("MLFLOW_TRACKING_URI=", "python examples/label_with_ray.py")


def read(path):
    return Path(path).read_text(encoding="utf-8")


def blocks(page, *languages):
    text = read(ROOT / page).replace("\\\n", "")
    return re.findall(rf"```({'|'.join(languages)})\n(.*?)```", text, re.DOTALL)


def examples(page):
    """Return the page's shell lines and Python blocks that can run offline, in order."""
    return [
        (language, code)
        for language, block in blocks(page, "sh", "python")
        for code in (block.splitlines() if language == "sh" else [block])
        if not code.startswith(NOT_RUN)
    ]


def write_csv(path, source):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["text", "label"])
        writer.writeheader()
        writer.writerows(map(json.loads, read(SUPPORT / source).splitlines()))


def sheet(path):
    header, *rows = openpyxl.load_workbook(path).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def flag(words, name):
    return words[words.index(name) + 1] if name in words else None


@pytest.fixture(scope="module")
def toy(encoders):
    return {"encoder": encoders["xlm-roberta"], "epochs": 1, "precision": "fp32", "max_length": 32}


@pytest.fixture(scope="module")
def files(toy, treebank, tmp_path_factory):
    """This folder has every file that the manual names and does not make."""
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(ROOT / "examples", folder / "examples")
    shutil.copy(SUPPORT / "unlabelled.txt", folder / "inbox.txt")
    write_csv(folder / "train.en.csv", "train.en.jsonl")
    for split, lang in [("test", "en"), ("test", "de"), ("dev", "de"), ("dev", "hi")]:
        write_csv(folder / f"{split}.{lang}.csv", f"test.{lang}.jsonl")
    passages = [{"text": "The dog sees the cat.", "phrases": ["The dog"]}]
    toys.write_rows(folder / "passages.jsonl", passages)
    shutil.copy(SUPPORT / "labels.yaml", folder)
    shutil.copy(SUPPORT / "train.en.jsonl", folder / "messages.en.jsonl")
    names = (f"{name} B-PER\nsees O\nthe O\nfox O\n\n" for name in "ABCDEFGHIJKL")
    (folder / "names.conll").write_text("".join(names))
    ((_, recipe),) = blocks("docs/research.md", "yaml")
    (folder / "mine.yaml").write_text(recipe)
    (folder / "ud/train").mkdir(parents=True)
    (folder / "ud/train/en_toy.conllu.gz").write_bytes(gzip.compress(treebank.read_bytes()))
    checkpoint = shutil.copytree(toy["encoder"], folder / "dslim/bert-base-NER")
    tags = dict(enumerate(["O", "B-PER", "I-PER"]))
    tagger = transformers.AutoModelForTokenClassification
    tagger.from_pretrained(toy["encoder"], id2label=tags).save_pretrained(checkpoint)
    return folder


@pytest.fixture(scope="module")
def earlier_runs(files, toy, tmp_path_factory):
    """Some pages use these models, which other pages have made."""
    folder = tmp_path_factory.mktemp("runs")
    cosy.train(task="classify", train=files / "train.en.csv", out=folder / "mine", **toy)
    return folder


class Reader:
    """Follows a page in a folder of its own. `check_NAME` checks the outcome of `cosy NAME`."""

    def __init__(self, run, monkeypatch, earlier_runs, toy, toy_parser):
        self.run, self.monkeypatch = run, monkeypatch
        self.earlier_runs, self.toy, self.toy_parser = earlier_runs, toy, toy_parser
        self.responses = []
        train, distil = cosy.train, cosy.distil

        def toy_train(**options):
            settings = toy | ({"parser": toy_parser} if options.get("method") == "cosy" else {})
            if options.get("init"):
                del settings["encoder"]
            return train(**options | settings)

        def toy_distil(model, **given):
            return distil(model, **given | ({} if given.get("static") else toy))

        async def answer_one_request(server):
            port = server.servers[0].sockets[0].getsockname()[1]
            self.responses.append(await asyncio.to_thread(self.post, port))

        monkeypatch.setattr(cosy, "train", toy_train)
        monkeypatch.setattr("cosy.sklearn.classifier.train", toy_train)
        monkeypatch.setattr(cosy, "distil", toy_distil)
        monkeypatch.setattr(uvicorn.Server, "main_loop", answer_one_request)

    def post(self, port):
        """Send the manual's `curl` request to the server that this test started."""
        (line,) = (code for _, code in examples("docs/serving.md") if code.startswith("curl "))
        words = shlex.split(line)
        headers = {"Content-Type": "application/json", "Host": self.host or "localhost"}
        with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            route = words[1].removeprefix("localhost:8000")
            connection.request("POST", route, flag(words, "--json").encode(), headers)
            return json.load(connection.getresponse())

    def shell(self, line):
        words, self.stdin, self.host = shlex.split(line, comments=True), "", None
        if words[0] == "curl":
            assert len(self.responses[-1]["predictions"][0]["scores"]) == 2
            return
        if words[0] == "echo":
            self.stdin, words = words[1], words[3:]
        if "=" in words[0]:
            name, self.host = words.pop(0).split("=")
            self.monkeypatch.setenv(name, self.host)
        program, *words = words
        assert program == "cosy", f"Run this line here, or add it to NOT_RUN: {line}"
        if words[1:] and words[1].startswith("runs/") and not Path(words[1]).exists():
            self.make_earlier_model(words[1])
        outcome = self.run(*words, *self.toy_flags(words[0]), stdin=self.stdin)
        assert outcome.status == 0, (line, outcome.err)
        getattr(self, f"check_{words[0]}")(words, outcome.out)

    def make_earlier_model(self, name):
        if name == "runs/export":
            cosy.export(self.earlier_runs / "mine", out=name)
        else:
            assert name == "runs/mine"
            shutil.copytree(self.earlier_runs / "mine", name)

    def toy_flags(self, command):
        trunk = {"trunk": self.toy["encoder"], "layers": "[1]", "epochs": 1, "precision": "fp32"}
        settings = {"study": self.toy | {"parser": self.toy_parser}, "parser": trunk}
        flags = {"serve": ["--port=0"], "parse": ["--parser", self.toy_parser]}.get(command, [])
        flags += ["--encoder", self.toy["encoder"]] * (command in {"audit", "discover"})
        return flags + [f"--set={key}={value}" for key, value in settings.get(command, {}).items()]

    def check_train(self, words, printed):
        model = cosy.load(flag(words, "--out"))
        if "--target" in words:
            assert list(model.predict(["Good soup."])[0]) == ["id", "labels", "score"]
            return
        task = flag(words, "--task") or ("tag" if words[1].endswith("NER") else "classify")
        key = {"classify": "label", "multilabel": "labels", "regress": "value", "tag": "spans"}
        assert key[task] in model.predict(["The dog sees the cat."])[0]
        labels = self.topics if "topics.xlsx" in words else LABELS
        assert task != "classify" or model.labels == labels
        if "--test" in words:
            assert model.scores["test"]["languages"].keys() == {"en", "de"}

    check_adapt = check_distil = check_train

    def check_check(self, words, printed):
        assert all(word in printed for word in ["120", *LABELS])

    def check_predict(self, words, printed):
        out = flag(words, "--out")
        rows = sheet(out) if out else list(map(json.loads, printed.splitlines()))
        assert len(rows) == len(read(words[2]).splitlines())
        assert all(row["label"] in LABELS and 0.2 <= row["score"] <= 1 for row in rows)
        assert all(("answered_by" in row) == ("--fallback" in words) for row in rows)
        if top_k := flag(words, "--top-k"):
            assert {len(row["scores"]) for row in rows} == {int(top_k)}

    def check_evaluate(self, words, printed):
        if "--errors" not in words:
            titles = {"--precision-target": "Thresholds for", "--against": "Against the old"}
            assert next((titles[k] for k in titles if k in words), "Estimates without") in printed
            return
        languages = cosy.load(words[1]).evaluate(words[2])["languages"].values()
        wrong = sum(scores["n"] * (1 - scores["accuracy"] / 100) for scores in languages)
        assert len(sheet(flag(words, "--errors"))) == round(wrong)
        assert all(f"{scores['accuracy']:.1f}" in printed for scores in languages)
        assert all(label in read(flag(words, "--report")) for label in LABELS)

    def check_suggest(self, words, printed):
        rows = sheet(flag(words, "--out"))
        texts = {row["text"] for row in rows if row["label"] in LABELS}
        assert len(texts & set(read(words[2]).splitlines())) == int(flag(words, "--count"))

    def check_discover(self, words, printed):
        rows = sheet(flag(words, "--out"))
        assert [row["text"] for row in rows] == read(words[1]).splitlines()
        self.topics = sorted({row["label"] for row in rows if row["label"]})
        assert all(label in printed for label in self.topics)

    def check_explain(self, words, printed):
        label = cosy.load(words[1]).predict(words[2])[0]["label"]
        if "--json" in words:
            rows = list(map(json.loads, printed.splitlines()))
            assert len(rows) == int(flag(words, "--limit"))
            assert rows[0]["label"] == label and rows[0]["words"]
        else:
            assert label in read(flag(words, "--out"))

    def check_audit(self, words, printed):
        rows = sheet(flag(words, "--out"))
        assert len(rows) == 120 and list(rows[0]) == ["text", "label", "suggested", "reason"]

    def check_export(self, words, printed):
        out, texts = flag(words, "--out"), ["The dog sees the cat."]
        expected = cosy.load(words[1]).predict(texts)[0]["scores"]
        if flag(words, "--format") == "transformers":
            pipeline = transformers.pipeline("text-classification", out, top_k=None, device="cpu")
            scores = {row["label"]: row["score"] for row in pipeline(texts)[0]}
        else:
            scores = cosy.load(out).predict(texts)[0]["scores"]
        assert scores == pytest.approx(expected, abs=0.1 if "--int8" in words else 1e-3)

    def check_serve(self, words, printed):
        (prediction,) = self.responses[-1]["predictions"]
        assert prediction["label"] in LABELS

    def check_parse(self, words, printed):
        forms = [line.split("\t")[1] for line in printed.splitlines() if "\t" in line]
        assert "".join(forms) == self.stdin.replace(" ", "")

    def check_parser(self, words, printed):
        assert cosy.parse("The dog sees the cat.", parser=flag(words, "--out"))[0].words

    def check_probe(self, words, printed):
        assert all(word in printed for word in ("tags", "noise"))

    def check_study(self, words, printed):
        out = Path(flag(words, "--out"))
        assert len(list(out.glob("results/**/*.json"))) == 6  # two methods and three seeds
        assert all(method in read(out / "report.md") for method in ("plain", "cosy"))

    def python(self, code, capsys):
        capsys.readouterr()
        if "runs/mine" in code and not Path("runs/mine").exists():
            self.make_earlier_model("runs/mine")
        exec(code, names := {})
        if "CosyClassifier" in code:
            assert len(names["scores"]) == 3 and list(names["search"].classes_) == LABELS
        elif "spacy" in code:
            assert sorted(names["doc"].cats) == LABELS
        elif "as_frame" in code:
            assert set(names["labelled"]["label"]) <= set(LABELS)
            assert names["probabilities"].shape == (2, len(LABELS))
        else:
            self.check_saved_model(code, names, capsys)

    def check_saved_model(self, code, names, capsys):
        (saved,) = re.findall(r'save_pretrained\("(.*)"\)', code)
        assert cosy.load(saved).labels == names["model"].labels == LABELS
        if "print(" in code:
            lines = capsys.readouterr().out.splitlines()
            assert lines and all(line.split()[0] in LABELS for line in lines)
        if ".encode(" in code:
            assert names["embeddings"].shape == (2, 32)
        if ".evaluate(" in code:
            assert names["report"]["languages"].keys() == {"en", "de"}


@pytest.mark.parametrize("page", list(filter(examples, PAGES)))
def test_the_examples_run(
    page, files, earlier_runs, toy, toy_parser, run, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "clone"))
    reader = Reader(run, monkeypatch, earlier_runs, toy, toy_parser)
    for language, code in examples(page):
        if language == "sh":
            reader.shell(code)
        else:
            reader.python(code, capsys)


def test_the_notebook_goes_from_a_frame_to_a_report(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples"))
    monkeypatch.setattr(cosy, "train", partial(cosy.train, **toy))
    names = {}
    for cell in json.loads(read("frame_to_report.ipynb"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    right = names["predicted"]["label"] == names["predicted"]["predicted_label"]
    languages = names["report"]["languages"]
    assert len(languages) == 8 and languages["de"]["accuracy"] == pytest.approx(100 * right.mean())
    assert all(label in read("report.html") for label in LABELS)


def test_the_example_rows_are_read(run, tmp_path):
    rows = re.findall(r"^\| `(\w+)` \| `(\{.*\})` \|$", read(ROOT / "docs/data.md"), re.MULTILINE)
    assert {task for task, _ in rows} == set(toys.TASKS)
    for task, row in rows:
        path = toys.write_rows(tmp_path / "test.jsonl", [json.loads(row)])
        outcome = run("check", path, "--task", task)
        assert outcome.status == 0, (row, outcome.err)


def test_the_make_targets_exist():
    named = {
        name for page in PAGES for name in re.findall(r"[`\n]make ([\w-]+)", read(ROOT / page))
    }
    targets = set(re.findall(r"^([\w-]+):", read(ROOT / "Makefile"), re.MULTILINE))
    assert {"demo", "test"} <= named <= targets


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_headings_and_definitions(page):
    links = re.findall(r"\[([^\]]*)\]\((?!http)([^)#]*)#?([^)]*)\)", read(ROOT / page))
    for label, target, anchor in links:
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(path).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
        if path.suffix == ".py" and label.startswith("`"):
            for name in label.strip("`").split("."):
                assert re.search(rf"\b(class|def) {name}\b", read(path)), (name, target)


def test_the_api_reference_is_up_to_date():
    reference = runpy.run_path(str(ROOT / "docs/reference.py"))
    assert read(reference["PAGE"]) == reference["page"](), "Run `make reference`."


def test_the_scoreboards_tables_are_up_to_date(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    board = import_module("scoreboard.__main__")
    sections = board.sections(board.results.read(board.PUBLISHED))
    pages = [read(page) for page in board.pages.PAGES]
    assert pages == [board.pages.filled(page, sections) for page in pages], "Run `make tables`."
    assert all(any(section in page for page in pages) for section in sections.values())
