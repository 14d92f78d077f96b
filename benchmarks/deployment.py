"""What a model costs to predict with, beside its exports: `python benchmarks/deployment.py DATA`.

Run it on an idle machine.
"""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean

from measuring import COSY, record_missing, run_measured

from cosy.config.encoders import MINILM, XLM_R
from cosy.sampling import fixed_sample

LANGUAGES = ("ar", "de", "en", "ru", "zh")
ROWS_EACH = 80
ARMS = {  # a method, and any flags to export it with
    XLM_R: [("plain", None), ("cosy", None), ("cosy", []), ("cosy", ["--int8"])],
    MINILM: [
        ("plain", None),
        ("cosy", None),
        ("plain", ["--int8"]),
        ("plain", ["--int8", "--vocabulary"]),
    ],
}


def costs(data: Path, encoder: str) -> dict[str, object]:
    """Each arm is a whole `cosy predict` in fp32, parsing included, and again with one row."""
    files = {
        split: [data / f"sib200/{split}.{lang}.jsonl" for lang in LANGUAGES]
        for split in ("dev", "test")
    }
    lines = [
        line
        for path in files["test"]
        for line in fixed_sample(path.read_bytes().splitlines(True), ROWS_EACH)
    ]
    result, originals = {}, {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (every := folder / "rows.jsonl").write_bytes(b"".join(lines))
        (one := folder / "row.jsonl").write_bytes(lines[0])
        for method, flags in ARMS[encoder]:
            arm, model = (
                " ".join([method, *(() if flags is None else ("export", *flags))]),
                folder / method,
            )
            training = ["--task=classify", "--train", data / "sib200/train.en.jsonl", "--limit=70"]
            training += ["--epochs=1", "--encoder", encoder, "--method", method, "--resume"]
            if flags is None:
                run_measured([*COSY, "train", *training, "--out", model], None)
            else:
                words = [data / f"xnli/dev.{lang}.*" for lang in LANGUAGES] + files["dev"]
                words = words if "--vocabulary" in flags else []
                run_measured([*COSY, "export", model, "--out", folder / arm, *flags, *words], None)
                model = folder / arm
            predict = [*COSY, "predict", model, "--precision=fp32"]
            start = run_measured([*predict, one], None)[0]["seconds"]
            cost, printed = run_measured([*predict, every], None, kept=None)
            labels = [json.loads(line)["label"] for line in printed.splitlines()]
            result[arm] = cost | {
                "seconds_to_start": start,
                "size_mb": round(sum(path.stat().st_size for path in model.rglob("*")) / 1e6, 1),
                "accuracy": share_equal(labels, [json.loads(line)["label"] for line in lines]),
                "unchanged": share_equal(labels, originals.setdefault(method, labels)),
            }
            print(arm, result[arm], flush=True)
    return {"rows": len(lines), "arms": result}


def share_equal(ours: list[str], theirs: list[str]) -> float:
    return 100 * fmean(a == b for a, b in zip(ours, theirs, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder described in docs/results.md")
    data = parser.parse_args().data
    names = {"deployment-xlm-r": XLM_R, "deployment-minilm": MINILM}
    record_missing({name: partial(costs, data, encoder) for name, encoder in names.items()}, [])


if __name__ == "__main__":
    main()
