from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import bleuprint
from bleuprint.cli import options


def caption(
    model: options.Model,
    places: Annotated[list[Path], Argument(metavar="IMAGE_OR_FOLDER...")],
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="FILE.csv, FILE.json (COCO's results) or FILE.html."),
    ] = None,
    search: options.Search = None,
    beam_size: options.BeamSize = None,
    n_best: options.NBest = None,
    batch_size: options.BatchSize = None,
    max_length: options.MaxLength = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
    skip_bad: Annotated[bool, Option("--skip-bad", help="Leave out missing and damaged photos.")] = False,
    device: options.Device = None,
    precision: options.Precision = "float32",
) -> None:
    """Caption photos, and folders of them."""
    from bleuprint.api.caption import caption_files

    settings = options.parse_settings(
        assignments,
        search=search,
        beam_size=beam_size,
        n_best=n_best,
        batch_size=batch_size,
        max_length=max_length,
    )
    caption_files(
        model,
        bleuprint.load(model, device=device, precision=precision),
        places,
        output,
        as_json,
        skip_bad,
        settings,
    )
