"""A static student beside its teacher and model2vec, on one core: accuracy, speed and size.

    OMP_NUM_THREADS=1 python benchmarks/static.py DATA TEACHERS --peers PYTHON [MEASURE...]

PYTHON has `model2vec[distill,train]`. TEACHERS holds default models in the folders `massive`,
`xsid` and `sib200`. A teacher's outputs are kept in `--work`, and a measure that has a result file
is not taken again. Times are CPU seconds.
"""

import argparse
import csv
import gzip
import json
import os
import pickle
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from random import Random
from statistics import fmean, median

from measuring import COSY, RESULTS, record_missing, run_measured
from robustness import changes

import cosy
from cosy.hub import encoder_folder
from cosy.tasks.examples import Outcome

TEST_ROWS = {"massive": 300, "xsid": 200, "sib200": 100}  # a language
UNSEEN = ("es", "tr", "ja", "th")
MAILS = ("signature", "reply", "forward", "end")


class RememberingModel(cosy.Model):
    """Runs the network only for texts that no earlier run has asked about."""

    def outcomes(self, examples, *, store):
        new = list({e.texts[0]: e for e in examples if e.texts[0] not in self.memory}.values())
        for row in super().outcomes(new, store=store) if new else ():
            self.memory[row.example.texts[0]] = {k: [v[0].copy()] for k, v in row.outputs.items()}
        return [Outcome(example, [], self.memory[example.texts[0]]) for example in examples]


@dataclass(frozen=True)
class Bench:
    data: Path
    teachers: Path
    work: Path
    peers: str
    split: str = "test"

    def rows(self, name: str, split: str, count: int | None = None) -> list[dict]:
        rows = []
        for path in sorted((self.data / name).glob(f"{split}.*.jsonl*")):
            with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
                lang, lines = path.name.split(".")[1], list(map(json.loads, file))
            if name != "massive":  # only MASSIVE's files are shuffled
                Random(0).shuffle(lines)
            rows += [{"text": r["text"], "label": r["label"], "lang": lang} for r in lines[:count]]
        return rows

    def pool(self, name: str) -> list[dict]:
        """Return texts with their languages, and with their labels hidden."""
        rows = self.rows(name, "pool" if name == "massive" else "dev")
        return [{"text": row["text"], "lang": row["lang"]} for row in rows]

    def scored(self, name: str) -> list[dict]:
        return self.rows(name, self.split, TEST_ROWS[name] if self.split == "test" else 200)

    @cache  # noqa: B019
    def teacher(self, name: str) -> RememberingModel:
        model, path = cosy.load(self.teachers / name), self.work / f"{name}.pickle"
        model = RememberingModel(**vars(model))
        model.memory = pickle.loads(path.read_bytes()) if path.exists() else {}
        return model

    def remember(self, name: str) -> None:
        (self.work / f"{name}.pickle").write_bytes(pickle.dumps(self.teacher(name).memory))

    def student(self, name: str, pool: list[dict] | None = None, kind: str = "") -> Path:
        if not (folder := self.work / f"{name}{kind}-student").exists():
            teacher, pool = self.teacher(name), pool or self.pool(name)
            cosy.distil(teacher, static=True, unlabelled=pool, out=folder, quiet=True)
            self.remember(name)
        return folder


def summary(model: cosy.Model, rows: list[dict]) -> dict:
    report = model.evaluate(rows)
    targets = [lang for lang in report["languages"] if lang != "en"]
    shares = {"sent": fmean(report["fallback"].values())} if "fallback" in report else {}
    pooled = model.evaluate([row | {"lang": "en"} for row in rows])["calibration"]["en"]
    numbers = {
        "targets": fmean(report["languages"][lang]["accuracy"] for lang in targets),
        "calibration_error": pooled["error"],
        **shares,
        **{lang: scores["accuracy"] for lang, scores in report["languages"].items()},
    }
    return {name: round(value, 1) for name, value in numbers.items()}


def accuracy(bench: Bench, name: str) -> dict:
    folder, teacher, rows = bench.student(name), bench.teacher(name), bench.scored(name)
    student = cosy.load(folder)
    found = {
        "teacher": summary(teacher, rows),
        "student": summary(student, rows),
        "with_fallback": summary(cosy.load(folder, fallback=teacher), rows),
        "megabytes": round(sum(path.stat().st_size for path in folder.iterdir()) / 1e6, 1),
        "held_out": {key: student.training["teacher"][key] for key in ("curve", "fallback")},
    }
    bench.remember(name)
    return found


def unseen(bench: Bench) -> dict:
    """Score languages that were left out of the pool: two in a known script, and two not."""
    pool = [row for row in bench.pool("massive") if row["lang"] not in UNSEEN]
    student, rows = cosy.load(bench.student("massive", pool, "-unseen")), bench.scored("massive")
    groups: dict[str, list] = {}
    for row, found in zip(rows, student.predict(rows, top_k=1), strict=True):
        groups.setdefault(row["lang"] if row["lang"] in UNSEEN else "seen", []).append((row, found))
    return {
        lang: {
            "accuracy": round(100 * fmean(r["label"] == p["label"] for r, p in pairs), 1),
            "mean_score": round(fmean(p["score"] for _, p in pairs), 3),
            "mean_familiarity": round(fmean(p["familiarity"] for _, p in pairs), 3),
            "over_half": round(100 * fmean(p["score"] > 0.5 for _, p in pairs), 1),
            "wrong_and_over_half": round(
                100 * fmean(p["score"] > 0.5 and r["label"] != p["label"] for r, p in pairs), 1
            ),
        }
        for lang, pairs in groups.items()
    }


