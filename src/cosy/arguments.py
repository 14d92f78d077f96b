"""Check a public function's arguments against its signature, and explain how to fix a call.

Only the outer type of a value is checked. The function itself checks ranges, choices and contents.
pydantic is not used, since its lax mode accepts `"3"` and its strict mode refuses NumPy's numbers.
"""

import difflib
import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, wraps
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, ParamSpec, TypeVar, Union, get_args, get_origin

import numpy as np

from cosy.errors import CosyError, listed, quoted

P = ParamSpec("P")
Result = TypeVar("Result")

_TYPO_SIMILARITY = 0.8
_EXAMPLES = {"column": '{"text": "message"}', "map_label": '{"old": "new"}'}


class _Kind(NamedTuple):
    """Describes one of the types that a parameter takes."""

    description: str
    accepts: Callable[[Any], bool]


def _is_flag(value: object) -> bool:
    return isinstance(value, np.bool_) or (isinstance(value, Integral) and value in (0, 1))


def _is_iterable(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Iterable) or hasattr(value, "to_pylist")  # as an Arrow table has


def _instances(description: str, kind: type) -> _Kind:
    return _Kind(description, lambda value: isinstance(value, kind) and type(value) is not bool)


_KINDS: dict[object, _Kind] = {
    NoneType: _instances("None", NoneType),
    bool: _Kind("True or False", _is_flag),
    int: _instances("an integer", Integral),
    float: _instances("a number", Real),
    str: _instances("a string", str),
    Mapping: _instances("a dictionary", Mapping),
    Sequence: _instances("a list", Sequence),
    Iterable: _Kind("a list or table", _is_iterable),
}


def checked(function: Callable[P, Result]) -> Callable[P, Result]:
    """Make the function raise `CosyError` for a call that does not fit its signature."""
    signature = inspect.signature(function)
    parameters = signature.parameters
    title = function.__qualname__ if "self" in parameters else f"cosy.{function.__name__}"
    kinds = {name: _kinds_of(parameter.annotation) for name, parameter in parameters.items()}

    @wraps(function)
    def checking(*args: P.args, **kwargs: P.kwargs) -> Result:
        for name, value in _bind(title, parameters.values(), args, kwargs).items():
            if kinds[name] and not any(kind.accepts(value) for kind in kinds[name]):
                raise _wrong_type(title, name, value, kinds[name])
        return function(*args, **kwargs)

    return checking


@cache
def published(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the one checked version of a function that `cosy` exports."""
    public = checked(function)
    public.__module__ = "cosy"  # pickle must find this version, and not the original
    return public


def _bind(
    title: str,
    parameters: Iterable[inspect.Parameter],
    args: Sequence[object],
    kwargs: Mapping[str, object],
) -> dict[str, object]:
    """Return the value of each named parameter that the call gives."""
    named = {p.name: p for p in parameters if p.kind is not p.VAR_KEYWORD}
    settings = next((p for p in parameters if p.kind is p.VAR_KEYWORD), None)
    positional = [name for name, p in named.items() if p.kind is not p.KEYWORD_ONLY]
    keywords = [name for name in named if name not in positional]
    if len(args) > len(positional):
        allowed = [name for name in positional if name != "self"]
        rule = f"only {listed(allowed)} by position" if allowed else "only keywords"
        fix = f"Name it, as in {keywords[0]}=..." if keywords else "Leave it out."
        extra = quoted(args[len(positional)])
        raise CosyError(f"{title}() takes {rule}, but got {extra} with no name. {fix}")
    values = dict(zip(positional, args, strict=False))
    for name, value in kwargs.items():
        if name in values:
            raise CosyError(f"{title}() got {name!r} by position and by name. Give it once.")
        if name in named:
            values[name] = value
        else:
            _check_other_keyword(title, name, [name for name in named if name != "self"], settings)
    for name, parameter in named.items():
        if name not in values and parameter.default is parameter.empty:
            raise CosyError(f"{title}() needs {name!r}. Add {name}=... to the call.")
    return values


def _check_other_keyword(
    title: str, name: str, known: list[str], settings: inspect.Parameter | None
) -> None:
    """Refuse a keyword that names no parameter, unless it may be a setting."""
    if settings is None:
        close = difflib.get_close_matches(name, known, n=1)
    else:
        # A plugin can add settings, so only a clear typo of a parameter is refused here.
        typed_dicts = get_args(settings.annotation)
        names = [*known, *(key for keys in typed_dicts for key in inspect.get_annotations(keys))]
        close = difflib.get_close_matches(name, names, n=1, cutoff=_TYPO_SIMILARITY)
        if not close or close[0] not in known:
            return
    fix = f"Did you mean {close[0]!r}?" if close else f"Use {listed(known, 99)}."
    raise CosyError(f"{title}() has no argument {name!r}. {fix}")


def _kinds_of(annotation: Any) -> list[_Kind]:
    """Return the kinds of value that an annotation allows, or none if it allows any."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin in (Union, UnionType):
        alternatives = list(map(_kinds_of, arguments))
        return [kind for kinds in alternatives for kind in kinds] if all(alternatives) else []
    if origin is Literal:
        return [_Kind(repr(choice), _KINDS[type(choice)].accepts) for choice in arguments]
    if origin in _KINDS:
        return [_KINDS[origin]]
    if not isinstance(origin, type) or origin in (Any, inspect.Parameter.empty):
        return []
    if issubclass(origin, os.PathLike):
        return [_instances("a path", os.PathLike)]
    return [_instances(f"a {origin.__name__}", origin)]


def _wrong_type(title: str, name: str, value: object, kinds: list[_Kind]) -> CosyError:
    *others, last = dict.fromkeys(kind.description for kind in kinds)
    expected = f"{', '.join(others)} or {last}" if others else last
    fix = f" For example, pass {name}={_EXAMPLES[name]}." if name in _EXAMPLES else ""
    if hasattr(value, "save_pretrained") and "a path" in expected:
        fix = " Save a model in memory first, with `save_pretrained`."
    return CosyError(f"{title}() got {name}={quoted(value)}, but it must be {expected}.{fix}")
