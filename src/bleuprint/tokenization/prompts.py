"""What a model is told around each source: `summarize: {source}`."""

from typing import NamedTuple, Self

from bleuprint.errors import BleuprintError
from bleuprint.languages.tags import english_name, language_of, standard_tag

SOURCE = "{source}"
TRANSLATION_PROMPT = (
    "Translate from {source_lang} to {target_lang}. Answer with the translation alone.\n\n{source}"
)


class Prompt(NamedTuple):
    before: str = ""
    after: str = ""

    @classmethod
    def parse(cls, template: str, source_lang: str | None, target_lang: str | None) -> Self:
        """The languages' fields get their English names. Other braces are text."""
        if template.count(SOURCE) != 1:
            raise BleuprintError(f"a prompt needs {SOURCE} once, where each source goes: {template!r}")
        for field, language in (("source_lang", source_lang), ("target_lang", target_lang)):
            if f"{{{field}}}" not in template:
                continue
            if not language:
                raise BleuprintError(f"this model's prompt needs --{field.replace('_', '-')}: {template!r}")
            template = template.replace(f"{{{field}}}", _variety_name(language))
        return cls(*template.split(SOURCE))

    def around(self, source: str) -> str:
        return self.before + source + self.after

    def as_python(self, name: str) -> str:
        """An expression that puts it around the variable of this name."""
        return " + ".join(part for part in (repr(self.before), name, repr(self.after)) if part != "''")


def _variety_name(tag: str) -> str:
    """`Brazilian Portuguese`, `Serbian (Latin)` or `Cantonese`; but `German` for `de-DE`."""
    from babel import Locale
    from langcodes import Language

    if (name := english_name(tag)) is None:
        return tag
    english, stated = Locale("en"), Language.get(standard_tag(tag))
    code, script, region = stated.language, stated.maximize().script, stated.territory
    if code != language_of(tag):  # one member of a macrolanguage
        name = english.languages.get(code, name)
    usual = Language.make(code).maximize()
    if stated.script or region:
        for subtag in (region, script):
            if variety := english.languages.get(f"{code}_{subtag}"):
                return str(variety)
    if script != usual.script:
        return f"{name} ({english.scripts.get(script, script)})"
    if region not in (None, usual.territory):
        return f"{name} ({english.territories.get(region, region)})"
    return name