def real_text(bench: Bench) -> dict:
    """Score changed rows, for a pool of clean rows and for one in which a tenth are mails.

    The pool's mails have the dev greetings and footers, and the scored ones have the test ones.
    """

    def changed(rows: list[dict], change: str, split: str) -> list[dict]:
        result = []
        for lang in changes.LANGUAGES:
            own = [row for row in rows if row["lang"] == lang]
            texts = changes.changed_texts(change, own, lang, split)
            result += [row | {"text": text} for row, text in zip(own, texts, strict=True)]
        return result

    pool, wrapped = bench.rows("massive", "pool"), []
    for index, change in enumerate(MAILS):
        wrapped += changed(pool[index :: 10 * len(MAILS)], change, "dev")
    mixed = bench.pool("massive") + [{"text": r["text"], "lang": r["lang"]} for r in wrapped]
    folders = {
        "clean_pool": bench.student("massive"),
        "mail_pool": bench.student("massive", mixed, "-mail"),
    }
    scored = {name: changed(bench.scored("massive"), name, bench.split) for name in changes.CHANGES}
    return {
        kind: {
            name: round(cosy.load(folder).evaluate(rows)["average"]["accuracy"], 1)
            for name, rows in scored.items()
        }
        for kind, folder in folders.items()
    }


def rate(work: Callable[[list], object], rows: list, repeats: int = 1) -> int:
    """Return the median rows a CPU second, after a call that warms up."""
    work(rows[:8])
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        work(rows)
        seconds.append(time.process_time() - started)
    return round(len(rows) / median(seconds))


def shuffled_texts(bench: Bench) -> list[str]:
    texts = [row["text"] for row in bench.rows("massive", bench.split)]
    Random(0).shuffle(texts)
    return texts


def speed(bench: Bench) -> dict:
    """Time each model on the same mix of 14 languages. Nothing here is remembered."""
    folder, source, texts = (
        bench.student("massive"),
        bench.teachers / "massive",
        shuffled_texts(bench),
    )
    student, found = cosy.load(folder), {}
    many = list(islice(cycle(texts), 10 * len(texts)))
    found["student_predict_proba"] = rate(student.predict_proba, many, 7)
    found["student_predict"] = rate(student.predict, texts, 3)
    for precision, count in ("bf16", 2000), ("fp32", 500):
        teacher = cosy.load(source, precision=precision)
        found[f"teacher_{precision}"] = rate(teacher.predict_proba, texts[:count])
        both = cosy.load(folder, fallback=teacher)
        found[f"with_fallback_{precision}"] = rate(both.predict_proba, texts[: 4 * count])
        del teacher, both
    return found | commands(bench)


def commands(bench: Bench) -> dict:
    folder, texts, found = bench.student("massive"), shuffled_texts(bench), {}
    sheet, line = bench.work / "rows.csv", bench.work / "one.txt"
    for count in 100_000, 1_000_000:
        with sheet.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("id", "text"), *enumerate(islice(cycle(texts), count))])
        cost = cpu_cost(
            "predict", folder, sheet, "--out", bench.work / "out.csv", "--overwrite", repeats=3
        )
        found[f"csv_{count}"] = cost | {"rows_per_second": round(count / cost["cpu_seconds"])}
    line.write_text(texts[0], encoding="utf-8")
    found["cold_student"] = cpu_cost("predict", folder, line, repeats=5)
    found["cold_teacher"] = cpu_cost("predict", bench.teachers / "massive", line, repeats=1)
    return found


# A child's peak memory starts at its parent's, so a small process stands between them.
_MEASURED = """
import os, subprocess, sys
usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(usage[2].ru_utime + usage[2].ru_stime, usage[2].ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(usage[1]))
"""


def cpu_cost(*arguments: object, repeats: int) -> dict:
    command = [COSY[0], "-c", _MEASURED, *COSY, *arguments]
    runs = [list(map(float, run_measured(command, None)[1].split())) for _ in range(repeats)]
    seconds, kilobytes = map(median, zip(*runs, strict=True))
    return {"cpu_seconds": round(seconds, 2), "peak_mb": round(kilobytes * 1024 / 1e6)}


def model2vec(bench: Bench) -> dict:
    job = {
        "encoder": str(encoder_folder("sentence-transformers/LaBSE")),
        "train": bench.rows("massive", "train8"),
        "test": bench.scored("massive"),
        "timed": shuffled_texts(bench),
    }
    command = [bench.peers, Path(__file__).with_name("static_peer.py")]
    environment = os.environ | {"TOKENIZERS_PARALLELISM": "false", "RAYON_NUM_THREADS": "1"}
    done = subprocess.run(
        command,
        input=json.dumps(job),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        env=environment,
    )
    return json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("teachers", type=Path)
    parser.add_argument("measures", nargs="*")
    parser.add_argument("--peers", default=COSY[0], help="A Python that has model2vec.")
    parser.add_argument("--work", type=Path, default=Path("runs/static"))
    parser.add_argument("--split", choices=["test", "dev"], default="test")
    options = parser.parse_intermixed_args()
    options.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.data, options.teachers, options.work, options.peers, options.split)
    measures = {name: partial(accuracy, bench, name) for name in TEST_ROWS}
    measures |= {m.__name__: partial(m, bench) for m in (unseen, real_text, model2vec, speed)}
    results = RESULTS / "static" if options.split == "test" else options.work / "dev-results"
    record_missing(measures, options.measures, results)


if __name__ == "__main__":
    main()
