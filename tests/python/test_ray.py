"""Runs the Ray example on two local workers. Ray is no dependency, so this is usually skipped."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pandas
import pytest

import cosy
from tests import toys

EXAMPLE = Path(__file__).parents[2] / "examples/label_with_ray.py"
# A cluster of its own, on the loopback address, that reports nothing.
LOCAL = {
    "RAY_ADDRESS": "local",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_DATA_USAGE_DISABLED": "1",
    "RAY_DATA_USAGE_CLUSTER_METRICS_DISABLED": "1",
}


@pytest.mark.skipif(not find_spec("ray"), reason="needs ray[data]")
def test_two_workers_label_as_predict_does(model_for, tmp_path):
    model, texts = model_for("classify"), [row["text"] for row in toys.rows("classify", 400)]
    texts[::25] = ["", None] * 8
    rows = pandas.DataFrame({"id": range(400), "text": texts})
    (data := tmp_path / "data").mkdir()
    for part in range(4):
        rows[part::4].to_parquet(data / f"{part}.parquet", index=False)
    # Without this file, Ray asks the clouds' metadata services which cloud it is in.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    paths = {"HOME": str(tmp_path), "PYTHONPATH": str(Path(cosy.__file__).parents[1])}
    command = [sys.executable, EXAMPLE, model.folder, data, tmp_path / "out", "--batch-size=50"]
    subprocess.run(command, env=os.environ | LOCAL | paths, check=True, timeout=150)

    labelled = pandas.read_parquet(tmp_path / "out").sort_values("id", ignore_index=True)
    expected = model.predict(rows, as_frame=True)
    assert labelled["predicted_label"].equals(expected["label"])
    assert labelled["predicted_score"].tolist() == pytest.approx(
        expected["score"].tolist(), abs=1e-4
    )
    assert labelled["predicted_error"].notna().sum() == 16
