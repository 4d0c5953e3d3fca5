"""The page at `/`, and the calls that it makes beside LibreTranslate's."""

import asyncio
from importlib.resources import files
from typing import Any

from fastapi import Response
from pydantic import BaseModel

from bleuprint.checks import Finding
from bleuprint.glossary.verdict import TermUse
from bleuprint.markup.marking import marked
from bleuprint.memory.retrieval import Match
from bleuprint.serve.alternatives import real_alternatives
from bleuprint.serve.languages import language_name
from bleuprint.serve.limits import check_size
from bleuprint.serve.models import ServedModel
from bleuprint.serve.protocols.libretranslate import LibreTranslateRoute, PairParameters, SuggestParameters
from bleuprint.serve.routing import TheService
from bleuprint.translation.request import Segment
from bleuprint.translation.translation import Candidate, Translation

_RUNNERS_UP = 4
_LONGEST_MARKED = 5_000  # characters; the time of marking grows with their square

Stretches = list[tuple[str, bool]]
"""A text in stretches, each with whether the text that it is compared with lacks it."""


class ReviewParameters(PairParameters):
    q: str


class Checks(BaseModel):
    findings: list[Finding]
    terms: list[TermUse]


class ShownMatch(BaseModel):
    source: str
    target: str
    similarity: float
    kind: str


class SentenceMatch(ShownMatch):
    is_correction: bool
    sentence: Stretches
    stored: Stretches
    """These two are the sentence and the stored source, each against the other."""


class Review(Checks):
    """Its terms are those that were used."""

    text: str
    confidence: float
    calibrated: bool
    alternatives: list[str]
    differences: list[Stretches]
    """Each alternative against the translation."""
    match: ShownMatch | None
    matches: list[SentenceMatch]
    """That of the whole text, or else those of its sentences, if they are near enough to matter."""


router = LibreTranslateRoute.router("bleuprint")


@router.post("/review")
async def review(given: ReviewParameters, service: TheService) -> Review:
    """A translation with its confidence, alternatives and findings, the memory's matches and the glossary's terms."""
    check_size([given.q])
    model = service.models.require(given.source, given.target)
    (translation,) = await service.generate(model, [Segment(given.q)], alternatives=_RUNNERS_UP)
    return await asyncio.to_thread(_review_of, translation, model)


@router.post("/check")
async def check(given: SuggestParameters, service: TheService) -> Checks:
    """The findings on a person's translation, and the glossary's terms in the source."""
    check_size([given.q, given.s])
    model = service.models.require(given.source, given.target)
    checked = await asyncio.to_thread(model.check, given.q, Candidate(given.s))
    return Checks(findings=list(checked.findings), terms=list(checked.terms))


@router.post("/forget")
async def forget(given: SuggestParameters, service: TheService) -> dict[str, bool]:
    """Removes a correction that `/suggest` added."""
    await service.forget(given.source, given.target, given.q, given.s)
    return {"success": True}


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


def _review_of(translation: Translation, model: ServedModel) -> Review:
    alternatives, match = real_alternatives(translation, model), translation.match
    matches = [(one.source, one.match) for one in translation.sentences]
    if match and (match.kind != "close" or not matches):
        matches = [(translation.source, match)]
    return Review(
        text=translation.text,
        confidence=round(translation.confidence, 3),
        calibrated=translation.calibrated,
        alternatives=alternatives,
        differences=[_stretches(text, translation.text) for text in alternatives],
        findings=list(translation.findings),
        terms=[term for term in translation.glossary if term.used],
        match=match and ShownMatch.model_validate(match, from_attributes=True),
        matches=[_shown(sentence, one) for sentence, one in matches if one.kind != "close" or one.is_near],
    )


def _shown(sentence: str, match: Match) -> SentenceMatch:
    return SentenceMatch(
        source=match.source,
        target=match.target,
        similarity=match.similarity,
        kind=match.kind,
        is_correction=match.is_correction,
        sentence=_stretches(sentence.strip(), match.source),
        stored=_stretches(match.source, sentence.strip()),
    )


def _stretches(text: str, other: str) -> Stretches:
    if max(len(text), len(other)) > _LONGEST_MARKED:
        return [(text, False)]
    return [(stretch, mark is not None) for stretch, mark in marked(text, other)]


def _add_file(path: str, name: str, media_type: str) -> None:
    content = files("bleuprint.serve").joinpath("page", name).read_bytes()

    @router.get(path, include_in_schema=False)
    async def send_file() -> Response:
        return Response(content, media_type=media_type)


_add_file("/", "index.html", "text/html")
_add_file("/page.css", "page.css", "text/css")
for script in ("page.js", "api.js", "details.js", "edits.js"):
    _add_file(f"/{script}", script, "text/javascript")
