"""Define what passes between the parts of a task: examples, outcomes and predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from cosy.arrays import Floats
from cosy.text.features import Features

Gold = TypeVar("Gold")
Prediction: TypeAlias = dict[str, Any]
Outputs: TypeAlias = Mapping[str, Sequence[Floats]]  # each output of a head, for each input


@dataclass(frozen=True, slots=True)
class Example(Generic[Gold]):
    """An example is a checked row. Related rows share `texts[0]`: a text, premise or passage."""

    id: object
    lang: str
    place: str
    texts: tuple[str, ...]
    gold: Gold | None = None

    @property
    def group(self) -> str:
        """Return a key for the rows that must stay on the same side of a split."""
        return " ".join(self.texts[0].casefold().split())


Examples: TypeAlias = list[Example[Any]]


class Outcome(NamedTuple, Generic[Gold]):
    """An outcome holds an example, its encoder inputs and the head's outputs for each of them."""

    example: Example[Gold]
    features: Sequence[Features]
    outputs: Outputs
    targets: "Mapping[str, Outcome[Any]]" = MappingProxyType({})  # in place of `outputs`

    @property
    def logits(self) -> Sequence[Floats]:
        return self.outputs["logits"]


def outcomes(
    examples: Sequence[Example[Gold]], features: Sequence[Features], outputs: Outputs
) -> list[Outcome[Gold]]:
    """Group the inputs and their outputs by example."""
    members: list[list[int]] = [[] for _ in examples]
    for index, row in enumerate(features):
        members[row.example].append(index)
    return [
        Outcome(
            example,
            [features[index] for index in indices],
            {name: [values[index] for index in indices] for name, values in outputs.items()},
        )
        for example, indices in zip(examples, members, strict=True)
    ]
