"""Define the thresholds that `cosy evaluate --save-thresholds` saves with a model."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from cosy.io.read.languages import base_language

Probability = Annotated[float, Field(ge=0, le=1)]
NO_ANSWERS = 1.0  # this threshold withholds even a score that has been rounded to 1


class MinScores(BaseModel):
    """This holds the score that an answer needs in each language. It is part of `cosy.json`."""

    model_config = ConfigDict(frozen=True)

    precision_target: Probability
    languages: dict[str, Probability]
    other: Probability
    unknown: tuple[str, ...] = ()  # these languages' thresholds are for discounted scores

    def entry_for(self, lang: str) -> str | None:
        """Return the language itself, or else the strictest other variety of it."""
        if lang in self.languages:
            return lang
        varieties = [name for name in self.languages if base_language(name) == base_language(lang)]
        return max(varieties, key=self.languages.__getitem__, default=None)
