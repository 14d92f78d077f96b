"""Run `cosy evaluate`: read, predict without thresholds, build the report and write its files."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cosy import progress
from cosy.errors import CosyError, check_positive
from cosy.io.read.languages import base_language
from cosy.io.read.sources import Data, Reader
from cosy.io.write.files import write_atomically
from cosy.io.write.pages import check_page_name
from cosy.io.write.sheets import check_output_file
from cosy.processes import current_group
from cosy.runtime.evaluation.comparison import check_comparable, compare, compare_targets
from cosy.runtime.evaluation.estimate import estimate
from cosy.runtime.evaluation.precision import check_precision_target, find_thresholds, min_scores_of
from cosy.runtime.evaluation.rows import by_target, read_data, unknown_among, with_guessed_languages
from cosy.runtime.predictor import Predictor
from cosy.runtime.report import Report, build_report
from cosy.runtime.review.page import report_page
from cosy.runtime.review.sheets import find_mistakes, write_mistakes
from cosy.runtime.saving import folder_for_thresholds, save_min_scores
from cosy.runtime.static_predictions import fallback_shares
from cosy.tasks.metrics import Scored

_MOSTLY = 50  # per cent


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """Holds the arguments of `Model.evaluate`."""

    model: Predictor
    limit: int | None
    per_label: bool
    page: Path | None
    sheet: Path | None
    overwrite: bool
    old: Predictor | None
    precision_target: float | None
    saves_thresholds: bool

    def run(self, reader: Reader, data: Data) -> Report:
        model, group, page, sheet = self.model, current_group(), self.page, self.sheet
        self._check()
        names, examples, is_labelled = read_data(model.task, reader, data, self.limit)
        if not is_labelled:
            self._check_without_labels(names[0])
        if sheet:
            group.on_main(lambda: check_output_file(sheet, names, overwrite=self.overwrite))
        predictions = model.predict_examples(examples)
        rows: Scored[Any] = list(zip(examples, predictions, strict=True))
        rows = rows if is_labelled else with_guessed_languages(model, rows)
        report = self._scores(rows) if is_labelled else estimate(model.task, rows)
        if model.fallback:
            report["fallback"] = fallback_shares([example for example, _ in rows], predictions)
        if unknown := sorted({*unknown_among(rows), *_unseen_by_student(model, report)}):
            report["unknown_languages"] = unknown
        if page:
            group.on_main(
                lambda: write_atomically(page, report_page(model, rows, report, names, self.old))
            )
        if sheet:
            mistakes = find_mistakes(model, examples, predictions)
            group.on_main(lambda: write_mistakes(sheet, model, mistakes))
        if self.saves_thresholds:
            self._save_thresholds(report)
        return report

    def _check(self) -> None:
        check_positive("limit", self.limit)
        if self.page:
            check_page_name(self.page, "--report")
        if self.old:
            check_comparable(self.model.task, self.old.task)
        if self.precision_target is not None:
            check_precision_target(self.model.task, self.precision_target)
        elif self.saves_thresholds:
            raise CosyError("--save-thresholds needs a target. Add --precision-target 0.95.")
        if self.saves_thresholds:
            folder_for_thresholds(self.model)

    def _check_without_labels(self, name: str) -> None:
        task = self.model.task
        column = next(iter(task.targets), task.schema.columns.answer)
        hint = f"If the labels are in another column, pass --column {column}=NAME."
        flags = {
            "--per-label": self.per_label,
            "--errors": self.sheet,
            "--against": self.old,
            "--precision-target": self.precision_target,
        }
        if flag := next(filter(flags.get, flags), None):
            raise CosyError(f"{flag} needs labels, and {name} has none. {hint}")
        progress.warn(f"The rows have no labels, so these figures are estimates. {hint}")

    def _scores(self, rows: Scored[Any]) -> Report:
        model, task, examples = self.model, self.model.task, [example for example, _ in rows]
        predictions = [prediction for _, prediction in rows]
        report = build_report(task, examples, predictions, model.train_language, self.per_label)
        if self.old:
            before = list(zip(examples, self.old.predict_examples(examples), strict=True))
            report["against"] = compare(task, rows, before)
            for column, own in compare_targets(task, rows, before).items():
                report["targets"][column]["against"] = own
        if (target := self.precision_target) is not None:
            rows = with_guessed_languages(model, rows)
            if not task.targets:
                report["thresholds"] = find_thresholds(task, rows, target)
            for column, part, labelled in by_target(task, rows):
                if part.decoder.answer_unit:
                    found = find_thresholds(part, labelled, target)
                    report["targets"][column]["thresholds"] = found
        return report

    def _save_thresholds(self, report: Report) -> None:
        """A target that these rows lack keeps the thresholds that it had."""
        model, unknown = self.model, report.get("unknown_languages", ())
        found = {
            column: min_scores_of(own["thresholds"], unknown, column)
            for column, own in report.get("targets", {None: report}).items()
            if "thresholds" in own
        }
        if not found:
            raise CosyError("These rows label no target that has scores, so nothing was saved.")
        min_scores = {**model.task.min_scores, **found}
        current_group().on_main(lambda: save_min_scores(model, min_scores))
        model.task = replace(model.task, min_scores=min_scores)


def _unseen_by_student(model: Predictor, report: Report) -> list[str]:
    """A static student knows only the languages of the text that it was distilled on."""
    if not model.is_static or model.fallback:
        return []
    seen = set(map(base_language, model.training.get("teacher", {}).get("languages", ())))
    return [
        lang
        for lang, own in report.get("estimated", {}).items()
        if base_language(lang) not in seen and own["unfamiliar"] > _MOSTLY
    ]
