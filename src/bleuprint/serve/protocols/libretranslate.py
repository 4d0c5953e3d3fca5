"""LibreTranslate's API."""

import asyncio
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import quote

from fastapi import Request, Response
from pydantic import AfterValidator, Base64Bytes, BaseModel, Field

from bleuprint.checks import Finding
from bleuprint.formats.documents.blocks import TagRules
from bleuprint.formats.documents.document import Document
from bleuprint.formats.documents.html import read_html
from bleuprint.serve.errors import RequestError
from bleuprint.serve.languages import identify, language_name, listed_codes
from bleuprint.serve.limits import MAX_ALTERNATIVES, MAX_CHARACTERS, check_size
from bleuprint.serve.routing import LanguageCode, Parameters, ProtocolRoute, TheService, Values, check_key
from bleuprint.serve.uploads import SUFFIXES, Upload

_OWN_CODES = {"pb": "pt-BR", "zt": "zh-Hant"}

Code = Annotated[LanguageCode, AfterValidator(lambda code: _OWN_CODES.get(code.lower(), code))]


class LibreTranslateRoute(ProtocolRoute):
    error_field = "error"
    max_body = 1 << 20
    max_files = 1
    statuses: ClassVar = {413: 400}

    def authorize(self, request: Request, values: Values, api_key: str | None) -> None:
        given = values.pop("api_key", None)
        if request.method != "GET":  # clients ask for the languages without their key
            check_key(given, api_key)


class Keyed(Parameters):
    api_key: str | None = None


class PairParameters(Keyed):
    source: Code
    target: Code


class TranslateParameters(PairParameters):
    """The source may be `auto`."""

    q: str | list[str]
    format: Literal["text", "html"] = "text"
    alternatives: Annotated[int, Field(ge=0, le=MAX_ALTERNATIVES)] = 0


class DetectParameters(Keyed):
    q: str


class SuggestParameters(PairParameters):
    q: str
    s: str
    """The better translation of `q`."""


class UploadedFile(BaseModel):
    name: str
    content: Base64Bytes


class FileParameters(PairParameters):
    """They are sent as a multipart form. The source may be `auto`."""

    file: UploadedFile


class TranslatedFile(BaseModel):
    url: str = Field(serialization_alias="translatedFileUrl")
    findings: list[Finding]


class Detection(BaseModel):
    confidence: float
    """Up to 100."""
    language: str


class Translated(BaseModel):
    """Each field is a list if `q` was."""

    text: str | list[str] = Field(serialization_alias="translatedText")
    detected: Detection | list[Detection] | None = Field(None, serialization_alias="detectedLanguage")
    alternatives: list[str] | list[list[str]] | None = None
    findings: list[Finding] | list[list[Finding]]
    confidence: float | list[float]
    """From 0 to 1: the chance that the translation needs no edit."""


class Language(BaseModel):
    code: str
    name: str
    targets: list[str]


router = LibreTranslateRoute.router("LibreTranslate")


@router.post("/translate", response_model_exclude_none=True)
async def translate(given: TranslateParameters, service: TheService) -> Translated:
    texts, is_html = [given.q] if isinstance(given.q, str) else given.q, given.format == "html"
    source = None if given.source == "auto" else given.source
    check_size(texts, markup=is_html)
    documents = await asyncio.to_thread(
        lambda: [read_html(text, TagRules()) if is_html else Document.plain(text) for text in texts]
    )
    answers = await service.translate(documents, source, given.target, alternatives=given.alternatives)

    def shaped(values: Sequence[Any]) -> Any:
        return values[0] if isinstance(given.q, str) else values

    detected = [_detection(choice.language, choice.probability) for choice, _ in answers]
    return Translated(
        text=shaped([result.text for _, result in answers]),
        detected=None if source else shaped(detected),
        alternatives=shaped([result.alternatives for _, result in answers]) if given.alternatives else None,
        findings=shaped([result.findings for _, result in answers]),
        confidence=shaped([result.confidence for _, result in answers]),
    )


@router.post("/translate_file")
async def translate_file(given: FileParameters, request: Request, service: TheService) -> TranslatedFile:
    """The result can be fetched for half an hour, by whoever has its address."""
    source = None if given.source == "auto" else given.source
    upload = await asyncio.to_thread(Upload, given.file.name, given.file.content, (source, given.target))
    (choice,) = await asyncio.to_thread(service.models.choose, [upload.sample], source, given.target)
    if choice.model is None:
        raise RequestError(f"{upload.name} is in the target language already")
    await asyncio.to_thread(upload.require_language_of, choice.model)
    translations = await service.generate(choice.model, upload.segments)
    content, findings = await asyncio.to_thread(upload.filled, translations)
    name = service.downloads.add(upload.name, content)
    return TranslatedFile(url=str(request.url_for("download_file", name=name)), findings=findings)


@router.get("/download_file/{name}")
async def download_file(name: str, service: TheService) -> Response:
    """As an attachment of no known type, so that no browser runs a page that a client sent."""
    download = service.downloads.get(name)
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(download.name, safe='')}"}
    return Response(download.content, headers=headers, media_type="application/octet-stream")


@router.get("/languages")
async def languages(service: TheService) -> list[Language]:
    targets: dict[str, list[str]] = {}
    for model in service.models:
        for code in listed_codes(model.source):
            targets.setdefault(code, []).extend(listed_codes(model.target))
        for code in listed_codes(model.target):
            targets.setdefault(code, [])
    return [
        Language(code=code, name=language_name(code), targets=sorted(set(targets[code]))) for code in targets
    ]


@router.post("/detect")
async def detect(given: DetectParameters) -> list[Detection]:
    check_size([given.q])
    probabilities = await asyncio.to_thread(identify, given.q)
    return [_detection(*next(iter(probabilities.items())))]


@router.post("/suggest")
async def suggest(given: SuggestParameters, service: TheService) -> dict[str, bool]:
    """Adds a correction to the model's memory. It is on disk before the reply."""
    await service.suggest(given.source, given.target, given.q, given.s)
    return {"success": True}


@router.get("/frontend/settings")
async def settings(service: TheService) -> dict[str, Any]:
    first = next(iter(service.models))
    sides = {"source": first.source, "target": first.target}
    return {
        "apiKeys": service.api_key is not None,
        "keyRequired": service.api_key is not None,
        "charLimit": MAX_CHARACTERS,
        "suggestions": service.takes_suggestions,
        "filesTranslation": True,
        "supportedFilesFormat": SUFFIXES,
        "frontendTimeout": 500,
        "language": {side: {"code": code, "name": language_name(code)} for side, code in sides.items()},
    }


@router.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


def _detection(language: str, probability: float) -> Detection:
    return Detection(confidence=round(100 * probability, 1), language=language)
