"""An app's files as data: the translations that a person has approved, paired with their sources by key."""

from collections.abc import Iterator

from bleuprint.errors import InputError
from bleuprint.formats.apps.layouts import languages_in_names
from bleuprint.formats.apps.xcstrings import XcstringsCatalog
from bleuprint.formats.catalogs.drafts import TrackedCatalog
from bleuprint.formats.catalogs.entries import Catalog, CatalogFiles
from bleuprint.formats.catalogs.pairs import approved_pairs
from bleuprint.formats.detect import format_of, imported
from bleuprint.formats.direction import choose_languages, is_flipped
from bleuprint.formats.examples import Example, ReadOptions, ReadReport
from bleuprint.formats.io.lines import DataFile


def read_pair(
    source: DataFile, target: DataFile, options: ReadOptions, report: ReadReport
) -> Iterator[Example]:
    format = format_of(source)
    if (other := format_of(target)) is not format:
        raise InputError(target.path, f"this is {other}, but {source.path} is {format}")
    assert format.catalog is not None
    named = languages_in_names(source.path, target.path)
    report.source_lang, report.target_lang = report.source_lang or named[0], report.target_lang or named[1]
    catalog: Catalog = imported(format.catalog)(
        CatalogFiles(source, target, None, report.target_lang), report
    )
    flipped = is_flipped(target.path, *catalog.languages, options, report)
    return approved_pairs(
        TrackedCatalog(catalog).entries, report, flipped, every_form=options.every_plural_form
    )


def read_xcstrings(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    whole = XcstringsCatalog(CatalogFiles(file), report)
    own = whole.languages[0] or "en"
    source, target = choose_languages(
        file.path, [own, *whole.target_languages], options, report, ordered=True
    )
    if own not in (source, target):
        raise InputError(file.path, f"its sources are in {own}, which must be one of the two languages")
    catalog = XcstringsCatalog(CatalogFiles(file, None, own, source if target == own else target), report)
    entries = TrackedCatalog(catalog).entries
    return approved_pairs(entries, report, target == own, every_form=options.every_plural_form)
