from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import bleuprint
from bleuprint.cli import options


@options.forwarded(**options.SEARCHING, n_best=options.NBest)
def caption(
    model: options.Model,
    places: Annotated[list[Path], Argument(metavar="IMAGE_OR_FOLDER...")],
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="FILE.csv, FILE.json (COCO's results) or FILE.html."),
    ] = None,
    as_json: options.Json = False,
    skip_bad: Annotated[bool, Option("--skip-bad", help="Leave out missing and damaged photos.")] = False,
    device: options.Device = None,
    precision: options.Precision = None,
    assignments: options.Set = None,
    **searching: Any,
) -> None:
    """Caption photos, and folders of them."""
    from bleuprint.api.caption import caption_files
    from bleuprint.cli.summary import Summary
    from bleuprint.console import Console

    settings = options.parse_settings(assignments, **searching)
    loaded = bleuprint.load(model, device=device, precision=precision)
    summary = Summary(Console(), "photo")
    caption_files(model, loaded, places, output, as_json, skip_bad, settings, summary.add)
    summary.print()
