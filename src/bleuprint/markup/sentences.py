"""Where sentences start and end, in text with markup."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

import regex
from sentencex import segment

from bleuprint.languages.tags import language_of
from bleuprint.markup.spans import Span, between, find_spans, interleave

_MAY_BE_SEVERAL = regex.compile(
    r"\p{Sentence_Terminal}[^\s<\p{Sentence_Terminal}]*+[\s<]|[。！？].", regex.DOTALL
)
_ABBREVIATION = regex.compile(r"(?r)\b\p{L}{1,3}\.")
_WORD = regex.compile(r"\p{L}{2}")
_WIDE_SPACE = regex.compile(r"[^\S\x00-\x7f]")
_WINDOW = 4000  # characters


def find_sentences(text: str, language: str | None) -> list[tuple[int, int]]:
    """The start and end of each. Spaces and tags between two belong to neither."""
    if not _MAY_BE_SEVERAL.search(text):
        return [(0, len(text))]
    spans = find_spans(text)
    fillers = [(" " if span.kind == "tag" else "X") * len(span.text) for span in spans]
    plain = interleave(between(text, spans), fillers)
    in_pair = _inside_markdown_pairs(text, spans)
    edges: list[int] = []
    has_word = False  # the last sentence so far
    for start, end in plain_sentences(plain, language):
        if edges and (
            not has_word
            or (start == edges[-1] and text[start - 1].isascii())
            or in_pair[start]
            or in_pair[edges[-1]]
            or _continues(plain, edges[-2], edges[-1], text[start:end])
        ):
            has_word = has_word or bool(_WORD.search(plain, start, end))
            edges[-1] = end
        else:
            has_word = bool(_WORD.search(plain, start, end))
            edges += [start, end]
    if len(edges) <= 2:
        return [(0, len(text))]
    edges[0], edges[-1] = 0, len(text)
    for span in spans:  # a tag whose partner is in a sentence belongs to that sentence
        if span.partner is not None:
            _take_in(edges, span.start, span.end, span.partner)
    return list(zip(edges[::2], edges[1::2], strict=True))


def plain_sentences(text: str, language: str | None) -> Iterator[tuple[int, int]]:
    """The start and end of each sentence as sentencex sees it, without the spaces around it.

    sentencex panics at a space that is not ASCII's between a capital and a full stop, so it is shown none.
    Its time is quadratic in quotes that never close, so it reads a long text in windows.
    """
    text, code = _WIDE_SPACE.sub(" ", text), language_of(language or "") or "en"
    end = 0
    while end < len(text):
        middle, stop = end + _WINDOW // 2, end + _WINDOW
        if stop < len(text):
            stop = text.rfind(" ", middle, stop) + 1 or stop
        bounds = []
        for sentence in filter(None, map(str.strip, segment(code, text[end:stop]))):
            start = text.index(sentence, end)
            bounds.append((start, end := start + len(sentence)))
        if stop < len(text) and bounds and bounds[-1][0] > middle:  # it may go on in the next window
            stop = bounds.pop()[0]
        yield from bounds
        end = stop


def _inside_markdown_pairs(text: str, spans: Sequence[Span]) -> bytearray:
    """True at each place where a cut would part such a pair. Half of one would no longer be known for a tag."""
    inside = bytearray(len(text) + 1)
    for span in spans:
        if span.opens and span.text[-1] != ">" and (closing := span.partner) and not inside[closing]:
            inside[span.start + 1 : closing + 1] = b"\1" * (closing - span.start)
    return inside


def _continues(plain: str, start: int, end: int, after: str) -> bool:
    """Whether the text `after` belongs to the sentence from `start` to `end`."""
    if after[0].islower() or plain.endswith((" ...", " …"), start, end) or not _WORD.search(after):
        return True
    return not after[0].isalpha() and bool(_ABBREVIATION.match(plain, start, end))  # max. 5


def _take_in(edges: list[int], start: int, end: int, partner: int) -> None:
    after = bisect_right(edges, start)
    if after % 2 == 0 and after < len(edges):
        if edges[after - 2] <= partner < edges[after - 1]:
            edges[after - 1] = end
        elif edges[after] <= partner < edges[after + 1]:
            edges[after] = start
