import base64
import json
import re
import shutil
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
import yaml

import cosy
from cosy.research.study import running
from tests import toys

MARKUP = "<script>$x_1$ & 5% | *a*"


@pytest.fixture
def study(quick, run, tmp_path):
    """Runs `cosy study` on a small recipe with some entries changed."""
    data = tmp_path / "da[t]a"
    data.mkdir()
    toys.write_rows(data / "train.en.jsonl", toys.rows("classify", 24))
    for seed, lang in enumerate(["en", "de"], start=1):
        toys.write_rows(data / f"test.{lang}.jsonl", toys.rows("classify", 10, seed))
    settings = {key: str(quick[key]) for key in ("encoder", "parser", "learning_rate", "epochs")}

    def study(*flags, settings=settings | {"task": "classify", "holdout": 0}, more={}, **entries):  # noqa: B006
        recipe = {"seeds": [0], "train": "train.en.jsonl", "test": "test.*.jsonl", **entries}
        path = tmp_path / "recipe.yaml"
        path.write_text(yaml.safe_dump(recipe | {"settings": settings | more}, sort_keys=False))
        return run("study", path, "--data", data, "--out", tmp_path / "out", *flags)

    study.out, study.data = tmp_path / "out", data
    study.report = lambda: json.loads((study.out / "report.json").read_bytes())
    return study


def started(outcome):
    return re.findall(r"Run \d+ of \d+: (.+)", outcome.err)


def listed(outcome):
    return [line.split()[0] for line in outcome.out.splitlines()[1:]]


CHAIN = {
    "english": {},
    "few": {
        "adapt": "english",
        "each_language": ["de", "en"],
        "train": "test.{lang}.jsonl",
        "test": "test.{lang}.jsonl",
        "baseline": "english",
    },
}


def test_the_report_agrees_with_the_kept_models(study):
    published = {"test": {"columns": ["average", "de"], "arms": {"cosy": [12.3, None]}}}
    outcome = study("--keep-models", seeds=[0, 1], probe=["cosy"], published=published)
    assert outcome.status == 0
    test = study.report()["tests"]["test"]
    scores = {}
    for method in ("plain", "cosy"):
        models = map(cosy.load, sorted((study.out / "models" / method).iterdir()))
        files = list(study.data.glob("test.*"))
        scores[method] = [model.evaluate(files)["average"]["accuracy"] for model in models]
        assert test["arms"][method]["average"]["accuracy"]["by_seed"] == scores[method]
    (pair,) = test["differences"]
    assert pair["mean"] == pytest.approx((sum(scores["cosy"]) - sum(scores["plain"])) / 2)
    assert pair["low"] <= pair["mean"] <= pair["high"] and pair["baseline"] == "plain"
    assert re.search(r"cosy \(paper\) +12\.3", outcome.out) and "test: probes" in outcome.out


def test_it_goes_on_from_result_files_alone(study):
    options = {"methods": "plain", "stages": CHAIN}
    assert started(study("--only", "de", **options)) == [
        "english/plain/seed-0",
        "few/plain/de/seed-0",
    ]
    assert study.report()["unfinished"] == {"few/plain/en/seed-0": None}
    assert list(study.report()["arms"]) == ["english/plain"]
    result = study.out / "results/english/plain/seed-0.json"
    written = result.stat().st_mtime_ns
    shutil.rmtree(study.out / "models")

    assert started(study(**options)) == ["english/plain/seed-0", "few/plain/en/seed-0"]
    assert result.stat().st_mtime_ns == written and str(study.data) not in result.read_text()
    assert not list(study.out.rglob("*.safetensors")) and not started(study(**options))
    assert list(study.report()["tests"]["test"]["differences"][0]["languages"]) == ["de", "en"]
    adapted = json.loads((study.out / "results/few/plain/de/seed-0.json").read_bytes())
    assert adapted["settings"]["epochs"] == 3


def test_it_outlives_a_failed_run_and_tries_it_again(study, monkeypatch):
    train = running.train
    with monkeypatch.context() as patch:
        patch.setattr(
            running, "train", lambda **kw: 1 / 0 if kw["method"] == "plain" else train(**kw)
        )
        assert study(stages=CHAIN).status == 1
    failures = study.report()["unfinished"]
    assert failures.pop("english/plain/seed-0") == "ZeroDivisionError: division by zero"
    assert set(failures.values()) == {"The run that it starts from failed."}
    outcome = study(stages=CHAIN)
    assert outcome.status == 0 and len(started(outcome)) == 3 and not study.report()["unfinished"]


