"""The API of the OPUS-CAT MT Engine."""

from typing import Annotated, Any

from fastapi import Query, Request
from pydantic import Field

from bleuprint.formats.documents.document import Document
from bleuprint.serve.errors import ForbiddenError
from bleuprint.serve.languages import bare_code
from bleuprint.serve.limits import check_size
from bleuprint.serve.routing import LanguageCode, Parameters, ProtocolRoute, TheService, Values

PREFIXES = ("/MTRestService", "/MtRestService", "/mtrestservice")
"""The engine ignores case, and its plug-ins do not agree."""


class OpusCatRoute(ProtocolRoute):
    error_field = "Message"
    max_body = 128 << 10

    def authorize(self, request: Request, values: Values, api_key: str | None) -> None:
        values.pop("tokenCode", None)  # a constant in every plug-in
        if api_key is not None:
            raise ForbiddenError("OPUS-CAT's clients send no key, so they need a server without one")


class PairParameters(Parameters):
    source: LanguageCode = Field(alias="srcLangCode")
    target: LanguageCode = Field(alias="trgLangCode")
    model_tag: str = Field("", alias="modelTag")
    """The languages alone choose the model. The engine too takes a tag that it lacks for its main model."""


class InputParameters(PairParameters):
    input: str = ""
    is_single_sentence: bool = Field(True, alias="inputIsSingleSentence")
    """Sentences are found either way."""


router = OpusCatRoute.router("OPUS-CAT")


@router.get("/TranslateJson")
async def translate_json(given: Annotated[InputParameters, Query()], service: TheService) -> dict[str, Any]:
    """The plug-ins for memoQ and Trados place tags by the alignment, which here links only the two whole texts."""
    check_size([given.input])
    ((_, result),) = await service.translate([Document.plain(given.input)], given.source, given.target)
    return {
        "translation": result.text,
        "SegmentedSourceSentence": [given.input],
        "SegmentedTranslation": [result.text],
        "SegmentedAlignmentSourceToTarget": {"0": [0]},
        "SegmentedAlignmentTargetToSource": {"0": [0]},
        "AlignmentString": "0-0",
        "findings": result.findings,
    }


@router.get("/ListSupportedLanguagePairs")
async def list_language_pairs(service: TheService) -> list[str]:
    return sorted({f"{bare_code(model.source)}-{bare_code(model.target)}" for model in service.models})


@router.get("/GetLanguagePairModelTags")
async def list_model_tags() -> list[str]:
    return []


@router.get("/CheckModelStatus")
async def check_model_status(given: Annotated[PairParameters, Query()], service: TheService) -> str:
    if model := service.models.find(given.source, given.target):
        return f"bleuprint is ready to translate {model.source} to {model.target}."
    return f"No model here translates {given.source} to {given.target}."
