"""The languages that a run's model must serve."""

from collections import Counter
from typing import NamedTuple

import langcodes

from cosy.config.encoders import AUTO
from cosy.config.settings import Settings
from cosy.errors import CosyError, quoted
from cosy.io.read.languages import UNDETERMINED, base_language, standard_code
from cosy.sampling import fixed_sample
from cosy.tasks.examples import Examples
from cosy.text.language_guess import guess_languages
from cosy.training.splits import Splits

_ROWS_TO_GUESS = 2000
_LEAST_SHARE = 0.005  # of the rows that name no language; fewer are likely wrong guesses


class Served(NamedTuple):
    """With `is_open`, the run does not say what will be served, so any language may come."""

    named: list[str]  # by the user, or by the rows
    guessed: list[str]
    is_open: bool


def served_languages(settings: Settings, splits: Splits) -> Served:
    """Take them from `languages`, or else from the dev, test and unlabelled rows.

    The training languages always count. Rows in those alone say nothing of what will be served.
    """
    guesses = settings.model.encoder == AUTO  # only the choice of an encoder reads them
    trained = _languages_of(splits.train, guesses=guesses)
    if settings.data.languages:
        given = map(_checked, settings.data.languages)
        return Served(sorted({*trained.named, *given}), trained.guessed, is_open=False)
    rows = splits.dev + splits.test + (splits.pool.examples if splits.pool else [])
    others = _languages_of(rows, guesses=guesses)
    at_home = {"en", *map(base_language, trained.named + trained.guessed)}
    return Served(
        sorted({*trained.named, *others.named}),
        sorted({*trained.guessed, *others.guessed}),
        is_open=at_home.issuperset(map(base_language, others.named + others.guessed)),
    )


def _languages_of(rows: Examples, *, guesses: bool) -> Served:
    unnamed = [row for row in rows if row.lang == UNDETERMINED] if guesses else []
    unnamed = fixed_sample(unnamed, _ROWS_TO_GUESS)
    counts = Counter(guess_languages([" ".join(row.texts[::-1]) for row in unnamed]))
    common = [lang for lang, count in counts.items() if count >= _LEAST_SHARE * len(unnamed)]
    return Served(sorted({row.lang for row in rows} - {UNDETERMINED}), common, is_open=False)


def _checked(name: str) -> str:
    if not langcodes.tag_is_valid(code := standard_code(name)):
        raise CosyError(f"--languages has {quoted(name)}. Give language codes, such as de,sw.")
    return code
