"""The default model beside its exports: `python benchmarks/deployment.py DATA`.

Run it on an idle machine.
"""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean

from measuring import COSY, record_missing, run_measured

from cosy.sampling import fixed_sample

MODEL = Path("runs/sib200-default")
EXPORT_ROWS = 60


def rows_by_language(data: Path) -> dict[str, list[dict]]:
    return {
        path.suffixes[0][1:]: list(map(json.loads, path.read_text("utf-8").splitlines()))
        for path in sorted(data.glob("sib200/test.*.jsonl"))
    }


def exports(data: Path) -> dict[str, object]:
    """Each arm is a whole `cosy predict`, parsing included."""
    training = ["--task=classify", "--train", data / "sib200/train.en.jsonl", "--resume"]
    run_measured([*COSY, "train", *training, "--out", MODEL], None)
    rows = [
        row for own in rows_by_language(data).values() for row in fixed_sample(own, EXPORT_ROWS)
    ]
    result, original = {}, None
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (file := folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        arms = {"torch, fp32": (MODEL, "--precision=fp32"), "torch, auto": (MODEL,)}
        for kind, flags in {"fp32": [], "int8": ["--int8"]}.items():
            run_measured([*COSY, "export", MODEL, "--out", folder / kind, *flags], None)
            arms[f"ONNX, {kind}"] = (folder / kind,)
        for arm, (model, *flags) in arms.items():
            cost, lines = run_measured([*COSY, "predict", model, file, *flags], None, kept=None)
            labels = [json.loads(line)["label"] for line in lines.splitlines()]
            original = original or labels
            result[arm] = cost | {
                "size_mb": round(sum(p.stat().st_size for p in model.rglob("*")) / 1e6),
                "accuracy": share_equal(labels, [row["label"] for row in rows]),
                "unchanged": share_equal(labels, original),
            }
    return {"rows": len(rows), "arms": result}


def share_equal(ours: list[str], theirs: list[str]) -> float:
    return 100 * fmean(a == b for a, b in zip(ours, theirs, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder described in docs/results.md")
    options = parser.parse_args()
    record_missing({"export": partial(exports, options.data)}, [])


if __name__ == "__main__":
    main()
