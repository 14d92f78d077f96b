"""Filling in an HTML page."""

import unicodedata
from collections import Counter
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from cosy.errors import CosyError


def render(package: str, template: str, **values: object) -> str:
    """Every value is escaped, so users' text stays text."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    source = files(package).joinpath(template).read_text(encoding="utf-8")
    return environment.from_string(source, globals=values).render()


def direction(text: str) -> str:
    """By most letters. A browser goes by the first, which may belong to a foreign name."""
    kinds = Counter(map(unicodedata.bidirectional, text))
    return "rtl" if kinds["R"] + kinds["AL"] > kinds["L"] else "ltr"


def check_page_name(path: Path, flag: str) -> None:
    """A slip must not write over the data."""
    if path.suffix.lower() not in {".html", ".htm"}:
        raise CosyError(f"{flag} is {path}, but must end in .html.")
