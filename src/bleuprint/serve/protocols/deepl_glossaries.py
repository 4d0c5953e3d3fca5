"""DeepL's API for glossaries. In v2, a glossary has one language pair; in v3, a dictionary for each of several."""

import csv
import io
from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from bleuprint.serve.errors import RequestError
from bleuprint.serve.glossaries import Dictionaries, GlossaryInfo, Languages
from bleuprint.serve.languages import bare_code
from bleuprint.serve.protocols.deepl import DeepLRoute
from bleuprint.serve.routing import LanguageCode, Parameters, TheService

Name = Annotated[str, Field(min_length=1, max_length=1024)]


class DeepLGlossaryRoute(DeepLRoute):
    max_body = 2 << 20


class Dictionary(Parameters):
    source_lang: LanguageCode
    target_lang: LanguageCode
    entries: str
    entries_format: Literal["tsv", "csv"] = "tsv"

    @property
    def languages(self) -> Languages:
        return bare_code(self.source_lang), bare_code(self.target_lang)


class NewGlossaryV2(Dictionary):
    name: Name


class NewGlossaryV3(Parameters):
    name: Name
    dictionaries: Annotated[list[Dictionary], Field(min_length=1)]


class GlossaryChange(Parameters):
    name: Name | None = None
    dictionaries: tuple[Dictionary, ...] = ()
    """Their entries are added to those that the glossary has."""


class DictionaryInfo(BaseModel):
    source_lang: str
    target_lang: str
    entry_count: int


class GlossaryV2(DictionaryInfo):
    glossary_id: str
    name: str
    creation_time: str
    ready: bool = True


class GlossaryV3(BaseModel):
    glossary_id: str
    name: str
    creation_time: str
    dictionaries: list[DictionaryInfo]


# These endpoints wait for the disk, so they are plain functions, which FastAPI runs in threads.
router = DeepLGlossaryRoute.router("DeepL")


@router.get("/v2/glossary-language-pairs")
def list_glossary_languages(service: TheService) -> dict[str, list[dict[str, str]]]:
    pairs = [{"source_lang": source, "target_lang": target} for source, target in _served(service)]
    return {"supported_languages": pairs}


@router.post("/v2/glossaries", status_code=201)
def create_glossary_v2(given: NewGlossaryV2, service: TheService) -> GlossaryV2:
    return _as_v2(service.glossaries.create(given.name, _parsed([given], service)))


@router.get("/v2/glossaries")
def list_glossaries_v2(service: TheService) -> dict[str, list[GlossaryV2]]:
    return {"glossaries": [_as_v2(info) for info in service.glossaries.all() if len(info.sizes) == 1]}


@router.get("/v2/glossaries/{glossary_id}")
def get_glossary_v2(glossary_id: str, service: TheService) -> GlossaryV2:
    return _as_v2(service.glossaries.info(glossary_id))


@router.get("/v2/glossaries/{glossary_id}/entries", response_class=PlainTextResponse)
def get_entries_v2(glossary_id: str, service: TheService) -> PlainTextResponse:
    glossary = get_glossary_v2(glossary_id, service)
    entries = service.glossaries.tsv(glossary_id, (glossary.source_lang, glossary.target_lang))
    return PlainTextResponse(entries, media_type="text/tab-separated-values")


@router.delete("/v2/glossaries/{glossary_id}", status_code=204)
@router.delete("/v3/glossaries/{glossary_id}", status_code=204)
def delete_glossary(glossary_id: str, service: TheService) -> None:
    service.glossaries.delete(glossary_id)


@router.post("/v3/glossaries", status_code=201)
def create_glossary(given: NewGlossaryV3, service: TheService) -> GlossaryV3:
    return _as_v3(service.glossaries.create(given.name, _parsed(given.dictionaries, service)))


@router.get("/v3/glossaries")
def list_glossaries(service: TheService) -> dict[str, list[GlossaryV3]]:
    return {"glossaries": list(map(_as_v3, service.glossaries.all()))}


@router.get("/v3/glossaries/{glossary_id}")
def get_glossary(glossary_id: str, service: TheService) -> GlossaryV3:
    return _as_v3(service.glossaries.info(glossary_id))


