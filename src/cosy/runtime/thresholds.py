"""Apply a model's saved thresholds, by each row's given or guessed language."""

import math
from collections.abc import Callable
from typing import Any

from cosy.tasks.decoder import UNKNOWN_LANGUAGE, UNKNOWN_LANGUAGE_TRUST
from cosy.tasks.examples import Example, Prediction
from cosy.tasks.min_scores import NO_ANSWERS, MinScores
from cosy.tasks.task import Task
from cosy.text.known_languages import row_language


def with_saved_thresholds(
    task: Task[Any], example: Callable[[], Example[Any]], prediction: Prediction
) -> Prediction:
    lang = prediction.get(UNKNOWN_LANGUAGE)
    for target, part in task.parts.items():
        if not (saved := task.min_scores.get(target)):
            continue
        own = prediction[target] if target else prediction
        # The language is guessed only if it could matter, which saves most of the time.
        levels = list(map(_strict, [saved.other, *saved.languages.values()]))
        level = max(levels) / (UNKNOWN_LANGUAGE_TRUST if saved.unknown else 1)
        if any(min(levels) <= score < level for score in part.decoder.answer_scores(own)):
            lang = lang or row_language((row := example()).lang, row.texts)
            level = _min_score(saved, lang, is_discounted=UNKNOWN_LANGUAGE in prediction)
        own = part.decoder.apply_min_score(own, level)
        prediction = prediction | {target: own} if target else own
    return prediction


def _strict(level: float) -> float:
    return math.inf if level == NO_ANSWERS else level


def _min_score(saved: MinScores, lang: str, *, is_discounted: bool) -> float:
    if (entry := saved.entry_for(lang)) is None:
        return saved.other
    # A row that is too short to be discounted must not pass more easily than one that was.
    is_inflated = entry in saved.unknown and not is_discounted
    return _strict(saved.languages[entry]) / (UNKNOWN_LANGUAGE_TRUST if is_inflated else 1)
