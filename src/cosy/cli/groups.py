"""Share groups of options between commands. A group arrives as keywords for the Python API."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, get_args

from cosy.cli import options

Keywords = dict[str, Any]


def expand_groups(command: Callable[..., Any]) -> Callable[..., Any]:
    """Replace each parameter of type `Annotated[Keywords, function]` with that function's."""
    signature, groups = inspect.signature(command), {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in signature.parameters.items():
        if get_args(parameter.annotation)[:1] == (Keywords,):
            groups[name] = expand_groups(get_args(parameter.annotation)[1])
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def expanded(**values: Any) -> Any:
        for name, group in groups.items():
            values[name] = group(**{k: values.pop(k) for k in inspect.signature(group).parameters})
        return command(**values)

    expanded.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded


def _reading(
    *, lang: options.Lang = None, columns: options.Columns = None, encoding: options.Encoding = None
) -> Keywords:
    return {"lang": lang, "column": options.pairs(columns, "--column"), "encoding": encoding}


Reading = Annotated[Keywords, _reading]


def _labelled_reading(*, reading: Reading, labels: options.LabelMap = None) -> Keywords:
    return reading | {"map_label": options.pairs(labels, "--map-label")}


def _loading(
    *,
    parser: options.ParserName = None,
    device: options.Device = "auto",
    precision: options.Precision = None,
    threads: options.Threads = None,
) -> Keywords:
    return {"parser": parser, "device": device, "precision": precision, "threads": threads}


LabelledReading = Annotated[Keywords, _labelled_reading]
Loading = Annotated[Keywords, _loading]
