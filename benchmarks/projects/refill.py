"""A tenth of each project's translations is removed, and `update` fills them. No code of ours removes or reads them."""

import difflib
import itertools
import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import yaml
from turns import table

import bleuprint

_TRANSLATED = re.compile(r"(?<![a-z])(fr|de)(?![a-z])|\.xcstrings$")
_ENTRIES = {
    ".xml": r"(?s) *<(string|plurals) .*?</\1>\n",
    ".strings": r'(?m)^".*" *= *".*";.*\n',
    ".properties": r"(?m)(?<!\\\n)^\w.*=.*(?<!\\)\n",
    ".yml": r"(?m)^( +)\w+: \S.*\n(?!\1 )",
}
_JAVA = """class Open { public static void main(String[] paths) throws Exception {
    new java.util.PropertyResourceBundle(new java.io.FileInputStream(paths[0])); }}"""


def refill(setting):
    """t5-small fills French and German. A line counts as changed unless it only gained a comma, or held an empty text"""
    rows = []
    for original in setting.projects:
        shutil.rmtree(folder := setting.work / original.name, ignore_errors=True)
        shutil.copytree(original, folder, copy_function=shutil.copyfile)
        files = [
            path
            for path in folder.rglob("*.*")
            if path.is_file() and _TRANSLATED.search(str(path.relative_to(folder)))
        ]
        for path in files:
            path.write_text(_thinned(path))
        before, missing = _contents(folder), _missing(folder)
        filled = bleuprint.update(folder, "google-t5/t5-small")
        after = _contents(folder)
        bleuprint.update(folder, "google-t5/t5-small")
        flagged = {(file.language, problem.key) for file in filled.files for problem in file.problems}
        left, changed = (
            _missing(folder),
            [line for path in files for line in _changed(before[path], after[path])],
        )
        added = {(file.language, entry.key) for file in _wanted(filled) for entry in file.filled}
        for line in changed:
            setting.show(f"changed in {folder.name}: {line}")
        counts = len(missing), len(missing - left), len(left & flagged), len(added - missing) + len(changed)
        rows.append((folder.name, *counts, ", ".join({*map(_opened_by, files)}), after == _contents(folder)))
    table(
        (
            "Project",
            "Missing",
            "Filled",
            "Left, with a finding",
            "Other changes",
            "Opened by",
            "Second update changes nothing",
        ),
        *rows,
    )


def _wanted(report):
    """t5-small fills a project's Romanian too."""
    return [file for file in report.files if file.language[:2] in ("fr", "de")]


def _missing(folder):
    files = _wanted(bleuprint.check(folder))
    return {(file.language, one.key) for file in files for one in file.problems if one.kind == "missing"}


def _contents(folder):
    return {path: path.read_text() for path in folder.rglob("*") if path.is_file()}


def _thinned(path):
    text, is_kept = path.read_text(), itertools.cycle([True] * 9 + [False])
    if pattern := _ENTRIES.get(path.suffix):
        return re.sub(pattern, lambda entry: entry[0] if next(is_kept) else "", text)

    def thinned(values):
        if path.suffix == ".xcstrings":
            return {key: value for key, value in values.items() if key not in ("fr", "de") or next(is_kept)}
        return {
            key: value
            for key, value in values.items()
            if not isinstance(value, str) or key[0] == "@" or next(is_kept)
        }

    separators = (",", " : ") if path.suffix == ".xcstrings" else None
    return (
        json.dumps(json.loads(text, object_hook=thinned), indent=2, ensure_ascii=False, separators=separators)
        + "\n"
    )


def _changed(before, after):
    old, new = ([line.rstrip(",") for line in text.splitlines()] for text in (before, after))
    rest = iter(line for line in new)
    if all(line in rest for line in old):  # only lines were added
        return []
    lines = difflib.unified_diff(old, new, n=0, lineterm="")
    return [line for line in lines if re.match("-(?!--)", line) and not re.search(r'(""|\{\}|=);?$', line)]


def _opened_by(path):
    """The name of another parser, once it has read the file."""
    with tempfile.TemporaryDirectory() as scratch:
        (program := Path(scratch, "Open.java")).write_text(_JAVA)
        commands = {
            ".xml": ["aapt2", "compile", path, "-o", scratch],
            ".properties": ["java", program, path],
            ".strings": ["plparse", path],
        }
        if command := commands.get(path.suffix):
            subprocess.run(command, check=True, capture_output=True)
            return command[0]
    (yaml.safe_load if path.suffix == ".yml" else json.loads)(path.read_text())
    return "PyYAML" if path.suffix == ".yml" else "json"
