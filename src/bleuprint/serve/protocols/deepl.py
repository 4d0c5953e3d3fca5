"""DeepL's API for text and languages."""

import asyncio
from functools import reduce
from typing import Annotated, Literal, Self

from fastapi import Request
from pydantic import BaseModel, BeforeValidator, Field, model_validator

from bleuprint.checks import Finding
from bleuprint.formats.documents.blocks import TagRules
from bleuprint.formats.documents.document import Document
from bleuprint.formats.documents.html import read_html
from bleuprint.formats.documents.xml import read_xml
from bleuprint.glossary.glossary import Glossary
from bleuprint.serve.errors import RequestError
from bleuprint.serve.languages import bare_code, language_name, listed_codes
from bleuprint.serve.limits import check_size
from bleuprint.serve.routing import LanguageCode, Parameters, ProtocolRoute, TheService, Values, check_key

_NO_LIMIT = 10**12  # as DeepL says it
_TARGET_VARIETIES = {"en": ["en-GB", "en-US"], "pt": ["pt-BR", "pt-PT"]}
"""DeepL's own clients refuse these two targets without a region."""
_FEATURES = {"translate_text": ["auto_detection", "glossary", "tag_handling"], "glossary": []}
"""What every language has, for each of DeepL's resources that is served."""

Texts = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
CommaSeparated = BeforeValidator(
    lambda value: value.replace(",", " ").split() if isinstance(value, str) else value
)
TagNames = Annotated[frozenset[str], CommaSeparated]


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
    source_lang: LanguageCode | None = None
    glossary_id: str | None = None
    glossary_ids: Annotated[tuple[str, ...], CommaSeparated, Field(max_length=5)] = ()
    """Of two that hold a term, the earlier wins."""
    tag_handling: Literal["xml", "html"] | None = None
    ignore_tags: TagNames = frozenset()
    splitting_tags: TagNames = frozenset()
    non_splitting_tags: TagNames = frozenset()
    outline_detection: bool = True
    split_sentences: Literal["0", "1", "nonewlines"] | None = None
    """Chooses what a line break means. A text of several sentences is split in any case."""

    # These are hints, or have nothing to change here.
    formality: Literal["default", "prefer_more", "prefer_less"] = "default"
    model_type: Literal["latency_optimized", "prefer_quality_optimized", "quality_optimized"] | None = None
    context: str | None = None
    enable_beta_languages: bool = False
    preserve_formatting: bool = False
    show_billed_characters: bool = True
    tag_handling_version: Literal["v1", "v2"] = "v2"

    @property
    def glossaries(self) -> tuple[str, ...]:
        return (self.glossary_id, *self.glossary_ids) if self.glossary_id else self.glossary_ids

    @model_validator(mode="after")
    def _options_fit(self) -> Self:
        if not self.text:
            raise RequestError("the parameter text is missing")
        if self.glossaries and not self.source_lang:
            raise RequestError("a glossary needs source_lang")
        for name in ("ignore_tags", "splitting_tags", "non_splitting_tags"):
            if getattr(self, name) and not self.tag_handling:
                raise RequestError(f"{name} needs tag_handling")
        return self


class TranslatedText(BaseModel):
    detected_source_language: str
    text: str
    billed_characters: int
    findings: list[Finding]
    confidence: float


class TranslatedTexts(BaseModel):
    translations: list[TranslatedText]


class LanguageV2(BaseModel):
    language: str
    name: str
    supports_formality: bool = False


class Released(BaseModel):
    status: Literal["stable"] = "stable"


class LanguageV3(Released):
    lang: str
    name: str
    usable_as_source: bool
    usable_as_target: bool
    features: dict[str, Released]


class LanguagesParameters(Parameters):
    type: Literal["source", "target"] = "source"


router = DeepLRoute.router("DeepL")


@router.post("/v2/translate")
async def translate_text(given: TextParameters, service: TheService) -> TranslatedTexts:
    check_size(given.text, markup=bool(given.tag_handling))
    documents = await asyncio.to_thread(lambda: [_document(text, given) for text in given.text])
    glossary = await asyncio.to_thread(_glossary, given, service) if given.glossaries else None
    answers = await service.translate(documents, given.source_lang, given.target_lang, glossary)
    return TranslatedTexts(
        translations=[
            TranslatedText(
                detected_source_language=bare_code(choice.language).upper(),
                text=result.text,
                billed_characters=len(source),
                findings=result.findings,
                confidence=result.confidence,
            )
            for source, (choice, result) in zip(given.text, answers, strict=True)
        ]
    )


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
    if resource not in _FEATURES:
        return []
    sources, targets = _sources(service), _targets(service)
    return [
        LanguageV3(
            lang=code,
            name=language_name(code),
            usable_as_source=code in sources,
            usable_as_target=code in targets,
            features=dict.fromkeys(_FEATURES[resource], Released()),
        )
        for code in sorted({*sources, *targets})
    ]


@router.get("/v3/languages/resources")
async def list_resources() -> list[dict[str, object]]:
    return [
        {"name": resource, "features": [{"name": name} for name in features]}
        for resource, features in _FEATURES.items()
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
    read = {"xml": read_xml, "html": read_html}.get(given.tag_handling or "")
    document = read(text, rules) if read else Document.plain(text)
    if given.split_sentences == "1":
        return document.line_by_line()
    return document.without_line_breaks() if given.split_sentences else document


def _glossary(given: TextParameters, service: TheService) -> Glossary:
    languages = bare_code(given.source_lang or ""), bare_code(given.target_lang)
    glossaries = [service.glossaries.compiled(one, languages) for one in given.glossaries]
    return reduce(Glossary.overridden_by, reversed(glossaries))


def _sources(service: TheService) -> list[str]:
    return sorted({bare_code(model.source) for model in service.models})


def _targets(service: TheService) -> list[str]:
    tags = [model.target for model in service.models]
    return sorted({code for tag in tags for code in listed_codes(tag) + _TARGET_VARIETIES.get(tag, [])})
