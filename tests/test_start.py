import json
import os
import subprocess
import sys

import pytest

import cosy
from tests import toys

WITHOUT_SLOW_IMPORTS = """
import sys
sys.modules.update(dict.fromkeys(["transformers", "huggingface_hub", "torch._dynamo"]))
from cosy.cli.main import main
main()
"""


def test_a_model_and_its_parser_predict_without_transformers_or_long_spins(trained):
    model, folder = trained("classify")
    text = toys.rows("classify", 1)[0]["text"]
    variables = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_SLOW_IMPORTS, "predict", folder],
        env=variables | {"OMP_DISPLAY_ENV": "VERBOSE"},
        input=text,
        capture_output=True,
        text=True,
    )
    assert json.loads(done.stdout)["scores"] == pytest.approx(model.predict([text])[0]["scores"])
    assert "GOMP_SPINCOUNT = '1000'" in done.stderr or "GOMP_SPINCOUNT" not in done.stderr


@pytest.mark.parametrize("command", ["train", "adapt", "distil", "export"])
def test_a_command_passes_its_threads_on(run, monkeypatch, command):
    def twin(*model, threads, **others):
        raise cosy.CosyError(f"{threads} threads")

    monkeypatch.setattr(cosy, command, twin, raising=False)
    words = ["model"] * (command != "train") + ["--train=rows"] * (command != "export")
    assert run(command, *words, "--out=out", "--threads=3").err == "error: 3 threads\n"
