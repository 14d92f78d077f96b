"""Define what a task learns from its data, besides the network's weights."""

from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt

from cosy.config.settings import Settings


class TaskState(BaseModel):
    """This holds the labels, calibration and the like. Renaming a field needs a migration."""

    model_config = ConfigDict(frozen=True)

    labels: tuple[str, ...] = ()
    # Few training texts have more sentences than this. It is 0 if the head has no relevance.
    usual_sentences: NonNegativeInt = 0
    training_shares: dict[str, float] = {}  # the percentage of training rows with each label
    training_languages: tuple[str, ...] = ()  # given or guessed

    def label_ids(self) -> dict[str, int]:
        return {label: index for index, label in enumerate(self.labels)}

    def changed(self, **values: object) -> Self:
        return self.model_copy(update=values)

    def uncalibrated(self) -> Self:
        """Return the part that does not depend on the network, which a student inherits."""
        return self


@dataclass(frozen=True)
class TaskPart:
    """This is the base of a task's schema, decoder and metrics. A new state gets new parts."""

    state: TaskState
    settings: Settings

    @property
    def labels(self) -> tuple[str, ...]:
        return self.state.labels
