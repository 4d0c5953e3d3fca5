"""Opening and filling catalogs without a model."""

from bleuprint.formats.catalogs.catalog import catalog_type
from bleuprint.formats.catalogs.entries import CatalogFiles, State
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.io.lines import DataFile


def opened(source, target_lang=None, target=None, report=None):
    """A catalog, and its missing entries."""
    files = CatalogFiles(DataFile(source), target and DataFile(target), None, target_lang)
    catalog = catalog_type(files.source)(files, report or ReadReport())
    return catalog, [entry for entry in catalog.entries if entry.state is State.MISSING]
