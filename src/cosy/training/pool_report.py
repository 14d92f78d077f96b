"""What became of each language of the unlabelled rows."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from cosy import progress
from cosy.errors import quoted
from cosy.tasks.examples import Prediction
from cosy.tasks.task import Task

_FEWEST_ROWS = 20  # to say anything of a language
_LEAST_AGREEMENT = 0.7  # of that of the steadiest language
_LEAST_LABELS = 1 / 3  # of those that the training rows have, row for row
_CROWDING = 40  # points of share that one label gains over the training rows


def by_language(
    task: Task[Any], langs: Sequence[str], before: Sequence[Prediction], after: Sequence[Prediction]
) -> dict[str, dict[str, Any]]:
    """`before` and `after` count each label in a hundred rows."""
    members = defaultdict(list)
    for at, lang in enumerate(langs):
        members[lang].append(at)

    def shares(predictions: Sequence[Prediction], own: list[int]) -> dict[str, float]:
        counts = Counter(label for at in own for label in task.decoder.labels_in(predictions[at]))
        return {label: round(100 * count / len(own), 1) for label, count in counts.most_common()}

    return {
        lang: {
            "rows": len(own),
            "agreement": round(
                100 * fmean(task.decoder.agree(before[at], after[at]) for at in own), 1
            ),
            "before": shares(before, own),
            "after": shares(after, own),
        }
        for lang, own in sorted(members.items())
    }


def warn_of_lost_languages(
    languages: Mapping[str, Mapping[str, Any]], trained_on: Mapping[str, float]
) -> None:
    large = {lang: own for lang, own in languages.items() if own["rows"] >= _FEWEST_ROWS}
    steadiest = max((own["agreement"] for own in large.values()), default=0)
    for lang, own in large.items():
        gains = {label: share - trained_on.get(label, 0) for label, share in own["after"].items()}
        if own["agreement"] < _LEAST_AGREEMENT * steadiest:
            sign = f"the stages agree on only {own['agreement']:.0f}% of its rows"
        elif sum(own["after"].values()) < _LEAST_LABELS * sum(trained_on.values()):
            sign = "it finds few labels there"
        elif trained_on and max(gains.values(), default=0) > _CROWDING:
            label = quoted(max(gains, key=gains.__getitem__))
            sign = f"it finds {label} far more often than in the training rows"
        else:
            continue
        progress.warn(
            f"The model may be lost in {lang}: {sign}. Unless those rows are unlike the training "
            "rows, label a few with `cosy suggest`, or try another --encoder."
        )
