"""Finds language codes in a column, a flag or a file's name."""

import re
from functools import lru_cache
from pathlib import Path

import langcodes

UNDETERMINED = "und"

_SPLITS = {"train", "training", "dev", "val", "valid", "validation", "eval", "test"}
_PASSAGE_LANGUAGE = re.compile(r"context-([a-z]{2,3})-question-")
# Three letters alone are too often an English word: `dev`, `new` and `all` are languages.
_CODE = re.compile(r"[a-z]{2}([-_]([A-Z]{2}|[A-Z][a-z]{3}))?|[a-z]{3}_[A-Z][a-z]{3}")
# Standard varieties that data sets give their own code, but people call by the macrolanguage.
_STANDARD_VARIETIES = {
    "als", "arb", "azj", "cmn", "ekk", "khk", "lvs", "npi", "ory", "pes", "swh", "uzn", "zsm",
}  # fmt: skip


@lru_cache(maxsize=1024)
def standard_code(name: str) -> str:
    """Return `en` for `EN`, `eng`, `eng_Latn` or `English`. An unknown name is kept as it is."""
    name = name.strip()
    if not langcodes.tag_is_valid(name):
        return _code_of_name(name) or name
    base = re.split("[-_]", name.lower())[0]
    if len(base) == 2 and base == name.lower() and base not in {"iw", "in", "ji"}:
        return base  # `langcodes` would turn `tl` into `fil`, and `sh` into `sr`
    return langcodes.standardize_tag(name, macro=base in _STANDARD_VARIETIES)


def _code_of_name(name: str) -> str | None:
    try:
        language = langcodes.find(name[:100])
    except LookupError:
        return None
    # It also finds a language by the first word of a name.
    names = {language.display_name().casefold(), language.autonym().casefold()}
    return language.to_tag() if name.casefold() in names else None


def _is_code(name: str) -> bool:
    return bool(_CODE.fullmatch(name)) and langcodes.tag_is_valid(name)


def base_language(code: str) -> str:
    return code.partition("-")[0]


def language_of_config(config: str) -> str:
    """Return the language of `de`, `xquad.de` or `MLQA.de.zh`, whose first is the passage's."""
    codes = [part for part in config.split(".") if _CODE.fullmatch(part)]
    return standard_code(codes[0]) if codes and langcodes.tag_is_valid(codes[0]) else UNDETERMINED


def language_of_treebank(path: Path) -> str:
    """Return the language of a Universal Dependencies file, such as `en_ewt-ud-test.conllu`."""
    return standard_code(re.split(r"[_.]", path.name)[0])


def language_of_file(path: Path) -> str:
    """Return the code between dots or beside a split's name, or else that of the folder.

    After any other word, as in `tickets_hr`, two letters may stand for anything.
    """
    if passage := _PASSAGE_LANGUAGE.search(path.name):
        return standard_code(passage[1])
    stem = Path(path.name.removesuffix(".gz")).stem
    words = [word for word in re.split(r"[-_. ]", stem) if not word.isdigit()]
    rest = [word for word in words if word.lower() not in _SPLITS]
    follows_split = len(words) > 1 and words[-2].lower() in _SPLITS
    candidates = [*reversed(stem.split(".")), "_".join(rest[-2:]), *words[-1:] * follows_split]
    match stem.split("-"):
        case [*_, code, split] if split in _SPLITS:  # as in `stsb-de-test`
            candidates.append(code)
    if named := next(filter(_is_code, candidates), None):
        return standard_code(named)
    # Alone, a folder called `ml` or `it` is more likely about something else.
    folder = path.absolute().parent
    if _is_code(folder.name) and sum(_is_code(p.name) for p in folder.parent.glob("*/")) > 1:
        return standard_code(folder.name)
    return UNDETERMINED


def is_evaluation_file(name: str) -> bool:
    """Return whether a file's name says that it holds dev or test rows."""
    words = set(re.split(r"[^a-z]+", Path(name).name.lower())) & _SPLITS
    return bool(words) and not words & {"train", "training"}
