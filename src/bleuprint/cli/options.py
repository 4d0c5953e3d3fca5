"""Options that several commands share."""

import inspect
import tomllib
from collections.abc import Callable
from typing import Annotated, Any, Literal

from typer import Argument, Option

from bleuprint.errors import BleuprintError

DATA = "One file with both sides, a folder, a prefix (corpus/train), or two files joined by a comma."

Model = Annotated[
    str, Argument(metavar="MODEL", help="A run folder, a model folder, or a name on the Hugging Face Hub.")
]
Valid = Annotated[list[str] | None, Option("--valid", metavar="DATA", help="Validation data.")]
Test = Annotated[list[str] | None, Option("--test", metavar="DATA", help="Test data.")]
SourceLang = Annotated[str | None, Option(metavar="CODE", help="The source language, such as de.")]
TargetLang = Annotated[str | None, Option(metavar="CODE", help="The target language, such as en.")]
SourceColumn = Annotated[
    str | None, Option(metavar="NAME", help="A table's source column, by name or number.")
]
TargetColumn = Annotated[
    str | None, Option(metavar="NAME", help="A table's target column, by name or number.")
]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="Of files that are not Unicode, such as cp1252. By default, detected."),
]
Images = Annotated[
    str | None,
    Option(metavar="FOLDER", help="Where the photos are. By default, in or under their captions' folder."),
]
Search = Annotated[
    str | None, Option(metavar="NAME", help="greedy, beam, sqd, sample or mbr. By default, the model's own.")
]
BeamSize = Annotated[int | None, Option(metavar="N", min=1)]
NBest = Annotated[int | None, Option(metavar="N", min=1, help="Outputs for each source.")]
BatchSize = Annotated[int | None, Option(metavar="N", min=1)]
MaxLength = Annotated[int | None, Option(metavar="N", min=1, help="Tokens in an output.")]
Precision = Annotated[
    str | None,
    Option(metavar="NAME", help="bfloat16 and int8 are faster than float32, and change some outputs."),
]
Device = Annotated[str | None, Option(metavar="NAME", help="cpu or cuda. By default, a GPU if there is one.")]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated.")
]
Memory = Annotated[
    list[str] | None,
    Option("--memory", metavar="DATA", help="Add to the translation memory. May be repeated."),
]
NoMemory = Annotated[
    bool, Option("--no-memory", help="Use neither the run's translation memory nor a catalog's own.")
]
Matches = Annotated[
    str, Option(metavar="KIND", help="With exact, no close match guides a search. By default, close.")
]
Glossary = Annotated[
    list[str] | None,
    Option("--glossary", metavar="FILE", help="Terms to use, as TBX or a table. May be repeated."),
]
Strict = Annotated[
    bool, Option("--strict", help="Leave outputs with findings empty, and fail if there are any.")
]
Places = Annotated[
    list[str], Argument(metavar="PATH...", help="A project's folder, a file, or FILE:LINE for one entry.")
]
Keys = Annotated[list[str] | None, Option("--key", metavar="KEY", help="Only this entry. May be repeated.")]
ProjectLang = Annotated[str | None, Option(metavar="CODE", help="The source language. By default, en.")]
Redo = Annotated[bool, Option("--redo", help="Translate our own unreviewed drafts again.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
METRICS = "Any of bleu, chrf, ter, rouge_l, rouge_1, rouge_2, rouge_l_f1, meteor, cider and spice."
Tokenize = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="none, 13a, intl, char, zh, ja-mecab or coco. By default, the language's usual one.",
    ),
]
Lowercase = Annotated[bool, Option("--lowercase", help="Ignore case.")]
Metric = Annotated[str | None, Option(metavar="NAME", help="What counts: bleu, chrf, rouge_l or cider.")]
Prompt = Annotated[
    str | None, Option(metavar="TEXT", help='What a pretrained model is told, such as "summarize: {source}".')
]

LANGUAGES = {"source_lang": SourceLang, "target_lang": TargetLang}
READING = LANGUAGES | {"source_column": SourceColumn, "target_column": TargetColumn, "encoding": Encoding}
SEARCHING = {"search": Search, "beam_size": BeamSize, "batch_size": BatchSize, "max_length": MaxLength}

Command = Callable[..., None]


def forwarded(**options: Any) -> Callable[[Command], Command]:
    """Adds `options` to a command, which gets those that the user gave as its `**arguments`.

    They are named as in the function that the command calls, so their defaults are written only there.
    """

    def add_to(command: Command) -> Command:
        def with_given(**arguments: Any) -> None:
            unset = {name for name in options if arguments[name] is None}
            command(**{name: value for name, value in arguments.items() if name not in unset})

        *own, _ = inspect.signature(command).parameters.values()
        added = (
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in options.items()
        )
        with_given.__name__, with_given.__doc__ = command.__name__, command.__doc__
        with_given.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        return with_given

    return add_to


def metric_names(metrics: str) -> list[str]:
    return [name.strip().lower().replace("-", "_") for name in metrics.split(",")]


def memory_choice(memory: list[str] | None, no_memory: bool) -> list[str] | Literal[False] | None:
    if memory and no_memory:
        raise BleuprintError(
            "--memory contradicts --no-memory; to leave out only a run's own, name RUN/model"
        )
    return False if no_memory else memory


def parse_settings(assignments: list[str] | None, **flags: Any) -> dict[str, Any]:
    """Values are read as TOML where they can be, and as plain words otherwise. `flags` that were given win."""
    settings = {}
    for assignment in assignments or ():
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise BleuprintError(f"--set takes KEY=VALUE, not {assignment!r}")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        # TOML would read a mask such as 10:20 as a time of day.
        settings[key.strip()] = value if isinstance(value, str | int | float | list | dict) else text
    return settings | {key: value for key, value in flags.items() if value is not None}
