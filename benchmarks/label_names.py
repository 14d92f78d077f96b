"""Train from label names, with and without unlabelled rows, and score in the target languages.

    python benchmarks/label_names.py DATA massive xsid sib200 brighter

The baselines are each encoder's cosine to the bare name and, with --peer-python, zero-shot SetFit.
Since the encoders stay frozen, each text is encoded only once for all the runs on a set.
label_descriptions.yaml is model-written.
"""

import argparse
import math
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml
from scoreboard.measure import Bench
from scoreboard.sets import SETS
from sklearn.metrics import f1_score

import cosy
from cosy.arrays import l2_normalize, softmax
from cosy.config.encoders import LABSE, MPNET, short_name
from cosy.runtime.torch_backend import TorchBackend
from cosy.tasks.classify.calibration import calibration
from cosy.tasks.classify.names import names_as_texts
from cosy.tasks.examples import Example

TEST_ROWS = 100  # of each language
DESCRIPTIONS = yaml.safe_load(Path(__file__).with_name("label_descriptions.yaml").read_text())
BOARD = {"massive": "massive", "xsid": "xsid", "sib200": "sib200-70", "brighter": "brighter"}


def encode_each_text_once() -> None:
    encode, known = TorchBackend.encode, {}

    def remembering(backend, rows, *head):
        keys = [row.source.text for row in rows]
        if new := {key: row for key, row in zip(keys, rows, strict=True) if key not in known}:
            known.update(zip(new, encode(backend, list(new.values()), *head), strict=True))
        return np.stack([known[key] for key in keys])

    TorchBackend.encode = remembering


def unlabelled(name: str, data: Path) -> list[dict]:
    """Return the scoreboard's pool. A set with none gives the texts of its English train rows."""
    chosen = replace(SETS[BOARD[name]], rows=None)
    if chosen.pool:
        return chosen.pool_rows(data)
    return [{"text": row["text"]} for row in chosen.training_rows(data, 0)[:700]]


def show(title: str, logits: np.ndarray, gold: list, labels: list[str], *, scores=True) -> None:
    if isinstance(gold[0], list):
        truth = np.array([[label in own for label in labels] for own in gold])
        print(f"  {title}: macro-F1 {100 * f1_score(truth, logits > 0, average='macro'):.1f}")
        return
    predicted, confidence = np.array(labels)[logits.argmax(axis=1)], softmax(logits).max(axis=1)
    right = predicted == np.array(gold)
    line = f"  {title}: accuracy {100 * right.mean():.1f}"
    if scores:
        line += f", mean score {100 * confidence.mean():.1f}"
        line += f", calibration error {calibration(confidence, right)['error']:.1f}"
        line += f", gold labels never predicted {len(set(gold) - set(predicted))}/{len(set(gold))}"
    print(line, flush=True)


def show_setfit(bench: Bench, labels: list[str], test: list[dict]) -> None:
    """Train as SetFit's zero-shot guide does, on eight copies of a template for each name."""
    spelt = names_as_texts(labels)
    rows = [{"text": f"This sentence is {spelt[label]}", "label": label} for label in labels] * 8
    for encoder in (LABSE, MPNET):
        job = bench.job("classify", encoder, 0, math.inf, languages=[], rows=rows, scored=test)
        predicted = bench.launch("SetFit", job)["predictions"]["default"]
        right = [own["label"] == row["label"] for own, row in zip(predicted, test, strict=True)]
        print(f"  SetFit, {short_name(encoder)}: accuracy {100 * np.mean(right):.1f}", flush=True)


def measure(name: str, data: Path, peer_python: str | None) -> None:
    chosen = replace(SETS[BOARD[name]], rows=None, test_rows_each=None)
    key, by_language = "label" if chosen.task == "classify" else "labels", chosen.test_rows(data)
    del by_language["en"]
    # The files are parallel, so each language gets a sample of its own.
    test = [r for k, rows in by_language.items() for r in random.Random(k).sample(rows, TEST_ROWS)]
    train, gold = chosen.training_rows(data, 0), [row[key] for row in test]
    labels = sorted({str(label) for row in train for label in np.ravel(row[key])})
    pool, texts = unlabelled(name, data), [row["text"] for row in test]
    runs = {
        "names": {"labels": labels},
        "names, unlabelled": {"labels": labels, "unlabelled": pool},
    }
    if name in DESCRIPTIONS:
        runs["descriptions"] = {"labels": DESCRIPTIONS[name]}
        runs["descriptions, unlabelled"] = {"labels": DESCRIPTIONS[name], "unlabelled": pool}
    print(f"{name}: {len(labels)} labels, {len(test):,} test rows, {len(pool):,} unlabelled")
    if peer_python and chosen.task == "classify":
        show_setfit(Bench(data, Path("runs/embeddings"), peer_python, "cpu"), labels, test)
    for title, options in runs.items():
        model = cosy.train(task=chosen.task, languages=list(by_language), quiet=True, **options)
        assert model.task.settings.model.second_encoder and model.labels == labels
        features = model.featurize([Example(0, "und", "", (text,)) for text in texts])
        embeddings, head = model.backend.encode(features), model.backend.network.head
        logits = head.from_pooled(model.backend.hardware.tensor(embeddings)).detach().cpu().numpy()
        show(title, logits, gold, labels)
        if title == "names" and chosen.task == "classify":
            spelt = [Example(0, "en", "", (text,)) for text in names_as_texts(labels).values()]
            names = model.backend.encode(model.featurize(spelt))
            halves = zip(np.hsplit(embeddings, 2), np.hsplit(names, 2), strict=True)
            for encoder, (rows, anchors) in zip(("labse", "mpnet"), halves, strict=True):
                show(
                    f"cosine, {encoder}", rows @ l2_normalize(anchors).T, gold, labels, scores=False
                )
        elif title == "names":
            show("every label", np.ones_like(logits), gold, labels)
        del model, head


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="+", choices=BOARD)
    parser.add_argument("--peer-python", help="a Python that has SetFit")
    arguments = parser.parse_args()
    encode_each_text_once()
    for name in arguments.sets:
        measure(name, arguments.data, arguments.peer_python)


if __name__ == "__main__":
    main()
