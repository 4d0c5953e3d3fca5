"""Language tags as people write them: `de`, `de-DE`, `de_DE`, `deu`, `German`."""

import re
from collections.abc import Iterable
from functools import cache

from iso639 import Lang, is_language


@cache
def language_of(tag: str) -> str | None:
    """The shortest ISO 639 code of a tag or an English name, or None if it names no language."""
    first = re.split(r"[-_@ (]", tag.strip(), maxsplit=1)[0]
    for spelling in (first.lower(), first.title()):
        if is_language(spelling):
            language = Lang(spelling)
            macro = language.macro()
            return str(language.pt1 or (macro and macro.pt1) or language.pt3 or first.lower())
    return None


def is_common_language(tag: str) -> bool:
    """Whether a word that may be anything is a language's tag or name. `txt` and `src` are not."""
    if not re.fullmatch(r"[A-Za-z]+([-_][A-Za-z]{2,4}| \(.+\))?", tag.strip()):
        return False
    first = re.split(r"[-_ ]", tag.strip())[0].lower()
    # Nearly any three letters are the code of some small language.
    known = len(first) != 3 or is_language(first, ("pt2b", "pt2t"))
    return known and len(language_of(tag) or "") == 2


def english_name(tag: str) -> str | None:
    code = language_of(tag)
    return None if code is None else re.sub(r"^Modern | \(.*", "", Lang(code).name)


def matching(wanted: str, tags: Iterable[str]) -> list[str]:
    """The tags that `wanted` may mean: those spelt alike, or else all of its language."""
    tags = list(tags)

    def plain(tag: str) -> str:
        return tag.strip().lower().replace("_", "-")

    language = language_of(wanted)
    alike = [tag for tag in tags if plain(tag) == plain(wanted)]
    return alike or [tag for tag in tags if language is not None and language_of(tag) == language]
