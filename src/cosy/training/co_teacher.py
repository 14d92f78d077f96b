"""Use a second, frozen encoder to improve a classifier's pseudo-labels."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cosy import progress
from cosy.arrays import Floats, Ints
from cosy.config.encoders import LABSE, MPNET, short_name, unknown_languages
from cosy.errors import CosyError
from cosy.nn.hardware import Hardware
from cosy.runtime.embeddings import encode_frozen
from cosy.sampling import fixed_sample
from cosy.tasks.classify.calibration import fit_temperature
from cosy.tasks.examples import Examples
from cosy.tasks.task import Task
from cosy.training.linear_start import fit_classifier, out_of_fold_logits
from cosy.training.origin import open_encoder
from cosy.training.pool import Pool

_PARTNERS = {LABSE: MPNET, MPNET: LABSE}
_WEIGHT = 0.4  # of the co-teacher's logits in the mixture
_MAX_ROWS, _MAX_ROWS_PER_LABEL = 2000, 20
_FEWEST_UNLABELLED = 200  # below this, another encoder is not worth its download
_LOGIT_SCALE = 10  # a linear probe's logits are too small for the range of temperatures


@dataclass(frozen=True)
class CoTeacher:
    rows: Ints  # indices of the pool's rows in languages that its encoder covers
    logits: Floats

    @classmethod
    def of(cls, task: Task[Any], labelled: Examples, pool: Pool, hardware: Hardware) -> Self | None:
        """Fit a linear classifier on the partner of the model's encoder, if it has one."""
        name, count = _PARTNERS.get(task.settings.model.encoder), len(task.labels)
        if not name or task.settings.model.second_encoder or not task.has_classes:
            return None
        unknown = set(unknown_languages(name, pool.langs))
        rows = np.flatnonzero([lang not in unknown for lang in pool.langs])
        sample = fixed_sample(labelled, max(_MAX_ROWS, _MAX_ROWS_PER_LABEL * count))
        if len(rows) < _FEWEST_UNLABELLED or len({row.gold for row in sample}) < count:
            return None
        try:
            encoder = open_encoder(name)
        except CosyError as error:
            progress.warn(f"Self-training continues without a second encoder. {error}")
            return None
        progress.note(f"{short_name(name)} helps to label {len(rows):,} unlabelled rows.")
        texts = [row.texts[0] for row in sample + [pool.examples[index] for index in rows]]
        train, unlabelled = np.split(encode_frozen(encoder, texts, hardware), [len(sample)])
        labels = np.array([task.labels.index(str(row.gold)) for row in sample])
        held_out = out_of_fold_logits(train, labels, count, [row.group for row in sample])
        scale = _LOGIT_SCALE / fit_temperature(_LOGIT_SCALE * held_out, labels.tolist())
        return cls(rows, scale * fit_classifier(train, labels, count)(unlabelled))

    def mixed_with(self, logits: Floats) -> Floats:
        mixed = logits.copy()
        mixed[self.rows] += _WEIGHT * (self.logits - logits[self.rows])
        return mixed