def test_an_interrupted_run_is_no_failure_and_is_not_trained_again(study, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(running, "_scored", interrupt)
        assert study(methods="plain").status == 130
    assert "has already finished" in study(methods="plain").err


def test_shards_part_the_runs_and_keep_a_model_with_its_children(study):
    options = {"stages": CHAIN, "seeds": [0, 1, 2]}
    every = listed(study("--dry-run", **options))
    assert len(every) == 18 and not study.out.exists()
    for count in (2, 3, 4, 9):
        flags = [("--dry-run", "--shard", f"{at + 1}/{count}") for at in range(count)]
        shards = [listed(study(*each, **options)) for each in flags]
        assert [name for shard in shards for name in shard] == every
        assert count != 3 or all(len({name[-1] for name in shard}) == 1 for shard in shards)


def test_the_arms_of_a_seed_share_a_precision(study):
    study("--only", "plain", "--set", "precision=bf16")
    assert "has results in bf16" in study("--set", "precision=fp32").err
    study()
    assert study.report()["arms"]["cosy"]["precision"] == ["bf16"]

    path = study.out / "results/cosy/seed-0.json"  # as if made on a machine with no shared folder
    path.write_text(path.read_text().replace("bf16", "fp32"))
    assert "differ in precision for seed 0" in study("--report-only").err
    assert study.report()["tests"]["test"]["differences"] == []


def test_results_of_other_settings_or_rows_are_never_mixed_in(study):
    study("--only", "plain")
    assert "made with another epochs" in study(more={"epochs": 2}).err
    toys.write_rows(study.data / "test.de.jsonl", toys.rows("classify", 10, seed=9))
    assert "were scored on different rows" in study(more={"learning_rate": "5e-3"}).err


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text, self.sources = set(), "", []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_is_self_contained_and_users_text_stays_text(study):
    rows = [row | {"lang": MARKUP} for row in toys.rows("classify", 6)]
    toys.write_rows(study.data / "odd.jsonl", rows)
    sweep = {"methods": "cosy", "grid": {"draws": [1, 2]}, "baseline": "base/plain"}
    stages = {"base": {"methods": "plain"}, "sweep": sweep}
    study(
        title=MARKUP, departures=[MARKUP], test={MARKUP: "odd.jsonl"}, stages=stages, probe="cosy"
    )

    page = Page((study.out / "report.html").read_text("utf-8"))
    assert "script" not in page.tags and page.text.count(MARKUP) == 7
    assert "one seed: shows only that it runs" in page.text
    gains, sweep, probes = (
        "".join(ElementTree.fromstring(base64.b64decode(svg)).itertext())
        for svg in (source.removeprefix("data:image/svg+xml;base64,") for source in page.sources)
    )
    assert MARKUP in gains and "base/plain" in sweep and "no parse" in probes
    assert r"\<script\>\$x\_1\$ \& 5% \| \*a\*" in (study.out / "report.md").read_text("utf-8")
    assert r"\$x\_1\$ \& 5\% | {*}a{*}" in (study.out / "report.tex").read_text("utf-8")


@pytest.mark.parametrize(
    ("flags", "entries", "message"),
    [
        ([], {"sedes": [1]}, "Did you mean 'seeds'"),
        ([], {"task": "nli"}, "Put it under `settings:`"),
        ([], {"settings": {}}, "the task is missing"),
        ([], {"more": {"seed": 1}}, "takes seed from the recipe's `seeds`"),
        ([], {"methods": ["best"]}, "There is no method 'best'"),
        ([], {"grid": {"epochs": [1, 0]}}, "plain/epochs=0: The setting epochs=0"),
        ([], {"grid": {"epochs": [1, 1]}}, "Two arms are named"),
        ([], {"grid": {"epochs": 1}}, "grid.epochs is not valid"),
        ([], {"train": "gone.jsonl"}, "looked for in --data"),
        ([], {"train": "{lang}.jsonl"}, "nothing fills"),
        ([], {"test": {}}, "Nothing would be scored"),
        ([], {"baseline": "norm"}, "no matching norm arm"),
        ([], {"stages": {"../a": {}}}, "Rename the stage"),
        ([], {"stages": {"a": {"init": "b"}, "b": {}}}, "put a stage before"),
        ([], {"stages": {"a": {"grid": {"draws": [1, 2]}}, "b": {"init": "a"}}}, "could be any"),
        ([], {"stages": {"a": {"each_language": ["de"]}}}, "must have {lang} in each name"),
        (["--only", "cosi"], {}, "matches no run"),
        (["--shard", "0/2"], {}, "I from 1 to N"),
    ],
)
def test_a_mistake_is_explained_before_any_run(study, flags, entries, message):
    outcome = study(*flags, **entries)
    assert outcome.status == 2 and message in outcome.err and not study.out.exists()


def test_a_test_set_may_have_a_limit_of_its_own(study):
    def limited(**size):
        tests = {"some": "test.*.jsonl", "own": {"data": "test.en.jsonl", **size}}
        return study(test=tests, methods="plain", more={"eval_limit": 4})

    assert "not both" in limited(limit=7, whole=True).err
    assert limited(limit=7).status == 0
    scored = json.loads((study.out / "results/plain/seed-0.json").read_bytes())["tests"]
    assert [test["report"]["languages"]["en"]["n"] for test in scored.values()] == [4, 7]
    assert "another test_limit" in limited(limit=3).err


def test_a_whole_test_set_escapes_the_limit(study):
    tests = {"some": "test.*.jsonl", "all": {"data": "test.en.jsonl", "whole": True}}
    options = {"methods": "plain", "more": {"eval_limit": 4}}
    assert study(test=tests, **options).status == 0
    scored = json.loads((study.out / "results/plain/seed-0.json").read_bytes())["tests"]
    assert [scored[name]["report"]["languages"]["en"]["n"] for name in tests] == [4, 10]
    assert "another whole" in study(test=tests | {"all": "test.en.jsonl"}, **options).err
