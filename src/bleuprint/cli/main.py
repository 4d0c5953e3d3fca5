"""The `bleuprint` command."""

import atexit
import ctypes
import errno
import gc
import io
import os
import signal
import sys
import warnings
from importlib import import_module
from typing import Annotated, NoReturn

import typer

import bleuprint
from bleuprint.errors import BleuprintError

_COMMANDS = (
    "demo",
    "train",
    "translate",
    "update",
    "check",
    "approve",
    "learn",
    "caption",
    "score",
    "evaluate",
    "tune",
    "searches",
    "data",
    "report",
    "export",
    "serve",
)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_GC_THRESHOLD = 20_000  # objects. With Python's 700, collections take a fifth of importing torch

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for name in _COMMANDS:
    app.command()(getattr(import_module(f"bleuprint.cli.commands.{name}"), name))


@app.callback(invoke_without_command=True)
def _before(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Train text generators on the metric that judges them, search them, and keep projects translated."""
    if version:
        print(bleuprint.__version__)
        raise typer.Exit


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # results are data, the same on every system
    # As an exception, it lets files that are half written be cleared away.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    warnings.formatwarning = lambda message, *_: f"warning: {message}\n"
    keep_freed_memory()
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)  # or Python would walk all of torch's objects, only to exit
    try:
        try:
            app(prog_name="bleuprint")
        finally:
            sys.stdout.flush()
    except BleuprintError as error:
        _fail(str(error))
    except BrokenPipeError:
        _discard_output()
        sys.exit(1)
    except OSError as error:
        cause, path = (error.strerror or str(error)).lower(), error.filename
        if path is None and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            path = "standard output or a temporary file"  # every other write names its file
            _discard_output()
        _fail(f"{path}: {cause}" if path else cause)


def keep_freed_memory() -> None:
    """glibc hands large blocks back to the system, so each step would pay for fresh pages. A library may not change that."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)  # the most that it allows
        mallopt(_M_TRIM_THRESHOLD, -1)  # never


def _discard_output() -> None:
    """Or Python would try to flush it again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(1)
