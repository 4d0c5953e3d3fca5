from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from bleuprint.cli import options


@options.forwarded(**options.SEARCHING, matches=options.Matches, device=options.Device, prompt=options.Prompt)
def update(
    path: Annotated[Path, Argument(metavar="PATH", help="A project's folder, or one file in it.")],
    models: Annotated[
        list[str],
        Option("--model", metavar="MODEL", help="For the languages that it knows. May be repeated."),
    ],
    source_lang: options.ProjectLang = None,
    target_lang: Annotated[
        list[str] | None, Option(metavar="CODE", help="Add a language. May be repeated.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only tell what would be done.")] = False,
    strict: options.Strict = False,
    redo: options.Redo = False,
    as_json: options.Json = False,
    memory: options.Memory = None,
    no_memory: options.NoMemory = False,
    glossary: options.Glossary = None,
    encoding: options.Encoding = None,
    precision: options.Precision = None,
    assignments: options.Set = None,
    **others: Any,
) -> None:
    """Fill the gaps in all of a project's languages, and report stale translations."""
    from bleuprint.api.update import update_of
    from bleuprint.cli import file_reports
    from bleuprint.console import Console
    from bleuprint.projects.project import Project
    from bleuprint.projects.reports import ProjectReport

    console, project = Console(), Project(path, source_lang, target_lang or (), encoding)
    file_reports.show_layout(console, project)
    chosen = options.parse_settings(assignments, **others, precision=precision, glossary=glossary)
    chosen["memory"] = options.memory_choice(memory, no_memory)
    result = ProjectReport([], [])
    for report in update_of(project, models, chosen, strict, redo, dry_run).run():
        file_reports.show_file(console, report)
        result.files.append(report)
    console.notify(project.report)
    if len(result.files) > 1:
        console.info(f"In all: {file_reports.counted(result.counts)}.")
    file_reports.show_filled(console, result.files)
    if as_json:
        result.notices = project.report.notices + project.report.warnings
        file_reports.print_json(result)
    if strict:
        file_reports.fail_if_left_empty(result.files)
    if any(problem.kind == "error" for problem in result.problems):
        raise Exit(1)
