"""Log to TensorBoard, MLflow and the other trackers of Accelerate."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from accelerate.tracking import LOGGER_TYPE_TO_CLASS, GeneralTracker, get_available_trackers

from cosy.config.settings import Settings
from cosy.errors import CosyError, listed
from cosy.processes import current_group
from cosy.runtime.report import Report
from cosy.training.loop import Log


def check_trackers(names: list[str], *, has_folder: bool) -> None:
    for name in names:
        if name not in LOGGER_TYPE_TO_CLASS:
            known = listed(LOGGER_TYPE_TO_CLASS)
            raise CosyError(f"There is no tracker {name!r}. Choose from {known}.")
        if name not in map(str, get_available_trackers()):
            raise CosyError(f"The tracker {name!r} is not installed: pip install {name}")
        if LOGGER_TYPE_TO_CLASS[name].requires_logging_directory and not has_folder:
            raise CosyError(f"The tracker {name!r} writes in the model's folder. Give out=.")


class Trackers:
    """Keeps a run's trackers open from its first step until its test rows have been scored."""

    def __init__(self, out: Path | None, closing: ExitStack) -> None:
        self._out, self._closing = out, closing
        self._open: list[GeneralTracker] = []
        self._last_step = 0

    @contextmanager
    def start(self, settings: Settings) -> Iterator[Log]:
        """Yield a function that logs values at a step. The trackers outlive this block."""
        values = {k: v for k, v in settings.flat().items() if v is not None and k != "trackers"}
        flat = {k: str(v) if isinstance(v, dict | list) else v for k, v in values.items()}
        for name in settings.machine.trackers if current_group().is_main else ():
            kind = LOGGER_TYPE_TO_CLASS[name]
            folder = [Path(self._out or "", "logs")] if kind.requires_logging_directory else []
            tracker = kind("cosy", *folder)
            tracker.start()
            self._closing.callback(tracker.finish)
            tracker.store_init_configuration(flat)
            self._open.append(tracker)
        yield self._log

    def log_report(self, split: str, report: Report | None) -> None:
        """Log a report's scores under names such as `test/accuracy` and `test/de/accuracy`."""
        if report and self._open:
            self._log(dict(_named_scores(split, report)), self._last_step)

    def _log(self, values: dict[str, float], step: int) -> None:
        self._last_step = max(self._last_step, step)  # each stage counts from zero
        for tracker in self._open:
            tracker.log(values, step=step)


def _named_scores(prefix: str, report: Report) -> Iterator[tuple[str, float]]:
    for metric, average in report.get("average", {}).items():
        yield f"{prefix}/{metric}", float(average)
        groups = {**report["languages"], "transfer": report.get("transfer", {})}
        for group, scores in groups.items():
            if metric in scores:
                yield f"{prefix}/{_safe_name(group)}/{metric}", float(scores[metric])
    for lang, share in report.get("exact_match", {}).items():
        group = "" if lang == "average" else f"/{_safe_name(lang)}"
        yield f"{prefix}{group}/exact_match", float(share)
    for target, part in report.get("targets", {}).items():
        yield from _named_scores(f"{prefix}/{_safe_name(target)}", part)


def _safe_name(name: str) -> str:
    """Replace the characters that MLflow refuses in a metric's name."""
    return re.sub(r"[^\w -]", "_", name)