@router.patch("/v3/glossaries/{glossary_id}")
def change_glossary(glossary_id: str, given: GlossaryChange, service: TheService) -> GlossaryV3:
    dictionaries = _parsed(given.dictionaries, service)
    return _as_v3(service.glossaries.update(glossary_id, given.name, dictionaries, merge=True))


@router.get("/v3/glossaries/{glossary_id}/entries")
def get_entries(
    glossary_id: str, source_lang: LanguageCode, target_lang: LanguageCode, service: TheService
) -> dict[str, list[Dictionary]]:
    source, target = bare_code(source_lang), bare_code(target_lang)
    entries = service.glossaries.tsv(glossary_id, (source, target))
    return {"dictionaries": [Dictionary(source_lang=source, target_lang=target, entries=entries)]}


@router.put("/v3/glossaries/{glossary_id}/dictionaries")
def replace_dictionary(glossary_id: str, given: Dictionary, service: TheService) -> DictionaryInfo:
    info = service.glossaries.update(glossary_id, None, _parsed([given], service), merge=False)
    return _dictionary_info(info, given.languages)


@router.delete("/v3/glossaries/{glossary_id}/dictionaries", status_code=204)
def delete_dictionary(
    glossary_id: str, source_lang: LanguageCode, target_lang: LanguageCode, service: TheService
) -> None:
    service.glossaries.delete(glossary_id, (bare_code(source_lang), bare_code(target_lang)))


def _served(service: TheService) -> list[Languages]:
    return sorted({(bare_code(model.source), bare_code(model.target)) for model in service.models})


def _parsed(dictionaries: Sequence[Dictionary], service: TheService) -> Dictionaries:
    parsed = {}
    for dictionary in dictionaries:
        if dictionary.languages not in _served(service):
            raise RequestError("no model here translates {} to {}".format(*dictionary.languages))
        if dictionary.languages in parsed:
            raise RequestError("there are two dictionaries for {} to {}".format(*dictionary.languages))
        parsed[dictionary.languages] = _entries(dictionary)
    return parsed


def _entries(dictionary: Dictionary) -> dict[str, str]:
    """A row of CSV may name its languages in two further columns, and is then for that pair alone."""
    is_csv, lines = dictionary.entries_format == "csv", io.StringIO(dictionary.entries.lstrip("\ufeff"), "")
    rows = (
        csv.reader(lines, strict=True) if is_csv else csv.reader(lines, "excel-tab", quoting=csv.QUOTE_NONE)
    )
    entries: dict[str, str] = {}
    try:
        for row in rows:
            cells = [" ".join(cell.split()) for cell in row]
            if is_csv and len(cells) == 4 and all(cells):
                is_for_us = (
                    tuple(code.lower().partition("-")[0] for code in cells[2:]) == dictionary.languages
                )
                cells = cells[:2] if is_for_us else []
            if not any(cells):
                continue
            if len(cells) != 2 or not all(cells):
                raise csv.Error("an entry is a source and a target")
            if cells[0] in entries:
                raise csv.Error("this source has an entry already")
            entries[cells[0]] = cells[1]
    except csv.Error as error:
        raise RequestError(f"entries, line {rows.line_num}: {error}") from None
    if not entries:
        raise RequestError("there are no entries for {} to {}".format(*dictionary.languages))
    return entries


def _dictionary_info(info: GlossaryInfo, languages: Languages) -> DictionaryInfo:
    return DictionaryInfo(
        source_lang=languages[0], target_lang=languages[1], entry_count=info.sizes[languages]
    )


def _as_v3(info: GlossaryInfo) -> GlossaryV3:
    dictionaries = [_dictionary_info(info, languages) for languages in info.sizes]
    return GlossaryV3(
        glossary_id=info.id, name=info.name, creation_time=info.created, dictionaries=dictionaries
    )


def _as_v2(info: GlossaryInfo) -> GlossaryV2:
    if len(info.sizes) != 1:
        raise RequestError("this glossary does not have exactly one language pair; use /v3/glossaries")
    dictionary = _dictionary_info(info, next(iter(info.sizes)))
    return GlossaryV2(
        glossary_id=info.id, name=info.name, creation_time=info.created, **dictionary.model_dump()
    )
