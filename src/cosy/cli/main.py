"""Register the commands, set up the process, and turn errors into exit statuses."""

import atexit
import ctypes
import errno
import gc
import io
import os
import platform
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

import cosy
from cosy import progress
from cosy.cli import (
    auditing,
    checking,
    discovering,
    explaining,
    exporting,
    models,
    parsing,
    research,
    training,
)
from cosy.cli.groups import expand_groups
from cosy.errors import CosyError
from cosy.version import __version__

USER_ERROR = 2

_MULTI_VALUE_FLAGS = {
    "--train", "--dev", "--test", "--phrases", "--unlabelled", "--unlabeled", "--vocabulary",
}  # fmt: skip
# The research extra has the first. An install for serving also lacks the rest.
_OPTIONAL = {
    "matplotlib", "scipy", "accelerate", "jinja2", "openpyxl", "pyarrow", "torch", "transformers",
}  # fmt: skip
_DISK_ERRORS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO}
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def _with_slow_imports(command: Callable[..., None]) -> Callable[..., None]:
    """Show progress while the command's Python twin imports torch, which takes seconds."""

    @wraps(command)
    def run(**options: Any) -> None:
        with progress.step("Loading the libraries"):
            getattr(cosy, command.__name__)
        command(**options)

    return run


_DAILY: dict[str, Any] = {
    "train": _with_slow_imports(training.train),
    "evaluate": models.evaluate,
    "predict": models.predict,
    "check": checking.check,
    "explain": explaining.explain,
    "audit": auditing.audit,
    "suggest": models.suggest,
    "discover": _with_slow_imports(discovering.discover),
    "adapt": _with_slow_imports(training.adapt),
    "distil": _with_slow_imports(training.distil),
    "export": _with_slow_imports(exporting.export),
    "serve": exporting.serve,
}
_RESEARCH: dict[str, Any] = {
    "parse": parsing.parse,
    "probe": research.probe,
    "study": research.study,
}


class _GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in ("Commands", _DAILY), ("Research commands", [*_RESEARCH, "parser"]):
            with formatter.section(title):
                formatter.write_dl([(n, self.commands[n].get_short_help_str(85)) for n in names])


app = typer.Typer(
    cls=_GroupedCommands,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _name, _command in {**_DAILY, **_RESEARCH, "distill": _DAILY["distil"]}.items():
    app.command(_name)(expand_groups(_command))

parser_app = typer.Typer(help="Train or score a parser, or clear its cache.", no_args_is_help=True)
parser_app.command("train")(parsing.train_parser)
parser_app.command("evaluate")(parsing.evaluate_parser)
parser_app.command("clear-cache")(parsing.clear_cache)
app.add_typer(parser_app, name="parser")


def _print_version(requested: bool) -> None:
    if requested:
        print(f"cosy {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Train on English labels, predict in any language."""


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    keep_freed_memory()
    _collect_garbage_rarely()
    try:
        try:
            with progress.shown():
                words = sys.argv[1:] if arguments is None else arguments
                app(_repeat_flags(words), prog_name="cosy")
        finally:
            sys.stdout.flush()
    except CosyError as error:
        _fail(str(error))
    except ModuleNotFoundError as error:
        if (library := str(error.name).partition(".")[0]) not in _OPTIONAL:
            raise
        _fail(f"This needs another library: pip install {library}")
    except BrokenPipeError:  # a reader that has seen enough, such as `head`, is no error
        _discard_output()
    except OSError as error:
        if error.errno not in _DISK_ERRORS:
            raise
        _discard_output()
        _fail(f"Cannot write {error.filename or 'the output'}: {error.strerror}. Check the disk.")


def _fail(message: str) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(USER_ERROR)


def _discard_output() -> None:
    """Redirect stdout, since Python would otherwise flush it at exit and fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _repeat_flags(arguments: Sequence[str]) -> list[str]:
    """Turn `--test a b`, as a shell expands a glob, into `--test a --test b`."""
    result: list[str] = []
    flag = None
    for argument in arguments:
        if argument.startswith("-") and argument != "-":
            name = argument.partition("=")[0]
            flag = name if name in _MULTI_VALUE_FLAGS else None
        elif flag and result[-1] != flag:
            result.append(flag)
        result.append(argument)
    return result


def _collect_garbage_rarely() -> None:
    """Imports and chunks of rows make many objects that live long, so most scans find nothing."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # the system frees a model's memory faster than Python would


def keep_freed_memory() -> None:
    """Stop glibc from releasing large tensors, which every step would then fault in again."""
    if platform.libc_ver()[0] == "glibc" and "MALLOC_TRIM_THRESHOLD_" not in os.environ:
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)
