"""Writes the scoreboard's tables into the manual, between marker comments."""

import re
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = (ROOT / "README.md", ROOT / "docs/results.md")

_MARKED = re.compile(r"(<!-- scoreboard: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def filled(text: str, sections: Mapping[str, str]) -> str:
    """Return the page with each marked part replaced by the section that its marker names."""
    return _MARKED.sub(lambda match: f"{match[1]}\n{sections[match[2]]}\n\n{match[3]}", text)


def write(sections: Mapping[str, str]) -> None:
    for page in PAGES:
        page.write_text(filled(page.read_text(encoding="utf-8"), sections), encoding="utf-8")
