from bleuprint.cli import options
from bleuprint.errors import BleuprintError


def approve(
    paths: options.Places,
    keys: options.Keys = None,
    source_lang: options.ProjectLang = None,
    encoding: options.Encoding = None,
) -> None:
    """Approve drafts without an edit. A stale translation is approved only if it is named by its line or key."""
    from bleuprint.api.check import Place
    from bleuprint.console import Console
    from bleuprint.projects.approving import approve_file
    from bleuprint.projects.project import Project

    console, total = Console(), 0
    # Approving takes lines out of a catalog, so the last line goes first.
    places = sorted((Place.parse(name, keys or ()) for name in paths), key=lambda place: -(place.line or 0))
    for place in places:
        project = Project(place.path, source_lang, (), encoding)
        for file in project.files:
            if count := approve_file(project, file, place.has if place.names_entries else None):
                console.info(f"{file.target}: {count:,} approved.")
                total += count
    if not total and any(place.names_entries for place in places):
        raise BleuprintError("no entry there is a draft, stale or marked for review")
    if not total:
        console.info("There are no drafts to approve.")
