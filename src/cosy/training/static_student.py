"""Fit a static student, and calibrate it on unlabelled rows that it has not seen."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cosy import progress
from cosy.arrays import Bools, Floats, Ints
from cosy.blocks import Block
from cosy.config.settings import Settings
from cosy.errors import CosyError, listed
from cosy.io.write.local_paths import public_name
from cosy.nn.outputs import MAIN_HEAD, head_name
from cosy.runtime.model import Model
from cosy.runtime.predictor import Predictor
from cosy.runtime.static_backend import Reading, StaticBackend
from cosy.runtime.static_predictions import Answers, Texts
from cosy.sampling import folds
from cosy.static.fitting import fit_table
from cosy.static.folding import Cleaning, Joined
from cosy.static.table import NgramTable
from cosy.static.tasks import decoder_of, static_task
from cosy.tasks.classify.familiarity import distance_quantiles
from cosy.tasks.examples import Examples
from cosy.tasks.task import Task
from cosy.training.pool import Pool
from cosy.training.pool_report import agreement_by_language
from cosy.training.static_lessons import Lessons, ask_teacher

_SETTINGS = {
    "method": "static", "encoder": "character n-grams", "syntax": False, "text_prefix": "",
    "pooling": "mean", "pairs_apart": False, "matching": False,
}  # fmt: skip
_FOLDS, _MIN_POOL, _ENOUGH_HELD_OUT = 10, 20, 2000
_FEW_ROWS = 500  # in a language
_CURVE = (0.25, 0.5, 1.0)  # the shares of the pool that the learning curve tries
# The fallback gets the fewest rows that bring the agreement to the first share, up to the second.
_WANTED_AGREEMENT, _MAX_FALLBACK_SHARE = 0.99, 0.15
_MIN_AGREEMENT = 0.8  # which a weak student must reach, however many rows that takes


def fit_student(teacher: Predictor, pool: Pool, train: Examples) -> Model:
    if len(pool.examples) < _MIN_POOL:
        raise CosyError(
            f"A static student knows only the text that it has seen, and --unlabelled has "
            f"{len(pool.examples)} distinct rows. Give at least {_MIN_POOL}, and if you can, "
            "thousands in each language."
        )
    kept = teacher.task.settings.model.model_dump(include={"task", "target", "clean"})
    settings = Settings.of(_SETTINGS | kept | {"max_length": teacher.task.max_length})
    task, cleaning = static_task(replace(teacher.task, settings=settings)), settings.model.clean
    if few := [lang for lang, count in Counter(pool.langs).items() if count < _FEW_ROWS]:
        progress.warn(
            f"There are under {_FEW_ROWS} unlabelled rows in {listed(sorted(few), 8)}. A static "
            "student needs thousands in a language to come close to its teacher there."
        )
    lessons = ask_teacher(teacher, pool.examples + train)

    fold = np.array(folds(range(len(pool.examples)), pool.langs, _FOLDS))
    used = range(min(_FOLDS, math.ceil(_ENOUGH_HELD_OUT * _FOLDS / len(fold))))
    held_out = np.concatenate([np.flatnonzero(fold == number) for number in used])
    with progress.bar("Fitting the student", 1 + len(_CURVE)) as advance:
        table, trials = fit_table(lessons.labelled, lessons.sentences, cleaning), []
        for share in _CURVE:
            advance(1)
            reading = _held_out_reading(lessons, fold, used, share, cleaning)
            trials.append(_Trial(task, table, lessons, reading, held_out))
    backend = replace(trials[-1].backend, fallback_below=trials[-1].thresholds())
    student = Model(
        task=trials[-1].task, backend=backend, syntax=None, train_language=teacher.train_language
    )
    source = teacher.task.settings.model
    speeds = round(lessons.rows_per_second, 1), _speed(student, pool)
    student.training = {
        "rows": len(train),
        "encoder_licence": teacher.training.get("encoder_licence"),
        "teacher": {
            "name": f"{source.method} on {public_name(source.encoder)}",
            "encoders": [public_name(n) for n in (source.encoder, source.second_encoder) if n],
            "teacher": {"megabytes": _megabytes(teacher), "rows_per_second": speeds[0]},
            "student": {"megabytes": round(table.megabytes, 1), "rows_per_second": speeds[1]},
            **_agreement_record(trials, pool, held_out, backend),
        },
    }
    return student


def _agreement_record(
    trials: Sequence["_Trial"], pool: Pool, held_out: Ints, backend: StaticBackend
) -> dict[str, Any]:
    *_, half, full = trials
    langs, sizes = [pool.langs[index] for index in held_out], Counter(pool.langs)
    languages = agreement_by_language(langs, full.agreements.tolist())
    for lang, stats in agreement_by_language(langs, half.agreements.tolist()).items():
        languages[lang] |= {"unlabelled": sizes[lang], "with_half": stats["agreement"]}
    learnt = (1 - 1 / _FOLDS) * len(pool.examples)
    is_passed_on = np.isin(np.arange(len(held_out)), full.answers(backend).doubtful())
    return {
        "unlabelled": len(pool.examples),
        "languages": languages,
        "targets": dict(zip(full.task.targets, map(_percent, full.by_head), strict=False)),
        "curve": [
            {"rows": round(share * learnt), "agreement": _percent(trial.agreements)}
            for share, trial in zip(_CURVE, trials, strict=True)
        ],
        "fallback": {
            "share": _percent(is_passed_on),
            "agreement": _percent(full.agreements | is_passed_on),
        },
    }


def _held_out_reading(
    lessons: Lessons, fold: Ints, used: Sequence[int], share: float, cleaning: Cleaning
) -> Reading:
    """Read each used fold with a table that has learnt that share of the other folds."""
    labelled, scores = lessons.labelled, []
    always = np.arange(len(fold), len(labelled.texts))  # the rows of --train
    for number in used:
        others = np.random.default_rng(number).permutation(np.flatnonzero(fold != number))
        learnt = np.append(others[: math.ceil(share * len(others))], always)
        table = fit_table(labelled.subset(learnt), None, cleaning)
        scores.append(table(Joined.of(labelled.subset(np.flatnonzero(fold == number)).texts)))
    values, _, distances = map(np.concatenate, zip(*scores, strict=True))
    return Reading(values, distances, [])


class _Trial:
    """Calibrates a student on its reading of held-out rows, and compares it with its teacher."""

    def __init__(
        self, task: Task[Any], table: NgramTable, lessons: Lessons, reading: Reading, rows: Ints
    ) -> None:
        self.task, self._reading = task, reading
        theirs = [logits[rows] for logits in lessons.teacher_logits]
        widths = {
            head_name(k): logits.shape[1] for k, logits in zip(task.parts, theirs, strict=True)
        }
        top = reading.values[:, : theirs[0].shape[1]].max(axis=1)
        evidence = max(0.0, float(np.median(top))) * next(iter(task.parts.values())).has_classes
        quantiles = distance_quantiles(reading.distances)
        self.backend = StaticBackend(
            table, lessons.usual_sentences, evidence, widths, quantiles, {}
        )
        before = self.answers(self.backend).parts
        states = [
            decoder_of(p.task).calibrated(p.logits, z) for p, z in zip(before, theirs, strict=True)
        ]
        targets = dict(zip(task.targets, states, strict=False))
        self.task = replace(
            task, state=task.state.changed(targets=targets) if targets else states[0]
        )
        self._parts = self.answers(self.backend).parts
        self.by_head = [
            _agreements(teacher.task, logits, student)
            for teacher, logits, student in zip(before, theirs, self._parts, strict=True)
        ]
        self.agreements: Bools = np.all(self.by_head, axis=0)

    def answers(self, backend: StaticBackend) -> Answers:
        return Answers(self.task, MAIN_HEAD, backend, self._reading)

    def thresholds(self) -> dict[str, float]:
        """Return the certainty that each head needs. The heads share the fallback's rows."""
        thresholds, size = {}, len(self.agreements)
        for part, agreements in zip(self._parts, self.by_head, strict=True):
            order = np.argsort(certainty := part.certainty(), kind="stable")
            mistakes_left = np.cumsum(~agreements[order][::-1])[::-1]
            wanted, needed = (
                int((mistakes_left > (1 - agreement) * size).sum())
                for agreement in (_WANTED_AGREEMENT, _MIN_AGREEMENT)
            )
            count = max(needed, min(wanted, int(_MAX_FALLBACK_SHARE * size / len(self._parts))))
            thresholds[part.head] = float(certainty[order[count]])
        return thresholds


def _agreements(teacher: Task[Any], logits: Floats, student: Answers) -> Bools:
    theirs = Block(decoder_of(teacher).columns(logits, None, with_scores=False), len(logits))
    ours = student.predictions(None, with_scores=False)
    return np.array(list(map(teacher.decoder.agree, theirs, ours)))


def _percent(flags: Bools) -> float:
    return round(100 * float(flags.mean()), 1)


def _megabytes(model: Predictor) -> int | None:
    paths = model.folder.rglob("*") if model.folder else ()
    return round(sum(path.stat().st_size for path in paths if path.is_file()) / 1e6) or None


def _speed(student: Predictor, pool: Pool) -> int:
    rows, started = Texts.of(pool.examples[:_ENOUGH_HELD_OUT]), time.perf_counter()
    student.predict_texts(rows, 1, store=False, with_scores=False)
    return round(len(rows.ids) / (time.perf_counter() - started))
