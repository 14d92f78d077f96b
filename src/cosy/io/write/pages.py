"""Renders HTML pages from templates, which get one look by extending `base.html`."""

from importlib.resources import files
from pathlib import Path

import regex
from jinja2 import Environment, FunctionLoader, StrictUndefined

from cosy.errors import CosyError

# Tags, entities and addresses are written in Latin letters, whatever the language of the text.
_NOT_PROSE = regex.compile(r"<[^<>]{1,500}>|&\w{1,10};|(?<!\S)(?=\S*?(://|@|www\.))\S+")
_WORD = regex.compile(r"\p{Ideographic}|(?:(?!\p{Ideographic})[\p{L}\p{M}\u200c])+")
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
# It is below a half, since Arabic often quotes a Latin name and English seldom an Arabic one.
_MIN_RIGHT_TO_LEFT_SHARE = 0.4


def render(package: str, template: str, **values: object) -> str:
    """Render a template with every value escaped, so that users' text stays text.

    The template may extend `base.html` and call `direction`.
    """
    environment = Environment(
        loader=FunctionLoader(lambda name: _source(__package__, name)),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.globals["direction"] = direction
    return environment.from_string(_source(package, template), globals=values).render()


def _source(package: str, template: str) -> str:
    return files(package).joinpath(template).read_text(encoding="utf-8")


def direction(text: str) -> str:
    """Return the direction of the words. A browser uses the first letter, which may be a name's.

    Letters are not counted, since one Latin name can have more than a whole Arabic sentence.
    """
    words = _WORD.findall(_NOT_PROSE.sub(" ", text))
    count = sum(bool(_RIGHT_TO_LEFT.search(word)) for word in words)
    return "rtl" if count and count >= _MIN_RIGHT_TO_LEFT_SHARE * len(words) else "ltr"


def check_page_name(path: Path, flag: str) -> None:
    """Refuse a name that is not an HTML file's, so that a typo cannot overwrite the data."""
    if path.suffix.lower() not in {".html", ".htm"}:
        raise CosyError(f"{flag} is {path}, but must end in .html.")
