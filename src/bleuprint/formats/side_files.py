"""Files that a command reads beside its data, such as a glossary. Its options for reading do not apply to them."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from bleuprint.errors import InputError
from bleuprint.formats.examples import ReadReport

_OTHER_ADVICE = {
    "choose with --source-column and --target-column among": "name two columns after their languages, of",
    "choose with --source-column and --target-column(, by number)?": "give each column a name of its own",
    ", or see --encoding": "",
    "name its encoding with --encoding": "save it as UTF-8",
    r"--(source|target)-lang (\S+) is": r"the \1 language \2 is",
}


@contextmanager
def reading_side_file() -> Iterator[None]:
    """An error in the block advises to change the file, and not to give an option."""
    try:
        yield
    except InputError as error:
        raise type(error)(error.path, without_options(error.cause), error.line) from None


def warn_of_side_file(name: object, report: ReadReport) -> None:
    if report.left_out:
        report.warn(f"{name}: {report.summary()}")
    for warning in report.warnings:
        warnings.warn(without_options(warning), stacklevel=1)


def without_options(message: str) -> str:
    for pattern, advice in _OTHER_ADVICE.items():
        message = re.sub(pattern, advice, message)
    return message
