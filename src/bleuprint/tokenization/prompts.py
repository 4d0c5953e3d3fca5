"""What a model is told around each source: `summarize: {source}`."""

from typing import NamedTuple, Self

from bleuprint.errors import BleuprintError
from bleuprint.languages.tags import english_name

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
            if f"{{{field}}}" in template and not language:
                raise BleuprintError(f"this model's prompt needs --{field.replace('_', '-')}: {template!r}")
            template = template.replace(f"{{{field}}}", english_name(language or "") or language or "")
        return cls(*template.split(SOURCE))

    def around(self, source: str) -> str:
        return self.before + source + self.after

    def as_python(self, name: str) -> str:
        """An expression that puts it around the variable of this name."""
        return " + ".join(
            [*map(repr, filter(None, [self.before])), name, *map(repr, filter(None, [self.after]))]
        )
