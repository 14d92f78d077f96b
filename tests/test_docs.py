"""The README and the guide run as they stand, but on a toy encoder. Every link leads somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import uvicorn

import cosy

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language, page="README.md"):
    text = (ROOT / page).read_text(encoding="utf-8").replace("\\\n", "")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def clone(quick, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    train, distil, toy = cosy.train, cosy.distil, quick | {"max_length": 32}
    monkeypatch.setattr(cosy, "train", lambda **options: train(**options | toy))
    small = {"encoder": quick["encoder"], "epochs": 1, "precision": "fp32"}
    monkeypatch.setattr(cosy, "distil", lambda model, **options: distil(model, **options | small))
    monkeypatch.setattr(uvicorn.Server, "main_loop", _nothing)  # so the server starts, and stops
    return tmp_path


async def _nothing(server):
    pass


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md"])
def test_the_commands_run(clone, run, page):
    lines = [line for block in blocks("sh", page) for line in block.splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("cosy ")]
    assert {command[0] for command in commands} >= {"train", "predict"}
    for command in commands:
        outcome = run(*command, *["--port=0"] * (command[0] == "serve"))
        assert outcome.status == 0 and (outcome.out or outcome.err), outcome.err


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
