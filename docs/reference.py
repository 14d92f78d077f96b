"""Writes docs/api.md from the signatures and docstrings of cosy's stable names."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path

import cosy

PAGE = Path(__file__).with_name("api.md")

# Only these members of each class are stable.
MEMBERS = {
    "Model": (
        "predict", "predict_proba", "encode", "evaluate", "save_pretrained", "push_to_hub",
        "labels", "scores",
    ),
    "CosyClassifier": ("fit", "predict", "predict_proba", "score"),
    "Parse": ("text", "words", "sentences"),
    "Word": ("text", "start", "end", "tag", "head", "relation"),
}  # fmt: skip

# These are used where the source has no docstring, as a dataclass field cannot.
DESCRIPTIONS = {
    "Model.labels": "The labels that the model can predict.",
    "Model.scores": "The training run's `dev` and `test` reports, where it had such rows.",
}

INTRODUCTION = """\
# Python API

<!-- `make reference` writes this page from the docstrings. Do not edit it by hand. -->

Only the names on this page are stable. [In Python](python.md) has examples.

| type | meaning |
| --- | --- |
| `Data` | [Files, globs, tables or lists of rows](data.md#formats) |
| `Location` | A path, as a string or a path object |
| `SettingKeywords` | Any of the [settings](settings.md) |
| `Prediction` | A dictionary with [the task's keys](usage.md#predict) |
| `Report` | The dictionary that the command prints with `--json` |
| `Floats` | A NumPy array |
| `Discovery` | The `topics` of [`discover`](#cosydiscover), and each row's label in `labels` |
| `Explanation` | A page, with `.html` and `.save(path)`, and its data in `.rows` |"""

_LINE_LENGTH = 88


def page() -> str:
    """Return the reference, with the functions before the classes."""
    names = sorted(cosy.__all__, key=lambda name: inspect.isclass(getattr(cosy, name)))
    functions = (name for name in names if inspect.isfunction(getattr(cosy, name)))
    links = ", ".join(f"[`{name}`](#cosy{name})" for name in functions)
    contents = f"The functions are {links}. [`Model`](#cosymodel) and the other classes follow."
    sections = (part for name in [*names, "sklearn.CosyClassifier"] for part in _section(name))
    return "\n\n".join(filter(None, [INTRODUCTION, contents, *sections])) + "\n"


def _section(path: str) -> Iterator[str]:
    value = attrgetter(path)(cosy)
    name = path.rpartition(".")[2]
    yield f"## `cosy.{path}`"
    if value.__name__ != name:
        yield f"This is another spelling of `cosy.{value.__name__}`."
    elif inspect.isfunction(value):
        yield from (_signature(f"cosy.{name}", value), _markdown(value))
    else:
        members = MEMBERS.get(name, ())
        methods = [member for member in members if inspect.isfunction(getattr(value, member, None))]
        yield _markdown(value)
        yield "\n".join(_attribute(value, member) for member in members if member not in methods)
        for method in methods:
            function = getattr(value, method)
            yield f"### `{name}.{method}`"
            yield from (_signature(f"{name}.{method}", function), _markdown(function))


def _definition(value: object) -> ast.stmt:
    """Parse the source, since evaluated annotations spell out every type alias."""
    return ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]


def _signature(name: str, function: object) -> str:
    definition = _definition(function)
    arguments = definition.args
    positional = [argument for argument in arguments.args if argument.arg != "self"]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    parameters = list(map(_parameter, positional, defaults))
    if arguments.kwonlyargs:
        parameters += ["*", *map(_parameter, arguments.kwonlyargs, arguments.kw_defaults)]
    if arguments.kwarg:
        parameters.append(f"**{ast.unparse(arguments.kwarg)}")
    returns = ast.unparse(definition.returns)
    text = f"{name}({', '.join(parameters)}) -> {returns}"
    if len(text) > _LINE_LENGTH:
        lines = "".join(f"    {parameter},\n" for parameter in parameters)
        text = f"{name}(\n{lines}) -> {returns}"
    return f"```text\n{text}\n```"


def _parameter(argument: ast.arg, default: ast.expr | None) -> str:
    return ast.unparse(argument) + (f" = {ast.unparse(default)}" if default else "")


def _attribute(owner: type, name: str) -> str:
    if isinstance(member := getattr(owner, name, None), property):
        annotation, description = _definition(member.fget).returns, _markdown(member)
    else:
        home = next(base for base in owner.__mro__ if name in inspect.get_annotations(base))
        fields = (node for node in _definition(home).body if isinstance(node, ast.AnnAssign))
        annotation = next(field.annotation for field in fields if field.target.id == name)
        description = ""
    description = " ".join(description.split()) or DESCRIPTIONS.get(f"{owner.__name__}.{name}", "")
    return f"- `{name}: {ast.unparse(annotation)}`" + (f". {description}" if description else "")


def _markdown(value: object) -> str:
    """Return the docstring, with a section such as `Args:` as a list."""
    text = inspect.getdoc(value) or ""
    text = re.sub(r"^(Args|Returns|Raises|Attributes):$", r"**\1**\n", text, flags=re.MULTILINE)
    text = re.sub(r"\n {8,}", " ", text)
    text = re.sub(r"^    (\*{0,2}\w+): ", r"- `\1`: ", text, flags=re.MULTILINE)
    return re.sub(r"^    ", "", text, flags=re.MULTILINE)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
