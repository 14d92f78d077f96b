"""Log to TensorBoard and the other trackers of Accelerate."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from accelerate.tracking import LOGGER_TYPE_TO_CLASS, get_available_trackers

from cosy.config.settings import Settings
from cosy.errors import CosyError, listed
from cosy.processes import current_group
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


@contextmanager
def tracking(settings: Settings, out: Path | None) -> Iterator[Log | None]:
    """Yield a function that logs values at a step, or None if this process logs nothing."""
    if not settings.machine.trackers or not current_group().is_main:
        yield None
        return
    values = {k: v for k, v in settings.flat().items() if v is not None and k != "trackers"}
    flat = {k: str(v) if isinstance(v, dict | list) else v for k, v in values.items()}
    trackers = []
    for kind in (LOGGER_TYPE_TO_CLASS[name] for name in settings.machine.trackers):
        trackers.append(kind("cosy", *[Path(out or "", "logs")] * kind.requires_logging_directory))
        trackers[-1].start()
        trackers[-1].store_init_configuration(flat)

    def log(values: dict[str, float], step: int) -> None:
        for tracker in trackers:
            tracker.log(values, step=step)

    try:
        yield log
    finally:
        for tracker in trackers:
            tracker.finish()
