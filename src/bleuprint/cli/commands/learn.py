from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import bleuprint
from bleuprint.cli import options
from bleuprint.errors import BleuprintError


def learn(
    run: Annotated[Path, Argument(metavar="RUN", help="A run folder, or a memory file such as team.sqlite.")],
    data: Annotated[list[str] | None, Argument(metavar="DATA...", help=options.DATA)] = None,
    forget: Annotated[bool, Option("--forget", help="Remove these pairs instead.")] = False,
    export: Annotated[Path | None, Option(metavar="FILE.tmx", help="Write the whole memory as TMX.")] = None,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
    source_column: options.SourceColumn = None,
    target_column: options.TargetColumn = None,
    encoding: options.Encoding = None,
) -> None:
    """Add corrections to a run's translation memory."""
    from bleuprint.files import check_output
    from bleuprint.formats.reading import files_of

    if not data and (forget or export is None):
        raise BleuprintError("name the DATA to learn or to forget, or give --export")
    check_output(export, [file for name in data or () for file in files_of(name)])
    if data:
        bleuprint.learn(
            run,
            data,
            forget,
            source_lang=source_lang,
            target_lang=target_lang,
            source_column=source_column,
            target_column=target_column,
            encoding=encoding,
        )
    if export is not None:
        bleuprint.export_memory(run, export, source_lang=source_lang, target_lang=target_lang)
