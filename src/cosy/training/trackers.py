"""TensorBoard and the other trackers of Accelerate."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from accelerate.tracking import LOGGER_TYPE_TO_CLASS, get_available_trackers

from cosy.config.settings import Settings
from cosy.errors import CosyError, listed
from cosy.nn.hardware import Hardware
from cosy.training.loop import Log, accelerator_for

_FOLDER = "logs"


def check_trackers(names: list[str]) -> None:
    for name in names:
        if name not in LOGGER_TYPE_TO_CLASS:
            known = listed(LOGGER_TYPE_TO_CLASS)
            raise CosyError(f"There is no tracker {name!r}. Choose from {known}.")
        if name not in map(str, get_available_trackers()):
            raise CosyError(f"The tracker {name!r} is not installed: pip install {name}")


@contextmanager
def tracking(settings: Settings, hardware: Hardware, out: Path) -> Iterator[Log]:
    """Yield a function that logs values at a step."""
    if not settings.machine.trackers:
        yield lambda values, step: None
        return
    accelerator = accelerator_for(
        hardware, log_with=settings.machine.trackers, project_dir=out / _FOLDER
    )
    values = {k: v for k, v in settings.flat().items() if v is not None and k != "trackers"}
    flat = {key: str(value) if isinstance(value, dict) else value for key, value in values.items()}
    accelerator.init_trackers("cosy", flat)
    try:
        yield accelerator.log
    finally:
        # Accelerate's `end_training` would also close the process group.
        for tracker in accelerator.trackers:
            tracker.finish()
