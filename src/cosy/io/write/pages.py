"""Filling in an HTML page."""

from importlib.resources import files

from jinja2 import Environment, StrictUndefined


def render(package: str, template: str, **values: object) -> str:
    """Every value is escaped, so users' text stays text."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    source = files(package).joinpath(template).read_text(encoding="utf-8")
    return environment.from_string(source, globals=values).render()
