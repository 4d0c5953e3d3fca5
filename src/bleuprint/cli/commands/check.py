from typing import Annotated

from typer import Exit, Option

import bleuprint
from bleuprint.cli import options


def check(
    paths: options.Places,
    glossary: options.Glossary = None,
    source_lang: options.ProjectLang = None,
    keys: options.Keys = None,
    accept: Annotated[
        bool, Option("--accept", help="Keep these findings quiet until their entries change.")
    ] = False,
    as_json: options.Json = False,
    encoding: options.Encoding = None,
) -> None:
    """Check a project's translations, and list the missing and stale ones. Loads no model."""
    from bleuprint.cli import file_reports
    from bleuprint.console import Console

    result = bleuprint.check(
        paths,
        glossary=glossary or (),
        source_lang=source_lang,
        keys=keys or (),
        accept=accept,
        encoding=encoding,
    )
    if as_json:
        file_reports.print_json(result)
    else:
        print(*(f"{problem}\n" for problem in result.problems), sep="", end="", flush=True)
    file_reports.show_checked(Console(), result)
    if result.problems:
        raise Exit(1)
