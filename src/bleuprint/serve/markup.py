"""HTML and XML as documents: each block of text is translated with its inline tags, and all else is copied.

Tags come back byte for byte, as clients that use them for placeholders require. No DTD is read, so the only
entities are character references and the format's own.
"""

import html
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from html.parser import HTMLParser
from itertools import accumulate, count, groupby
from xml.parsers import expat

from bleuprint.serve.documents import Document
from bleuprint.serve.errors import RequestError

_HTML_INLINE = re.compile(
    "a|abbr|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|img|input|ins|kbd|mark|math|q|s|samp|small|span"
    "|strike|strong|sub|sup|svg|time|tt|u|var|wbr"
)
_HTML_CODE = {"code", "kbd", "math", "pre", "samp", "script", "style", "svg", "textarea", "var"}
_HTML_SPACE = re.compile(r"[ \t\r\n\f]+")
_XML_DECLARATION = re.compile(r"\ufeff?(?:\s*<\?xml\s[^>]*>)?")
_XML_TAG = re.compile(r"<(/?)([^\s/>!?]+)")
_PLAIN_TAG = re.compile(r'</?[a-z][\w:.-]{0,40}(?: [\w:-]{1,40}="[^"<>&\n]{0,200}"){0,4} ?/?>')


@dataclass(frozen=True)
class TagRules:
    """Names of elements."""

    ignored: Collection[str] = ()
    splitting: Collection[str] = ()
    non_splitting: Collection[str] = ()
    detect_outline: bool = True
    """In XML, whether an element with no text beside it is a block of its own."""


@dataclass(eq=False)
class _Token:
    raw: str
    text: str | None = None
    """For character data: what it says."""
    name: str = ""
    opens: bool = False
    closes: bool = False
    protected: bool = False
    splits: bool = False
    opening: "_Token | None" = None
    """For a closing tag."""


def read_html(source: str, rules: TagRules) -> Document:
    tokens = _paired(_HtmlTokens(source).tokens, rules)
    for token in tokens:
        token.splits = bool(token.name) and not _HTML_INLINE.fullmatch(token.name)
    return _document(tokens, rules, collapse=True)


def read_xml(source: str, rules: TagRules) -> Document:
    tokens = _paired(_xml_tokens(source), rules)
    if rules.detect_outline:
        _mark_outline(tokens, rules)
    return _document(tokens, rules, collapse=False)


class _HtmlTokens(HTMLParser):
    def __init__(self, source: str) -> None:
        super().__init__()
        self.tokens, self._starts = list[_Token](), list[int]()
        self._lines = list(accumulate((len(line) + 1 for line in source.split("\n")), initial=0))
        self._add(_Token(""))  # for whatever the parser skips at the start
        try:
            self.feed(source)
            # Older Pythons would scan what is left once for each `<` in it, which can take minutes.
            if self.rawdata.startswith("<") and "<" in self.rawdata[1:]:
                raise RequestError(f"the HTML has a tag in line {self.getpos()[0]} that never ends")
            self.close()
        except AssertionError:  # the parser's way of refusing `<![what`
            raise RequestError(f"the HTML has a malformed declaration in line {self.getpos()[0]}") from None
        for token, start, end in zip(self.tokens, self._starts, [*self._starts[1:], None], strict=True):
            token.raw = source[start:end]

    def _add(self, token: _Token) -> None:
        line, column = self.getpos()
        self.tokens.append(token)
        self._starts.append(self._lines[line - 1] + column)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: (value or "").lower() for name, value in attrs}
        declined = values.get("translate") == "no" or "notranslate" in values.get("class", "").split()
        self._add(_Token("", name=tag, opens=True, protected=declined or tag in _HTML_CODE))

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add(_Token("", name=tag))

    def handle_endtag(self, tag: str) -> None:
        self._add(_Token("", name=tag, closes=True))

    def handle_data(self, data: str) -> None:
        self._add(_Token("", data))

    def handle_comment(self, data: str) -> None:
        self._add(_Token(""))

    def handle_decl(self, decl: str) -> None:
        self._add(_Token("", name="!doctype"))

    handle_pi = unknown_decl = handle_comment


def _xml_tokens(source: str) -> list[_Token]:
    """`source` may be a fragment. Inside the root that is put around it, a DOCTYPE is an error."""
    declaration = next(_XML_DECLARATION.finditer(source))[0]
    tokens: list[_Token] = []

    def add_markup(raw: str) -> None:
        if tag := _XML_TAG.match(raw):
            opens = not tag[1] and not raw.endswith("/>")
            tokens.append(_Token(raw, name=tag[2], opens=opens, closes=bool(tag[1])))
        elif raw not in ("<![CDATA[", "]]>"):  # its text is escaped instead
            tokens.append(_Token(raw))

    parser = expat.ParserCreate()
    parser.DefaultHandler = add_markup
    parser.CharacterDataHandler = lambda text: tokens.append(_Token(html.escape(text, quote=False), text))
    try:
        parser.Parse(f"<root>{source.removeprefix(declaration)}</root>", True)
    except expat.ExpatError as error:
        cause = "a DOCTYPE is not read" if "<!DOCTYPE" in source else expat.ErrorString(error.code)
        raise RequestError(f"the XML cannot be read at line {error.lineno}: {cause}") from None
    return [_Token(declaration, name="?xml", splits=True), *tokens[1:-1]]


