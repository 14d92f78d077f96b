"""The README's examples run as they stand, but on a toy encoder; and every link leads somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import cosy

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", readme, re.DOTALL)


@pytest.fixture
def clone(quick, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    train = cosy.train
    toy = quick | {"max_length": 32}
    monkeypatch.setattr(cosy, "train", lambda **options: train(**options | toy))
    return tmp_path


def test_the_readmes_commands_run(clone, run):
    lines = [line for block in blocks("sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("cosy ")]
    assert {command[0] for command in commands} >= {"train", "predict"}
    for command in commands:
        outcome = run(*command)
        assert outcome.status == 0 and outcome.out, outcome.err


def test_the_readmes_python_runs(clone, capsys):
    (code,) = blocks("python")
    exec(code, {})
    assert capsys.readouterr().out and (clone / "why.html").is_file()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
