"""Opening and filling an app's files, with no model."""

from bleuprint.formats.catalogs.entries import Edit, State
from support.catalogs import opened
from support.reading import written

AWKWARD = [
    'l\'été "chaud"',
    "back\\slash \\n \\u00e9 at the end\\",
    "@string/name",
    "?attr",
    "50% de 20 % sûrs",
    "two\nlines\n",
    "  leading, double  and trailing spaces ",
    "tab\tand\rreturn",
    "a: b # c",
    "= x",
    "# no comment",
    "<b> & &amp; ]]> */ //",
    "yes",
    "12:30",
    "- [a], {b} *c &d !e",
    "ŝ 日本 😀\xa0!\u2028\u2003\x85\x7f.",
]
"""Targets that a careless writer would turn into something else."""


def catalog_of(folder, name, source, target=None, language="fr"):
    translated = None if target is None else written(folder, f"target/{name}", target)
    return opened(written(folder, name, source), language, translated)[0]


def filled(catalog, translate=lambda source: f"«{source}»"):
    """The file's bytes, with each missing form translated."""
    edits = {
        entry.key: Edit(tuple(form.target or translate(form.source) for form in entry.forms))
        for entry in catalog.entries
        if entry.state is State.MISSING
    }
    by_key = {entry.key: entry for entry in catalog.entries}
    return catalog.write(
        {key: edit for key, edit in edits.items() if not catalog.fault(by_key[key], edit.targets)}
    )


def states(catalog):
    return {entry.key: entry.state.value for entry in catalog.entries}
