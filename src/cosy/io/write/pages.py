"""Renders HTML pages from templates."""

import unicodedata
from collections import Counter
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from cosy.errors import CosyError


def render(package: str, template: str, **values: object) -> str:
    """Render a template with every value escaped, so that users' text stays text."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    source = files(package).joinpath(template).read_text(encoding="utf-8")
    return environment.from_string(source, globals=values).render()


def direction(text: str) -> str:
    """Return the direction of most letters. A browser uses the first, which may be a name's."""
    kinds = Counter(map(unicodedata.bidirectional, text))
    return "rtl" if kinds["R"] + kinds["AL"] > kinds["L"] else "ltr"


def check_page_name(path: Path, flag: str) -> None:
    """Refuse a name that is not an HTML file's, so that a typo cannot overwrite the data."""
    if path.suffix.lower() not in {".html", ".htm"}:
        raise CosyError(f"{flag} is {path}, but must end in .html.")
