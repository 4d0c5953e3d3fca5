"""DeepL's API for text and languages."""

import asyncio
from typing import Annotated, Literal, Self

from fastapi import Request
from pydantic import BaseModel, BeforeValidator, model_validator

from bleuprint.formats.documents.blocks import TagRules
from bleuprint.formats.documents.document import Document
from bleuprint.formats.documents.html import read_html
from bleuprint.formats.documents.xml import read_xml
from bleuprint.markup.sentences import find_sentences
from bleuprint.serve.errors import RequestError
from bleuprint.serve.languages import bare_code, language_name, listed_codes
from bleuprint.serve.routing import LanguageCode, Parameters, ProtocolRoute, TheService, Values, check_key
from bleuprint.serve.service import check_size, is_weblate_check

_NO_LIMIT = 10**12  # as DeepL says it
_TARGET_VARIETIES = {"en": ["en-GB", "en-US"], "pt": ["pt-BR", "pt-PT"]}
"""DeepL's own clients refuse these two targets without a region."""

Texts = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
TagNames = Annotated[
    frozenset[str],
    BeforeValidator(lambda value: value.replace(",", " ").split() if isinstance(value, str) else value),
]


class DeepLRoute(ProtocolRoute):
    error_field = "message"
    max_body = 128 << 10

    def authorize(self, request: Request, values: Values, api_key: str | None) -> None:
        in_header = request.headers.get("authorization", "").removeprefix("DeepL-Auth-Key ")
        in_parameters = values.pop("auth_key", None)  # as older clients send it
        check_key(in_header or in_parameters, api_key)


class TextParameters(Parameters):
    text: Texts
    target_lang: LanguageCode
    source_lang: LanguageCode | Literal[""] = ""
    glossary_id: str = ""
    tag_handling: Literal["xml", "html", ""] = ""
    ignore_tags: TagNames = frozenset()
    splitting_tags: TagNames = frozenset()
    non_splitting_tags: TagNames = frozenset()
    outline_detection: bool = True
    split_sentences: Literal["0", "1", "nonewlines", ""] = ""
    formality: Literal["default", "prefer_more", "prefer_less", ""] = "default"
    """A model has the formality of its training data, so a preference changes nothing."""
    model_type: Literal["latency_optimized", "prefer_quality_optimized"] = "latency_optimized"
    preserve_formatting: bool = False
    """Formatting is never corrected."""
    show_billed_characters: bool = True
    tag_handling_version: Literal["v1", "v2"] = "v2"

    @model_validator(mode="after")
    def _options_fit(self) -> Self:
        if not self.text:
            raise RequestError("the parameter text is missing")
        if self.glossary_id and not self.source_lang:
            raise RequestError("glossary_id needs source_lang")
        for name in ("ignore_tags", "splitting_tags", "non_splitting_tags"):
            if getattr(self, name) and not self.tag_handling:
                raise RequestError(f"{name} needs tag_handling")
        return self


class TranslatedText(BaseModel):
    detected_source_language: str
    text: str
    billed_characters: int


class TranslatedTexts(BaseModel):
    translations: list[TranslatedText]


class LanguageV2(BaseModel):
    language: str
    name: str
    supports_formality: bool = False


class LanguageV3(BaseModel):
    lang: str
    name: str
    usable_as_source: bool
    usable_as_target: bool
    features: dict[str, object] = {}


class LanguagesParameters(Parameters):
    type: Literal["source", "target"] = "source"


router = DeepLRoute.router("DeepL")


@router.post("/v2/translate")
async def translate_text(given: TextParameters, service: TheService) -> TranslatedTexts:
    source, target = given.source_lang, given.target_lang
    if is_weblate_check(given.text, source, target) and not service.find(source, target):
        return _reply(given.text, given.text, [source])
    check_size(given.text, markup=bool(given.tag_handling))
    documents, glossary = [_document(text, given) for text in given.text], None
    if source:
        models = [service.choose(source, target)] * len(documents)
    else:
        models = [found.model for found in await service.choose_by_text(documents, target)]
    if given.glossary_id:
        languages = bare_code(source), bare_code(target)
        glossary = await asyncio.to_thread(service.glossaries.compiled, given.glossary_id, languages)
    results = await service.translate(models, documents, glossary)
    return _reply(given.text, [result.texts[0] for result in results], [model.source for model in models])


@router.get("/v2/languages")
async def list_languages(
    service: TheService, type: Literal["source", "target"] = "source"
) -> list[LanguageV2]:
    codes = _sources(service) if type == "source" else _targets(service)
    return [LanguageV2(language=code.upper(), name=language_name(code)) for code in codes]


@router.post("/v2/languages", include_in_schema=False)
async def list_languages_for_older_clients(
    given: LanguagesParameters, service: TheService
) -> list[LanguageV2]:
    return await list_languages(service, given.type)


@router.get("/v3/languages")
async def list_languages_for(resource: str, service: TheService) -> list[LanguageV3]:
    """Any `resource` but `translate_text` and `glossary` has no languages."""
    sources, targets = _sources(service), _targets(service)
    return [
        LanguageV3(
            lang=code,
            name=language_name(code),
            usable_as_source=code in sources,
            usable_as_target=code in targets,
        )
        for code in (sorted({*sources, *targets}) if resource in ("translate_text", "glossary") else ())
    ]


@router.get("/v2/usage")
@router.post("/v2/usage", include_in_schema=False)
async def usage(service: TheService) -> dict[str, int]:
    """The characters translated since the server started."""
    return {"character_count": service.characters, "character_limit": _NO_LIMIT}


def _document(text: str, given: TextParameters) -> Document:
    rules = TagRules(
        given.ignore_tags, given.splitting_tags, given.non_splitting_tags, given.outline_detection
    )
    read = {"xml": read_xml, "html": read_html}.get(given.tag_handling)
    document = read(text, rules) if read else Document.plain(text)
    if given.split_sentences == "1":
        return document.line_by_line()
    if given.split_sentences:
        document = document.without_line_breaks()
    if given.split_sentences == "0" and any(
        len(find_sentences(block, given.source_lang)) > 1 for block in document.texts
    ):
        raise RequestError("split_sentences=0 cannot be honoured for a text of several sentences")
    return document


def _reply(sources: list[str], outputs: list[str], languages: list[str]) -> TranslatedTexts:
    return TranslatedTexts(
        translations=[
            TranslatedText(
                detected_source_language=bare_code(tag).upper(), text=output, billed_characters=len(source)
            )
            for source, output, tag in zip(sources, outputs, languages, strict=True)
        ]
    )


def _sources(service: TheService) -> list[str]:
    return sorted({bare_code(model.source) for model in service.models})


def _targets(service: TheService) -> list[str]:
    tags = [model.target for model in service.models]
    return sorted({code for tag in tags for code in listed_codes(tag) + _TARGET_VARIETIES.get(tag, [])})
