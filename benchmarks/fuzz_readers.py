"""Fuzzes the readers with atheris (`pip install atheris`). Any error but a `BleuprintError` is a fault.

    python benchmarks/fuzz_readers.py CORPUS_FOLDER -max_total_time=120

Put a few small files of each format in the folder as seeds.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["bleuprint", "polib"]):
    import bleuprint.formats.captions.karpathy
    import bleuprint.formats.catalogs.po_catalog
    import bleuprint.formats.catalogs.xliff_catalog
    import bleuprint.formats.corpora.campaign
    import bleuprint.formats.corpora.tmx
    import bleuprint.formats.tables.delimited
    import bleuprint.formats.tables.json_lines
    from bleuprint.formats.catalogs.catalog import open_catalog
    from bleuprint.formats.examples import ReadOptions, ReadReport
    from bleuprint.formats.io.lines import DataFile
    from bleuprint.formats.reading import open_data


def try_one(content):
    path.write_bytes(content)
    for name in (str(path), f"{path},{path}"):
        with suppress(bleuprint.BleuprintError):
            for example in open_data([name], ReadOptions())[0]:
                "".join([example.source, *example.targets]).encode()
    with suppress(bleuprint.BleuprintError):
        if catalog := open_catalog(DataFile(path), ReadReport()):
            for gap in catalog.find_gaps("fr"):
                catalog.fill(gap, gap.sources, ["a note"])
            catalog.write()


with tempfile.TemporaryDirectory() as scratch:
    path = Path(scratch, "input")
    atheris.Setup(sys.argv, try_one)
    atheris.Fuzz()
