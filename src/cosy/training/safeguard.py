"""Fit a linear probe as the head's start, validate the run, and revert if training was worse."""

from collections import Counter
from dataclasses import replace
from functools import partial
from statistics import fmean

from torch import Tensor

from cosy import progress
from cosy.config.defaults import MOST_FITTED_ROWS
from cosy.nn.head import FittableHead
from cosy.sampling import fixed_sample, folds
from cosy.training.duplicates import near_duplicate_groups
from cosy.training.joint_validation import JointValidation
from cosy.training.linear_start import FOLDS, cross_fit, head_logits
from cosy.training.run import Run
from cosy.training.stage import best_epoch
from cosy.training.stages import trained_weights
from cosy.training.validation import CrossValidation, OnDevRows, Validation

_ROWS_TO_FIT, _ROWS_TO_FIT_PER_LABEL = 4000, 50


def plan_linear_start_and_validation(run: Run) -> None:
    validations, scores = zip(*map(_start_head, run.parts), strict=True)
    validation: Validation | JointValidation | None = validations[0]
    if run.targets:
        starts = {part.model.target: part.model.training["start_scores"] for part in run.targets}
        run.model.training["start_scores"] = starts
        validation = JointValidation(run, validations) if any(validations) else None
    if run.splits.dev:
        run.supervised = replace(run.supervised, dev_score=validation)
    start = None
    if None not in scores:
        start = fmean(scores), trained_weights(run.backend.network)
        where = "in cross-validation" if run.splits.cross_validates else "on the dev rows"
        progress.note(f"A linear model has {run.task.dev_metric} {start[0]:.1f} {where}.")
    if validation:
        # It may restore the starting weights, so it precedes every step that reads them.
        run.after_fitting.insert(0, partial(_validate, run, validation, start))


def _start_head(run: Run) -> tuple[Validation | None, float | None]:
    """Fit one head if it is linear. Return its validation, and its score before training."""
    task, splits, head, scores = run.task, run.splits, run.head, None
    validation: Validation | None = None
    if splits.dev:
        validation = OnDevRows(run.model, splits.dev, run.dev_features, by_rows=splits.holds_out)
    has_new_labels = run.kept_logits is None or len(run.kept_logits) < len(task.labels)
    needs_fit = run.settings.training.head_start == "linear" and has_new_labels
    if isinstance(head, FittableHead) and splits.train and (needs_fit or splits.cross_validates):
        validation = _fit_head(run, head, has_new_labels=has_new_labels) or validation
        # A run with another objective may rightly score less than its start.
        has_weights = isinstance(run.settings.loss.class_weights, dict)
        if validation and not (run.objective.has_custom_loss or has_weights):
            scores = validation.start_scores()
    inherited = run.saved and not scores and run.saved.held_out_scores(task.name, run.model.target)
    run.model.training["start_scores"] = scores or inherited or None
    return validation, scores[task.dev_metric] if scores else None


def _fit_head(
    run: Run, head: FittableHead[object], *, has_new_labels: bool
) -> CrossValidation | None:
    """Fit the head to the frozen embeddings, and cross-validate it if there is no dev set."""
    task, rows = run.task, run.splits.train
    max_rows = min(MOST_FITTED_ROWS, max(_ROWS_TO_FIT, _ROWS_TO_FIT_PER_LABEL * len(task.labels)))
    sample = fixed_sample(run.features, None if run.splits.cross_validates else max_rows)
    run.backend.network.eval()
    embeddings = run.backend.encode(sample, run.model.head)
    targets = [row.target for row in sample]
    pooled = run.backend.hardware.tensor(embeddings)
    if has_new_labels:
        head.fit(pooled, targets, run.kept_logits or ())
    if not run.splits.cross_validates:
        return None
    strata = [task.schema.stratum(row) for row in rows]
    fold_of = folds(near_duplicate_groups(rows, strata, embeddings[: len(rows)]), strata, FOLDS)
    # Most rows need another of their label in another fold, from which it can be learnt.
    labels = strata if task.has_classes else [""] * len(strata)
    fold_counts = Counter(label for label, _ in set(zip(labels, fold_of, strict=True)))
    if 2 * sum(fold_counts[label] > 1 for label in labels) <= len(labels):
        progress.note("There are too few rows of each label to estimate a score. Give --dev.")
        return None
    logits = cross_fit(partial(head_logits, head, pooled, targets), fold_of, len(sample))
    return CrossValidation(run.model, rows, run.features[: len(rows)], *logits)


def _validate(
    run: Run,
    validation: Validation | JointValidation,
    start: tuple[float, dict[str, Tensor]] | None,
) -> None:
    """Score and calibrate the model, after restoring its linear start if that was clearly better.

    Training gains most in the target languages, which a small drop in English should not undo.
    """
    model, score = run.model, best_epoch(run.history).dev_score if run.history else None
    score = validation() if score is None else score
    if start:
        model.training["linear_start"] = start[0]
    if start and score < start[0]:
        scores = (
            f"its {model.task.dev_metric} on {validation.rows_name} is {score:.1f}, "
            f"and a linear model had {start[0]:.1f}"
        )
        learning_rate = run.settings.training.learning_rate
        advice = f"a learning_rate below {learning_rate:g}, or check the labels"
        if start[0] - score <= validation.noise:
            progress.warn(
                f"Training may not have helped: {scores}. On so few rows that can be chance, "
                f"so the trained weights are saved. Try more dev rows, {advice}."
            )
        else:
            progress.warn(
                f"Training made the model worse: {scores}. "
                f"The starting weights are saved instead. Try {advice}."
            )
            run.backend.network.load_state_dict(start[1], strict=False)
            model.training["kept_epoch"], score = 0, validation()
    model.scores["dev"] = validation.report(score)
