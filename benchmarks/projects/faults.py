"""Faults planted in apps' own translations. What to damage is found without our grammar, so that its blind spots show."""

import random
import re
from collections import Counter, defaultdict

from turns import table

from bleuprint.checks import check
from bleuprint.formats.catalogs.entries import State
from bleuprint.glossary.files import load_glossary
from bleuprint.glossary.verdict import judge
from bleuprint.projects.project import Project

_OTHER_WORDS = {"fr": "machin", "de": "Dings"}
_PLACEHOLDER = r"%\{\w+\}|\{\{ ?\w+ ?\}\}|(?<![\w=] )(?<!one|her|few|any)(?<!=\d)\{\w+\}|%(?:\d\$)?(?:\.\d)?l{0,2}[dsf@]|%\d"
_TAG = r"</?[a-zA-Z]\w*(?: [^<>]*=[^<>]*)?/?>"
_PARTS = re.compile(rf"(?P<placeholders>{_PLACEHOLDER})|(?P<tags>{_TAG})|=\d+|(?P<numbers>\d+)")


def _renamed(text):
    """`{nom}` for `{name}`, `%3$s` for `%2$s`, `%d` for `%s`, 35 for 25."""
    if digit := re.search(r"\d", text):
        return text[: digit.start()] + str(int(digit[0]) % 9 + 1) + text[digit.end() :]
    if re.fullmatch(r"%\w+|%@", text):
        return "%s" if text.endswith("d") else "%d"
    return re.sub(r"\w+", lambda name: name[0] + "x", text, count=1)


DAMAGES = {
    "dropped": lambda text: "",
    "changed": _renamed,
    "doubled": lambda text: f"{text} {text}",
    "broken": lambda text: text[1:] if text[-1] not in "}>" else text[:-1],
}


def planted(target, rng):
    """Each kind of damage to one placeholder, one tag and one number. To say a number twice is no fault."""
    parts = defaultdict(list)
    for part in _PARTS.finditer(target):
        parts[part.lastgroup].append(part)
    for kind in ("placeholders", "tags", "numbers"):
        for name, damage in DAMAGES.items():
            if parts[kind] and (kind, name) != ("numbers", "doubled"):
                part = rng.choice(parts[kind])
                yield kind, target[: part.start()] + damage(part[0]) + target[part.end() :]


def planted_faults(setting):
    """The checks on people's French and German, and on the same texts with a fault in each"""
    rng, results = random.Random(0), defaultdict(list)
    for folder in setting.projects:
        for language, forms in _translations(folder).items():
            terms = _terms(forms)
            glossary = load_glossary(terms, ("en", language))
            for form in forms:
                found = check(form.source, form.target, "en", language, count=form.count)
                results["People's translations: flagged"].append(bool(found))
                if found:
                    setting.show(f"flagged: {form.source!r}, {form.target!r}: {found[0].message}")
                    continue
                for kind, damaged in planted(form.target, rng):
                    is_found = bool(check(form.source, damaged, "en", language, count=form.count))
                    results[f"Planted in {kind}: found"].append(is_found)
                    if not is_found:
                        setting.show(f"missed: {form.source!r}, {damaged!r}")
                for source, target in terms.items():
                    if _word(source).search(form.source) and _word(target).search(form.target):
                        damaged = _word(target).sub(_OTHER_WORDS[language], form.target)
                        results["Planted in terms: found"].append(
                            bool(judge(glossary, form.source, damaged).findings)
                        )
    rows = (
        (name, f"{sum(found):,} of {len(found):,}", f"{sum(found) / len(found):.1%}")
        for name, found in sorted(results.items())
    )
    table(("Texts", "Count", "Share"), *rows)


def _translations(folder):
    project, forms = Project(folder), defaultdict(list)
    for file in project.files:
        if (language := file.languages[1][:2]) in _OTHER_WORDS:
            entries = file.open(project.states, project.report).entries
            forms[language] += (
                form for entry in entries if entry.state is State.APPROVED for form in entry.forms
            )
    return forms


def _terms(forms):
    """The project's labels of one word."""
    labels = Counter((form.source, form.target) for form in forms if (form.source + form.target).isalpha())
    return {source: target for source, target in labels if len(source) > 3 and source != target}


def _word(word):
    return re.compile(rf"\b{word}\b", re.IGNORECASE)
