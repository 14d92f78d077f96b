"""Language codes, from a column, a flag or a file's name."""

import re
from functools import lru_cache
from pathlib import Path

import langcodes

UNDETERMINED = "und"

_SPLITS = {"train", "training", "dev", "val", "valid", "validation", "eval", "test"}
_PASSAGE_LANGUAGE = re.compile(r"context-([a-z]{2,3})-question-")
# Three letters alone are too often an English word: `dev`, `new` and `all` are languages.
_CODE = re.compile(r"[a-z]{2}([-_]([A-Z]{2}|[A-Z][a-z]{3}))?|[a-z]{3}_[A-Z][a-z]{3}")


@lru_cache(maxsize=1024)
def standard_code(name: str) -> str:
    """`EN`, `eng` and `eng_Latn` are all `en`. A name that is no code is kept as it is."""
    name = name.strip()
    return langcodes.standardize_tag(name, macro=True) if langcodes.tag_is_valid(name) else name


def base_language(code: str) -> str:
    return code.partition("-")[0]


def language_of_config(config: str) -> str:
    """`de`, `xquad.de`, or `MLQA.de.zh`, where the passage's language comes first."""
    codes = [part for part in config.split(".") if _CODE.fullmatch(part)]
    return standard_code(codes[0]) if codes and langcodes.tag_is_valid(codes[0]) else UNDETERMINED


def language_of_treebank(path: Path) -> str:
    """Universal Dependencies names a file by its language: `en_ewt-ud-test.conllu`."""
    return standard_code(re.split(r"[_.]", path.name)[0])


def language_of_file(path: Path) -> str:
    """A code between dots, or at the end of the name apart from `train`, `test` and the like."""
    if passage := _PASSAGE_LANGUAGE.search(path.name):
        return standard_code(passage[1])
    stem = Path(path.name.removesuffix(".gz")).stem
    words = [w for w in re.split(r"[-_. ]", stem) if w.lower() not in _SPLITS and not w.isdigit()]
    for candidate in [*reversed(stem.split(".")), "_".join(words[-2:]), *words[-1:]]:
        if _CODE.fullmatch(candidate) and langcodes.tag_is_valid(candidate):
            return standard_code(candidate)
    return UNDETERMINED
