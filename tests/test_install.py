"""What a wheel holds must be enough, with the checkout out of sight."""

import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
USE = """
import sys
import cosy

rows = [{"text": f"The {noun} sleeps.", "label": noun} for noun in ("dog", "cat")] * 2
cosy.train(task="classify", train=rows, out="model", encoder=sys.argv[1], method="cosy", holdout=0,
           epochs=1)
model = cosy.load("model")
cosy.explain(model, ["Der Hund schläft."]).save("why.html")
print(cosy.__file__, model.predict(["Der Hund schläft."])[0]["label"], sep="\\n")
"""


@pytest.mark.pretrained
def test_an_installed_wheel_trains_predicts_and_explains(encoders, tmp_path):
    def output(*command, **variables):
        options = {"cwd": tmp_path, "env": os.environ | variables, "encoding": "utf-8"}
        return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout

    site, pip = tmp_path / "site", (sys.executable, "-m", "pip", "--quiet")
    output(*pip, "wheel", "--no-deps", "--no-build-isolation", ROOT)
    output(*pip, "install", "--no-deps", "--target", site, *tmp_path.glob("*.whl"))

    used = output(sys.executable, "-c", USE, encoders["bert"], PYTHONPATH=str(site))
    home, label = used.splitlines()
    assert Path(home).is_relative_to(site) and label in {"dog", "cat"}
    assert "nsubj" in (tmp_path / "why.html").read_text(encoding="utf-8")
    assert output(site / "bin/cosy", "--version", PYTHONPATH=str(site)).startswith("cosy ")
    data = [path for path in (ROOT / "src").rglob("*.*") if path.suffix not in {".py", ".pyc"}]
    assert [path for path in data if not (site / path.relative_to(ROOT / "src")).exists()] == []


def test_the_serving_package_is_the_same_code_and_needs_no_torch(tmp_path):
    command = [sys.executable, "-m", "pip", "--quiet", "wheel", "--no-deps", "--no-build-isolation"]
    subprocess.run([*command, ROOT / "serving"], cwd=tmp_path, check=True)
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        assert "cosy/runtime/server/page.html" in wheel.namelist()
    ours, whole = (
        tomllib.loads((own / "pyproject.toml").read_text())["project"]
        for own in (ROOT / "serving", ROOT)
    )
    extras = whole["optional-dependencies"]
    assert set(ours["dependencies"]) <= {*whole["dependencies"], *extras["onnx"], *extras["serve"]}
    assert not [
        name
        for name in ours["dependencies"]
        if name.startswith(("torch", "transformers", "accelerate"))
    ]
