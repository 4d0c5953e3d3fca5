"""Catalogs of the test sets' sources, filled by the `translate` command and checked from outside."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import polib
from lxml import etree

_XLIFF = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file original="test" datatype="plaintext" source-language="en" target-language="fr"><body>{}</body></file></xliff>"""


def fill(checkout, gettext_model, xliff_model, test_sets, count):
    sources = {test_set.name: [source for source, _ in test_set.pairs] for test_set in test_sets}
    messages = [source for source in sources["PostgreSQL"] if "%" in source or "\n" in source]
    with tempfile.TemporaryDirectory() as scratch:

        def translate(model, path):
            filled = path.with_stem("filled")
            command = [
                sys.executable,
                "-m",
                "bleuprint",
                "translate",
                model,
                path,
                "-o",
                filled,
                "--source-lang",
                "en",
            ]
            subprocess.run(
                command, env=os.environ | {"PYTHONPATH": str(checkout)}, check=True, stderr=subprocess.DEVNULL
            )
            return filled

        return (
            _judge_gettext(
                translate(gettext_model, _gettext(messages[: 2 * count], Path(scratch, "empty.po")))
            ),
            _judge_xliff(
                translate(xliff_model, _xliff(sources["tags"][: count // 2], Path(scratch, "empty.xlf")))
            ),
        )


def _gettext(sources, path):
    catalog = polib.POFile()
    catalog.metadata = {"Language": "fr", "Content-Type": "text/plain; charset=UTF-8"}
    catalog.extend(polib.POEntry(msgid=source, flags=["c-format"]) for source in dict.fromkeys(sources))
    catalog.save(str(path))
    return path


def _judge_gettext(path):
    catalog = polib.pofile(str(path))
    for entry in catalog:
        entry.flags = [flag for flag in entry.flags if flag != "fuzzy"]
    catalog.save(str(path))
    checked = subprocess.run(["msgfmt", "--check", "-o", os.devnull, path], capture_output=True, text=True)
    verdict = f"REFUSES it: {checked.stderr}" if checked.returncode else "accepts it"
    return f"{len(catalog.translated_entries())} of {len(catalog)} PO entries, and msgfmt --check {verdict};"


def _xliff(sources, path):
    units = (
        f'<trans-unit id="{number}"><source>{source}</source></trans-unit>'
        for number, source in enumerate(sources)
    )
    path.write_text(_XLIFF.format("".join(units)), encoding="utf-8")
    return path


def _judge_xliff(path):
    def inline(element):
        return sorted((node.tag, node.get("id")) for node in element.iterdescendants())

    units = [
        (unit.find("{*}source"), unit.find("{*}target")) for unit in etree.parse(path).iter("{*}trans-unit")
    ]
    sound = [
        inline(source) == inline(target)
        for source, target in units
        if target is not None and "".join(target.itertext())
    ]
    return f"{len(sound)} of {len(units)} XLIFF units, well formed, {sum(sound)} with their source's inline elements"