def _paired(tokens: Sequence[_Token], rules: TagRules) -> list[_Token]:
    """Tags know their partners, or else neither open nor close. A protected element becomes one token."""
    result, unclosed, names = list[_Token](), list[int](), Counter[str]()
    for token in tokens:
        result.append(token)
        if token.opens:
            token.opens = False
            unclosed.append(len(result) - 1)
            names[token.name] += 1
        token.closes = token.closes and names[token.name] > 0
        while token.closes and token.opening is None:
            opening = result[start := unclosed.pop()]
            names[opening.name] -= 1
            if opening.name == token.name:
                token.opening, opening.opens = opening, True
                if opening.protected or token.name in rules.ignored or opening is result[-2]:
                    result[start:] = [_Token("".join(part.raw for part in result[start:]), name=token.name)]
    return [token for token in result if token.raw]


def _mark_outline(tokens: Sequence[_Token], rules: TagRules) -> None:
    """An element splits unless its parent holds text too, or is itself inline."""
    parents, path = dict[_Token, _Token | None](), list[_Token | None]([None])
    for token in tokens:
        if token.closes:
            path.pop()
        parents[token] = path[-1]
        if token.opens:
            path.append(token)
    holding_text = {parents[token] for token in tokens if (token.text or "").strip()}
    for token, parent in parents.items():
        if token.opens:
            inline = parent in holding_text or (parent is not None and not parent.splits)
            token.splits = not inline and token.name not in rules.non_splitting


def _document(tokens: Sequence[_Token], rules: TagRules, collapse: bool) -> Document:
    _settle_splits(tokens, rules)
    pieces: list[str | _Block] = []
    for splits, group in groupby(tokens, lambda token: token.splits):
        run = list(group)
        if not splits and any(character.isalnum() for token in run for character in token.text or ""):
            pieces.append(_Block(run, collapse))
        else:
            pieces.append("".join(token.raw for token in run))

    def assemble(outputs: Sequence[str]) -> str:
        translated = iter(outputs)
        return "".join(
            piece if isinstance(piece, str) else piece.restore(next(translated)) for piece in pieces
        )

    return Document([piece.text for piece in pieces if isinstance(piece, _Block)], assemble)


def _settle_splits(tokens: Sequence[_Token], rules: TagRules) -> None:
    """The client's lists have the last word, but a pair around anything that splits must split too."""
    places, last_split = dict[_Token, int](), -1
    for place, token in enumerate(tokens):
        places[token] = place
        if token.opening is not None:
            token.splits = token.opening.splits = last_split >= places[token.opening]
        elif token.name in rules.splitting or token.name in rules.non_splitting:
            token.splits = token.name in rules.splitting
        if token.splits:
            last_split = place


@dataclass
class _Block:
    """Text and inline tags. A plain tag stays as it is, so that it matches a memory; others get a stand-in."""

    tokens: Sequence[_Token]
    collapse: bool
    """Whether a run of white space means one space."""
    _stand_ins: dict[_Token, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        said = "".join(token.text or "" for token in self.tokens)
        numbers = (number for number in count(1) if f"inline{number}" not in said)
        pairs = {token.opening: token for token in self.tokens if token.opening}
        for tag in (token for token in self.tokens if token.text is None and not token.closes):
            tags = [tag, pairs[tag]] if tag.opens else [tag]
            is_whole = tag.opens or tag.raw.endswith("/>")
            if is_whole and all(_PLAIN_TAG.fullmatch(tag.raw) and tag.raw not in said for tag in tags):
                self._stand_ins |= {tag: tag.raw for tag in tags}
            else:
                name = f"inline{next(numbers)}"
                self._stand_ins |= zip(
                    tags, [f"<{name}>", f"</{name}>"] if tag.opens else [f"<{name}/>"], strict=True
                )
        whole = "".join(self._stand_ins.get(token, token.text or "") for token in self.tokens)
        self._before, self._after = whole[: len(whole) - len(whole.lstrip())], whole[len(whole.rstrip()) :]
        self.text = _HTML_SPACE.sub(" ", whole.strip()) if self.collapse else whole.strip()

    def restore(self, output: str) -> str:
        raw_of = {stand_in: tag.raw for tag, stand_in in self._stand_ins.items()}
        pieces = re.split(f"({'|'.join(map(re.escape, raw_of))})", output) if raw_of else [output]
        pieces[::2] = [html.escape(text, quote=False) for text in pieces[::2]]
        if self._keeps_tags(pieces[1::2]):
            pieces[1::2] = map(raw_of.__getitem__, pieces[1::2])
        else:  # as a memory's translation may; the tags then follow the text, and the markup stays valid
            pieces = [*pieces[::2], *(token.raw for token in self.tokens if token.text is None)]
        return self._before + "".join(pieces) + self._after

    def _keeps_tags(self, written: Sequence[str]) -> bool:
        """Whether these are the block's stand-ins, in an order that nests."""
        if Counter(written) != Counter(self._stand_ins.values()):
            return False
        closers = {self._stand_ins[tag.opening]: text for tag, text in self._stand_ins.items() if tag.opening}
        unclosed = []
        for stand_in in written:
            if stand_in in closers:
                unclosed.append(closers[stand_in])
            elif stand_in.startswith("</") and (not unclosed or unclosed.pop() != stand_in):
                return False
        return True
