"""The page at `/`, and the two calls that it makes beside LibreTranslate's."""

from importlib.resources import files
from typing import Any

from fastapi import Response
from pydantic import BaseModel

from bleuprint.checks import Finding
from bleuprint.memory.retrieval import Match
from bleuprint.serve.languages import language_name
from bleuprint.serve.limits import check_size
from bleuprint.serve.protocols.libretranslate import Keyed, LibreTranslateRoute
from bleuprint.serve.routing import LanguageCode, TheService
from bleuprint.translation.request import Segment
from bleuprint.translation.translation import TermUse

_ALTERNATIVES = 3


class ReviewParameters(Keyed):
    q: str
    source: LanguageCode
    target: LanguageCode


class Review(BaseModel):
    text: str
    alternatives: list[str]
    findings: list[Finding]
    match: Match | None
    terms: list[TermUse]


router = LibreTranslateRoute.router("bleuprint")


@router.post("/review")
async def review(given: ReviewParameters, service: TheService) -> Review:
    """A translation with its alternatives, its findings, the memory's match and the glossary's terms in it."""
    check_size([given.q])
    model = service.models.require(given.source, given.target)
    (translation,) = await service.generate(model, [Segment(given.q)], alternatives=_ALTERNATIVES)
    return Review(
        text=translation.text,
        alternatives=[other.text for other in translation.hypotheses[1:]],
        findings=list(translation.findings),
        match=translation.match,
        terms=[term for term in translation.glossary if term.used],
    )


@router.get("/pairs")
async def pairs(service: TheService) -> list[dict[str, Any]]:
    """The languages of each model."""
    return [
        {
            "source": model.source,
            "target": model.target,
            "name": f"{language_name(model.source)} to {language_name(model.target)}",
        }
        for model in service.models
    ]


def _add_file(path: str, name: str, media_type: str) -> None:
    content = files("bleuprint.serve").joinpath("page", name).read_bytes()

    @router.get(path, include_in_schema=False)
    async def send_file() -> Response:
        return Response(content, media_type=media_type)


_add_file("/", "index.html", "text/html")
_add_file("/page.css", "page.css", "text/css")
_add_file("/page.js", "page.js", "text/javascript")
