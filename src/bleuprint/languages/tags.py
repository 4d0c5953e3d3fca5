"""Language tags as people and checkpoints write them: `de`, `de-DE`, `deu_Latn`, `German`, `sr@latin`."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from iso639 import Lang, is_language

if TYPE_CHECKING:
    from babel import Locale

# Spellings of OPUS, Windows and mBART that are not BCP 47, and names that ISO 639 lacks.
_ALIASES = {
    "pob": "pt-BR",
    "zh-chs": "zh-Hans",
    "zh-cht": "zh-Hant",
    "ar-ar": "ar",
    "iw": "he",
    "simplified chinese": "zh-Hans",
    "traditional chinese": "zh-Hant",
}


class _Variety(NamedTuple):
    language: str
    """An individual language under its usual code: `arb` is `ar`, and `ary` is not."""
    script: str | None
    region: str | None

    @property
    def usual_script(self) -> str | None:
        from langcodes import Language

        likely = Language.make(self.language, script=self.script, territory=self.region).maximize().script
        return "Kore" if likely == "Hang" else likely


@lru_cache(maxsize=4096)  # a server passes its clients' tags
def language_of(tag: str) -> str | None:
    """The shortest ISO 639 code of a tag or an English name, or None if it names no language."""
    first = _parts(tag)[0]
    for spelling in (first.lower(), first.title()):
        if is_language(spelling):
            language = Lang(spelling)
            macro = language.macro()
            return str(language.pt1 or (macro and macro.pt1) or language.pt3 or first.lower())
    return None


def is_common_language(tag: str) -> bool:
    """Whether a word that may be anything is a language's tag or name. `txt` and `src` are not."""
    if not re.fullmatch(r"[A-Za-z]+(([-_]([A-Za-z]{2,4}|\d{3})){1,2}|@[a-z]+| \(.+\))?", tag.strip()):
        return False
    first, *rest = _parts(tag)
    # Nearly any three letters are the code of some small language.
    known = len(first) != 3 or is_language(first.lower(), ("pt2b", "pt2t"))
    well_formed = len(rest) < 2 or "(" in tag or len(rest[0]) == 4
    return known and well_formed and len(language_of(tag) or "") == 2


def english_name(tag: str) -> str | None:
    code = language_of(tag)
    return None if code is None else re.sub(r"^Modern | \(.*", "", Lang(code).name)


@lru_cache(maxsize=1024)
def cldr_locale(tag: str | None) -> "Locale | None":
    """What CLDR knows of the tag's language, if anything."""
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(language_of(tag or "") or "und-unknown")
    except (UnknownLocaleError, ValueError):
        return None


def standard_tag(tag: str) -> str:
    """In BCP 47: `zho_Hans` is `zh-Hans`, and `deu_Latn` and `German` are `de`."""
    from langcodes import Language

    if (variety := _variety(tag)) is None:
        return tag.replace("_", "-")
    return (
        Language.make(variety.language, script=variety.script, territory=variety.region)
        .simplify_script()
        .to_tag()
    )


def differ_in_region(tag: str, other: str) -> bool:
    """Whether both name a region, and not the same."""
    return len({variety.region for variety in map(_variety, (tag, other)) if variety and variety.region}) > 1


def matching(wanted: str, tags: Iterable[str]) -> list[str]:
    """The tags that `wanted` most likely means: several if they fit equally well.

    Another region fits when nothing is closer. Another script never fits a tag that states or implies one.
    """
    tags = list(tags)
    if alike := [tag for tag in tags if _folded(tag) == _folded(wanted)]:
        return alike
    fits = {tag: fit for tag in tags if (fit := _fit(wanted, tag)) is not None}
    return [tag for tag, fit in fits.items() if fit == max(fits.values())]


@lru_cache(maxsize=4096)
def _fit(wanted_tag: str, tag: str) -> tuple[bool, ...] | None:
    """The larger, the better; None if the tag is another language or script."""
    families = {"no" if code == "nb" else code for code in map(language_of, (wanted_tag, tag))}
    if len(families) > 1 and not {wanted_tag.lower(), language_of(tag)} <= {"fil", "tl"}:
        return None
    if (wanted := _variety(wanted_tag)) is None or (found := _variety(tag)) is None:
        return None
    same_language, same_script = wanted.language == found.language, wanted.usual_script == found.usual_script
    is_specific = bool(wanted.script or wanted.region)
    # `ar` may mean any Arabic, but Moroccan Arabic means itself.
    if (is_specific and not same_script) or (len(wanted.language) > 2 and not same_language):
        return None
    same_region = wanted.region == found.region
    return same_language, same_script, same_region, found.region is None, is_specific == bool(found.script)


@lru_cache(maxsize=4096)
def _variety(tag: str) -> _Variety | None:
    from langcodes import Language

    if (code := language_of(tag)) is None:
        return None
    first, *rest = _parts(tag)
    language = Language.get(
        first if len(first) <= 3 and first.isascii() and is_language(first.lower()) else code
    )
    subtags = [*map(_subtag, rest), language.script or "", language.territory or ""]
    script = next((subtag.title() for subtag in subtags if re.fullmatch("[A-Za-z]{4}", subtag)), None)
    region = next(
        (subtag.upper() for subtag in subtags if re.fullmatch(r"[A-Za-z]{2}|[0-9]{3}", subtag)), None
    )
    region = {"XX": None, "UK": "GB"}.get(region or "", region)
    return _Variety(language.prefer_macrolanguage().language or code, script, region)


def _subtag(part: str) -> str:
    """The code of a script or a region, from itself or its English name; or nothing."""
    from langcodes import tag_is_valid

    if re.fullmatch(r"[A-Za-z]{2}|[0-9]{3}", part) or (len(part) == 4 and tag_is_valid(f"und-{part}")):
        return part
    return _subtags_by_name().get(part.lower(), "")


@lru_cache(maxsize=4096)
def _subtags_by_name() -> dict[str, str]:
    from babel import Locale

    english = Locale("en")
    return {name.lower(): code for code, name in (*english.scripts.items(), *english.territories.items())}


def _parts(tag: str) -> list[str]:
    tag = _ALIASES.get(_folded(tag), tag.strip())
    name, _, details = tag.partition("(")
    subtags = re.split(r"[-_@ ]", name.strip().partition(".")[0])
    return subtags + re.findall(r"\w[\w ]*", details)


def _folded(tag: str) -> str:
    return tag.strip().lower().replace("_", "-")
