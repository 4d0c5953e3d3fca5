"""Blanks every second translation of a catalog, has `translate` fill it, and checks the result.

    python benchmarks/catalogs.py MODEL CATALOG.mo|CATALOG.po|CATALOG.xlf [options of translate]

A gettext catalog needs `msgfmt`, which checks the filled entries too.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import polib
from lxml import etree

from bleuprint.markup.spans import find_spans


def po_entries(path):
    return [
        (entry.msgid, entry.msgstr or "".join(entry.msgstr_plural.values()))
        for entry in polib.pofile(str(path))
    ]


def xliff_entries(path):
    return [
        (unit.findtext("{*}source"), unit.findtext("{*}target") or "")
        for unit in etree.parse(path).iter("{*}trans-unit")
    ]


def halve_gettext(path, half):
    original, catalog = (polib.mofile if path.suffix == ".mo" else polib.pofile)(str(path)), polib.POFile()
    catalog.metadata = original.metadata
    for number, entry in enumerate(original):
        forms = {form: text * (number % 2) for form, text in entry.msgstr_plural.items()}
        names = {"msgid": entry.msgid, "msgid_plural": entry.msgid_plural, "msgctxt": entry.msgctxt}
        catalog.append(polib.POEntry(**names, msgstr=entry.msgstr * (number % 2), msgstr_plural=forms))
    catalog.save(str(half))


def halve_xliff(path, half):
    document = etree.parse(path)
    for target in list(document.iter("{*}target"))[::2]:
        target.getparent().remove(target)
    document.write(half, encoding="UTF-8")


model, path, options = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]
is_gettext = path.suffix in (".mo", ".po")
with tempfile.TemporaryDirectory() as scratch:
    half, filled = (
        Path(scratch, name).with_suffix(".po" if is_gettext else ".xlf") for name in ("half", "filled")
    )
    (halve_gettext if is_gettext else halve_xliff)(path, half)
    subprocess.run(
        [sys.executable, "-m", "bleuprint", "translate", model, half, "-o", filled, *options], check=True
    )
    if is_gettext:
        subprocess.run(
            ["msgfmt", "--check", "--use-fuzzy", "-o", Path(scratch, "filled.mo"), filled], check=True
        )
        print("msgfmt --check accepts it")
    before, after = map(po_entries if is_gettext else xliff_entries, (half, filled))
pairs = list(zip(before, after, strict=True))
kept = [old == new for old, new in pairs if old[1]]
held = [
    bool(new[1])
    for old, new in pairs
    if not old[1] and any(span.kind in ("placeholder", "tag") for span in find_spans(old[0]))
]
print(
    f"{sum(kept)} of {len(kept)} human entries unchanged; {sum(held)} of {len(held)} missing entries with placeholders filled"
)
