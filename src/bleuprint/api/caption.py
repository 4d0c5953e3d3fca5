"""The files behind `bleuprint caption`."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from bleuprint.chunks import in_chunks
from bleuprint.console import Console
from bleuprint.errors import InputError
from bleuprint.files import check_output, text_output
from bleuprint.formats.captions.photos import usable
from bleuprint.formats.examples import ReadReport
from bleuprint.report.pages import caption_sheet
from bleuprint.runs.folder import Run
from bleuprint.stored import json_line
from bleuprint.tokenization.tokenizer import one_line
from bleuprint.translation.model import Model
from bleuprint.translation.translation import Translation
from bleuprint.vision.decoding import thumbnail
from bleuprint.vision.locating import photo_id, photos_in

_AT_ONCE = 64  # photos between two signs of progress

_Writer = Callable[[Iterable[Translation], TextIO], None]


def caption_files(
    model: str,
    loaded: Model,
    places: Sequence[Path],
    output: Path | None,
    as_json: bool,
    skip_bad: bool,
    settings: dict[str, Any],
    on_caption: Callable[[Translation], None],
) -> None:
    """`places` are photos and folders. The ending of `output` chooses its format."""
    console, report = Console(), ReadReport()
    loaded.captions([], **settings)  # faulty settings, or a model for text, are refused before any work
    paths = [str(path) for place in places for path in _photos_at(place)]
    check_output(output, [*map(Path, paths), *Run(Path(model)).files()])
    good = usable(paths, report, skip_bad, "leave them out with --skip-bad")
    photos = [good[path] for path in paths if path in good]
    console.warn(*report.warnings)

    def captions() -> Iterator[Translation]:
        done = 0
        with console.progress("captioning") as show:
            for chunk in in_chunks(photos, settings.get("batch_size", _AT_ONCE)):
                for caption in loaded.captions(chunk, **settings):
                    on_caption(caption)
                    done += 1
                    yield caption
                show(done / len(photos), f"{done:,} of {len(photos):,} photos")

    write = _WRITERS.get(
        output.suffix.lower() if output else "", _write_json_lines if as_json else _write_lines
    )
    with text_output(output) as file:
        write(captions(), file)


def _photos_at(place: Path) -> list[Path]:
    if not (photos := photos_in(place) if place.is_dir() else [place]):
        raise InputError(place, "there is no photo in this folder")
    return photos


def _write_lines(captions: Iterable[Translation], file: TextIO) -> None:
    for caption in captions:
        for found in caption.hypotheses:
            print(one_line(caption.source), found.text, sep="\t", file=file, flush=True)


def _write_json_lines(captions: Iterable[Translation], file: TextIO) -> None:
    for caption in captions:
        fields = caption.as_dict()
        print(json_line({"image": fields.pop("source"), **fields}), file=file, flush=True)


def _write_csv(captions: Iterable[Translation], file: TextIO) -> None:
    file.write("\ufeff")  # without it, Excel reads the file in a code page
    rows = ([caption.source, found.text] for caption in captions for found in caption.hypotheses)
    csv.writer(file).writerows([("image", "caption"), *(map(_no_formula, row) for row in rows)])


def _no_formula(text: str) -> str:
    """A spreadsheet would run a cell that starts with one of these."""
    return f"'{text}" if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")) else text


def _write_coco_results(captions: Iterable[Translation], file: TextIO) -> None:
    results = [
        {
            "image_id": photo_id(caption.source),
            "file_name": Path(caption.source).name,
            "caption": caption.text,
        }
        for caption in captions
    ]
    print(json.dumps(results, indent=1), file=file)


def _write_sheet(captions: Iterable[Translation], file: TextIO) -> None:
    photos = (
        (caption.source, thumbnail(caption.source), [found.text for found in caption.hypotheses])
        for caption in captions
    )
    file.writelines(caption_sheet(photos))


_WRITERS: dict[str, _Writer] = {
    ".csv": _write_csv,
    ".htm": _write_sheet,
    ".html": _write_sheet,
    ".json": _write_coco_results,
    ".jsonl": _write_json_lines,
}
