"""Finding what is not language: placeholders, tags, addresses, code and symbols."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import regex

from bleuprint.markup.nesting import pair_tags
from bleuprint.markup.placeholders import IN_ORDER, NUMERIC, PLACEHOLDER, POSITION

# Every repetition that can fail is bounded or starts at a word's start, so that a scan takes linear time.
_PATH = r"(?:[\w.*~%$@+=-]*[\w*])"
_KINDS = {
    "code": r"""
          ```[\s\S]{0,4000}?``` | (?m:^(?:```|~~~)[\w+-]*$) | ``.{1,300}?`` | `[^`\n]{1,300}` | `[^`'\s]{1,80}'
        | <(?P<element>code|kbd|samp|pre|tt|script|style)\b[^<>]{0,300}>[\s\S]{0,4000}?</(?P=element)>
    """,
    "address": rf"""
          <(?:[a-z]{{2,10}}://[^\s<>]{{1,2000}}|[\w.+-]{{1,64}}@[\w.-]{{1,255}})>
        | \b(?:[a-z][a-z\d+]{{1,9}}://|mailto:|www\.)
          (?:(?:[^\s<>"“”«»()\[\]\u3000-\u303f\uff00-\uffef]|\([^\s()]{{0,80}}\))+(?<![.,;:!?'’*]))?
        | (?<![\w.+-])[\w.+-]{{1,64}}@[\w-]+(?:\.[\w-]+)+
        | (?<![\w\\])(?:[A-Za-z]:|%\w+%|\\|\w+(?=\\\w{{2,80}}\\))
          (?:\\[\w$-]+(?:\ [A-Z(][\w()]*){{1,3}}(?=\\)|\\{_PATH})+\\?
        | (?<![\w/<>)\]%}}*.~])(?:~|\.\.?)?/(?=[\p{{L}}._]){_PATH}(?:/{_PATH})*/?
        | (?<![\w/.%-])(?:[\w.-]+/){{0,20}}(?:\*|[\w-]+)(?:\.[\w-]+){{0,5}}
          \.(?:com|org|net|edu|gov|io|txt|md|conf|cfg|ini|json|ya?ml|toml|xml|html?|css|js|py|sh|exe|dll|log|csv
             |pdf|png|jpe?g|svg|zip|gz|docx?|xlsx?|pid|sql)\b(?:/{_PATH})*
    """,
    "tag": r"""
          <!--[\s\S]{0,2000}?--> | <[?!][A-Za-z][^<>]{0,300}>
        | (?!<\p{Lu}\w*\ [^<>=/]{1,300}>)</?(?:[A-Za-z][\w:.-]{0,80}|\d{1,3})(?:\s(?:"[^"]{0,2000}"|[^<>"]){0,300}+)?/?>
          (?:\ufdd0\d+\ufdd1)? | </>
        | !?\[(?=[^\[\]]{0,300}\](?:\([^\s()]|\[[\w -]{0,40}\]))
        | (?<=\[[^\[\]]{0,300})\](?:\((?:[^\s()]|\([^\s()]{0,80}\)){1,2000}(?:\ "[^"]{0,200}")?\)|\[[\w -]{0,40}\])
        | \[\^\w{1,20}\]
        | <(?=\p{Lu}\w*\ [^<>=/]{1,300}>) | >(?<=<\p{Lu}\w{0,80}\ [^<>=/]{1,300}>)  # <All files>
    """,
    "placeholder": PLACEHOLDER,
    "option": r"""
        (?<![\w)\]%>-]|\w[.'’"])(?:--[A-Za-z][\w-]*(?:=(?:[\w/.,:|-]*\w)?)?|-[A-Za-z?](?![\w'’-]))
    """,
    # An escaped apostrophe is part of its word, and Moses' escapes are the punctuation of tokenized text.
    "entity": r"""
        (?!&(?:apos|\#39|\#x27);\p{L}|(?<!\S)&(?:apos|quot|\#9[13]);(?!\S))
        &(?:[A-Za-z][A-Za-z\d]{1,30}|\#\d{1,7}|\#x[\dA-Fa-f]{1,6}); | && | \\[nrt] | \\\w+
    """,
    "symbol": r"""
          [\d\#*]\ufe0f?\u20e3 | (?:\p{Regional_Indicator}|(?=\p{Extended_Pictographic})\X)+
        | (?:(?![°+=>|~])[\p{So}\p{Sm}\p{Co}\\^{}§¶†‡])+ | ~(?!\p{L})
    """,
}
_SPAN = regex.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()), regex.VERBOSE)
_EMPHASIS = regex.compile(
    r"(?<![\w*~\\])(\*{1,3}|_{1,3}|~~)(?=[^\s*_~.,)])(?:(?!\1).){1,300}?(?<=[^\s*_~(])(\1)(?![\w*~])"
)
_IDENTIFIER = regex.compile(r"\b(?:[A-Za-z_]\w*+\(\)|(?=\w*_)(?=\w*[A-Za-z])[A-Za-z\d_]+\b)")
_MAY_HOLD_SPANS = regex.compile(r"""[^\p{L}\d\s,.'’"!?;:()-]|\w[.:]\w|(?<!\w)-\S|ℹ""")
_ELEMENT = regex.compile(r"<(/?)([\w:.-]*)(?:\s[\s\S]*)?(?<!/)>")
_LETTER_OR_DIGIT = regex.compile(r"[\p{L}\p{N}]|\Z")
_MOST_ENCLOSING = 10  # pairs around a tag that tell where it is; all of them would take quadratic time


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    text: str
    kind: str
    """A key of `_KINDS`, or what a caller has added."""
    partner: int | None = None
    """For one of a pair of tags: where the other starts."""

    @property
    def opens(self) -> bool:
        return self.partner is not None and self.partner > self.start

    @property
    def closes(self) -> bool:
        return self.partner is not None and self.partner < self.start

    @property
    def is_number(self) -> bool:
        return self.kind == "placeholder" and bool(NUMERIC.fullmatch(self.text))

    @property
    def takes_next_value(self) -> bool:
        """`%s` and `{}` take their values in order, so they cannot trade places."""
        return self.kind == "placeholder" and bool(IN_ORDER.match(self.text))


@lru_cache(maxsize=4096)  # each step asks about much the same texts
def find_spans(text: str) -> tuple[Span, ...]:
    if not _MAY_HOLD_SPANS.search(text):
        return ()
    spans = [Span(*match.span(), match[0], str(match.lastgroup)) for match in _SPAN.finditer(text)]
    spans = _paired(spans)
    return tuple(sorted([*spans, *_emphases(_blanked(text, spans, "\0"))], key=lambda span: span.start))


def find_placeholders(text: str) -> list[Span]:
    return [span for span in find_spans(text) if span.kind == "placeholder"]


def find_identifiers(text: str) -> list[Span]:
    """`snake_case` and `call()`. They look like accelerators, so take `text`'s out first."""
    if "_" not in text and "()" not in text:
        return []
    return [Span(*name.span(), name[0], "identifier") for name in _IDENTIFIER.finditer(mask_markup(text))]


def mask_markup(text: str, filler: str = " ") -> str:
    """`text` at its own length, with `filler` in place of what is not language."""
    return _blanked(text, find_spans(text), filler)


def has_words(text: str) -> bool:
    return any(map(str.isalpha, mask_markup(text)))


def position_of(span: Span) -> int:
    return int(found[1]) if (found := POSITION.search(span.text)) else 0


def between(text: str, spans: Sequence[Span]) -> list[str]:
    """The text before, between and after `spans`."""
    starts, ends = [0, *(span.end for span in spans)], [*(span.start for span in spans), len(text)]
    return [text[start:end] for start, end in zip(starts, ends, strict=True)]


def interleave(outer: Sequence[str], inner: Sequence[str]) -> str:
    return outer[0] + "".join(middle + after for middle, after in zip(inner, outer[1:], strict=True))


def tag_structure(spans: Sequence[Span]) -> tuple[list[tuple[str, ...]], list[str]]:
    """What a translation must keep: each pair with the pairs around it, and the order of unpaired halves."""
    around: list[str] = []
    pairs, halves = [], []
    for span in spans:
        if span.opens:
            around.append(span.text)
        elif span.closes:
            pairs.append((*around[-_MOST_ENCLOSING:], span.text))
            around.pop()
        elif span.kind == "tag" and is_half_tag(span.text):
            halves.append("".join([*around[-_MOST_ENCLOSING:], span.text]))
    return sorted(pairs), halves


def empty_pairs(text: str) -> list[str]:
    """The opening tags of the pairs that have no letter or digit of the text inside."""
    tags = [span for span in find_spans(text) if span.kind == "tag"]
    plain, empty, next_letter = _blanked(text, tags, " "), [], 0
    for opening in (tag for tag in tags if tag.opens):
        if next_letter < opening.end:
            next_letter = next(_LETTER_OR_DIGIT.finditer(plain, opening.end)).start()
        if next_letter >= (opening.partner or 0):
            empty.append(opening.text)
    return sorted(empty)


def is_half_tag(tag: str) -> bool:
    return bool(_ELEMENT.fullmatch(tag)) or tag.startswith(("<!--", "[", "![", "]"))


def _blanked(text: str, spans: Sequence[Span], filler: str) -> str:
    return interleave(between(text, spans), [filler * len(span.text) for span in spans]) if spans else text


def _paired(spans: list[Span]) -> list[Span]:
    for opening, closing in pair_tags(map(_tag_name, spans)).items():
        spans[opening] = replace(spans[opening], partner=spans[closing].start)
        spans[closing] = replace(spans[closing], partner=spans[opening].start)
    return spans


def _tag_name(span: Span) -> str | None:
    if span.kind != "tag":
        return None
    if element := _ELEMENT.fullmatch(span.text):
        return f"{element[1]}{element[2].lower()}"
    if span.text in ("[", "![", "<"):
        return "bracketed text"
    return "/bracketed text" if span.text[0] in "]>" else None


def _emphases(text: str, offset: int = 0) -> Iterator[Span]:
    """Markdown's `*`, `**`, `_` and `~~`, which are tags only in pairs."""
    for match in _EMPHASIS.finditer(text):
        (start, inner), (closing, end) = match.span(1), match.span(2)
        yield Span(offset + start, offset + inner, match[1], "tag", offset + closing)
        yield from _emphases(text[inner:closing], offset + inner)
        yield Span(offset + closing, offset + end, match[1], "tag", offset + start)
