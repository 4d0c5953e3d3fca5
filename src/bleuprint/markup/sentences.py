"""Where sentences start and end, in text with markup."""

from bisect import bisect_right

import regex
from sentencex import segment

from bleuprint.languages.tags import language_of
from bleuprint.markup.spans import between, find_spans, interleave

_MAY_BE_SEVERAL = regex.compile(r"\p{Sentence_Terminal}\S*[\s<].*\p{L}|[。！？].", regex.DOTALL)
_ABBREVIATION = regex.compile(r"\b\p{L}{1,3}\.$")
_WORD = regex.compile(r"\p{L}{2}")


def find_sentences(text: str, language: str | None) -> list[tuple[int, int]]:
    """The start and end of each. Spaces and tags between two belong to neither."""
    if not _MAY_BE_SEVERAL.search(text):
        return [(0, len(text))]
    spans = find_spans(text)
    fillers = [(" " if span.kind == "tag" else "X") * len(span.text) for span in spans]
    plain = interleave(between(text, spans), fillers)
    # Half of a Markdown pair would no longer be known for a tag.
    unbreakable = [(span.start, span.partner or 0) for span in spans if span.opens and span.text[-1] != ">"]
    bounds: list[tuple[int, int]] = []
    end = 0
    for sentence in filter(None, map(str.strip, segment(language_of(language or "") or "en", plain))):
        if (start := plain.find(sentence, end)) < 0:
            return [(0, len(text))]
        end = start + len(sentence)
        if bounds and (
            (start == bounds[-1][1] and text[start - 1].isascii())
            or _continues(plain[slice(*bounds[-1])], text[start:end])
            or any(
                opening < start <= closing or opening < bounds[-1][1] <= closing
                for opening, closing in unbreakable
            )
        ):
            start = bounds.pop()[0]
        bounds.append((start, end))
    if len(bounds) < 2:
        return [(0, len(text))]
    edges = [place for bound in bounds for place in bound]
    edges[0], edges[-1] = 0, len(text)
    for span in spans:  # a tag whose partner is in a sentence belongs to that sentence
        if span.partner is not None:
            _take_in(edges, span.start, span.end, span.partner)
    return list(zip(edges[::2], edges[1::2], strict=True))


def _continues(before: str, after: str) -> bool:
    if (
        after[0].islower()
        or before.endswith((" ...", " …"))
        or not (_WORD.search(before) and _WORD.search(after))
    ):
        return True
    return not after[0].isalpha() and bool(_ABBREVIATION.search(before))  # max. 5


def _take_in(edges: list[int], start: int, end: int, partner: int) -> None:
    after = bisect_right(edges, start)
    if after % 2 == 0 and after < len(edges):
        if edges[after - 2] <= partner < edges[after - 1]:
            edges[after - 1] = end
        elif edges[after] <= partner < edges[after + 1]:
            edges[after] = start
