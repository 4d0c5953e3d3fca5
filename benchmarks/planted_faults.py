"""How many faults do the checks find when they are planted in apps' own translations, and how many false alarms?

    python benchmarks/planted_faults.py APPS [--show]

What to damage is found without any of bleuprint's code, so that a blind spot of its grammar shows.
"""

import random
import re
import time
from collections import defaultdict

from bleuprint.checks import check

_PLACEHOLDER = (
    r"%\{\w+\}|\{\{ ?\w+ ?\}\}|(?<![\w=] )(?<!one|her|=\d|few|any)\{\w+\}|%(?:\d\$)?(?:\.\d)?l{0,2}[dsf@]|%\d"
)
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


def measure(pairs, show):
    """`pairs` are sources, each with its translation, that one's language, and its plural form's count."""
    rng, results = random.Random(0), defaultdict(list)
    start = time.process_time()
    findings = [
        check(source, target, "en", language, count=count) for source, target, language, count in pairs
    ]
    print(f"{len(pairs):,} translations were checked in {time.process_time() - start:.2f} s of CPU time.")
    for (source, target, language, count), found in zip(pairs, findings, strict=True):
        results["People's translations with a finding"].append(bool(found))
        if found:
            if show:
                print(f"flagged: {source!r}, {target!r}: {found[0].message}")
            continue
        for kind, damaged in planted(target, rng):
            is_found = bool(check(source, damaged, "en", language, count=count))
            results[f"Faults found in {kind}"].append(is_found)
            if show and not is_found:
                print(f"missed: {source!r}, {damaged!r}")
    for name, found in sorted(results.items()):
        print(f"{name}: {sum(found):,} of {len(found):,} ({sum(found) / len(found):.1%})")
