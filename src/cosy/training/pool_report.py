"""Report how the predictions on unlabelled rows changed in each language, and warn of collapse."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from cosy import progress
from cosy.errors import quoted
from cosy.tasks.examples import Prediction
from cosy.tasks.task import Task
from cosy.training.pool import indices_by_value

_MIN_ROWS = 20  # to judge a language
_MIN_AGREEMENT = 0.7  # relative to the language with the most agreement
_MIN_LABEL_DENSITY = 1 / 3  # labels per row, relative to the training rows
_MAX_SHARE_GAIN = 40  # percentage points that one label may gain over the training rows


def agreement_by_language(langs: Sequence[str], agreements: Sequence[float]) -> dict[str, Any]:
    return {
        lang: {"rows": len(rows), "agreement": round(100 * fmean(agreements[i] for i in rows), 1)}
        for lang, rows in sorted(indices_by_value(langs).items())
    }


def changes_by_language(
    task: Task[Any], langs: Sequence[str], before: Sequence[Prediction], after: Sequence[Prediction]
) -> dict[str, dict[str, Any]]:
    """Return each language's agreement, and its label counts per 100 rows before and after."""
    report = agreement_by_language(langs, list(map(task.decoder.agree, before, after)))
    for lang, rows in indices_by_value(langs).items():
        for key, predictions in (("before", before), ("after", after)):
            counts = Counter(name for i in rows for name in task.decoder.labels_in(predictions[i]))
            report[lang][key] = {k: round(100 * n / len(rows), 1) for k, n in counts.most_common()}
    return report


def warn_of_failing_languages(
    languages: Mapping[str, Mapping[str, Any]], trained_on: Mapping[str, float]
) -> None:
    large = {lang: stats for lang, stats in languages.items() if stats["rows"] >= _MIN_ROWS}
    best_agreement = max((stats["agreement"] for stats in large.values()), default=0)
    for lang, stats in large.items():
        gains = {name: share - trained_on.get(name, 0) for name, share in stats["after"].items()}
        if stats["agreement"] < _MIN_AGREEMENT * best_agreement:
            symptom = f"the stages agree on only {stats['agreement']:.0f}% of its rows"
        elif sum(stats["after"].values()) < _MIN_LABEL_DENSITY * sum(trained_on.values()):
            symptom = "it finds few labels there"
        elif trained_on and max(gains.values(), default=0) > _MAX_SHARE_GAIN:
            label = quoted(max(gains, key=gains.__getitem__))
            symptom = f"it finds {label} far more often than in the training rows"
        else:
            continue
        progress.warn(
            f"The model may be failing in {lang}: {symptom}. Unless those rows are unlike the "
            "training rows, label a few with `cosy suggest`, or try another --encoder."
        )
