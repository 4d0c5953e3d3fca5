"""HTML as a document. It is refused only where the parser could not go on."""

import html
import re
from collections.abc import Mapping, Sequence
from html.parser import HTMLParser
from itertools import accumulate

from bleuprint.formats.documents.blocks import TagRules, Token, paired, to_document
from bleuprint.formats.documents.document import Document, DocumentError
from bleuprint.languages.tags import standard_tag

_INLINE = re.compile(
    "a|abbr|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|img|input|ins|kbd|mark|math|q|s|samp|small|span"
    "|strike|strong|sub|sup|svg|time|tt|u|var|wbr"
)
_CODE = {"code", "kbd", "math", "pre", "samp", "script", "style", "svg", "textarea", "var"}
_ATTRIBUTE = re.compile(r"""\s*+(?P<name>[^\s=/>]++)(?:\s*+=\s*+(?P<value>"[^"]*"|'[^']*'|[^\s>]+))?""")
_DESCRIPTION = re.compile("description|(og|twitter):(title|description)", re.IGNORECASE)


def read_html(source: str, rules: TagRules) -> Document:
    return to_document(html_tokens(source, rules), rules, collapse=True)


def read_page(source: str, source_lang: str | None, target_lang: str | None) -> Document:
    """A whole file: with the attributes that people read, and with the language that it declares."""
    tokens = html_tokens(source, TagRules())
    body = to_document(tokens, TagRules(), collapse=True)
    attributes: dict[str, int] = {}
    for token, offset in zip(
        tokens, accumulate((len(token.raw) for token in tokens), initial=0), strict=False
    ):
        for attribute in _read_attributes(token):
            attributes.setdefault(_text_of(attribute), offset)

    def assemble(outputs: Sequence[str]) -> str:
        translations = dict(zip(attributes, outputs[len(body.texts) :], strict=True))
        page = html_tokens(body.assemble(outputs[: len(body.texts)]), TagRules())
        return "".join(_with_attributes(token, translations, target_lang) for token in page)

    def fits(number: int, output: str) -> bool:
        return number >= len(body.texts) or body.fits(number, output)

    return Document([*body.texts, *attributes], assemble, [*body.offsets, *attributes.values()], fits)


def html_tokens(source: str, rules: TagRules) -> list[Token]:
    tokens = paired(_Tokenizer(source).tokens, rules)
    for token in tokens:
        token.splits = bool(token.name) and not _INLINE.fullmatch(token.name)
    return tokens


def html_token(markup: str) -> Token:
    """One tag or comment, as Markdown has them between its words."""
    name = re.match(r"</?([a-zA-Z][\w-]*)", markup)
    if name is None:
        return Token(markup)
    closes = markup.startswith("</")
    token = Token(markup, name=name[1].lower(), opens=not closes and not markup.endswith("/>"), closes=closes)
    texts = {name: _text_of(attribute) for name, attribute in _attributes(token).items()}
    token.protected = token.name in _CODE or _declines(texts)
    return token


def _attributes(token: Token) -> dict[str, re.Match[str]]:
    """Those of its first tag."""
    attributes: dict[str, re.Match[str]] = {}
    position = len(token.name) + 1
    while token.name and (attribute := _ATTRIBUTE.match(token.raw, position)):
        attributes.setdefault(attribute["name"].lower(), attribute)
        position = attribute.end()
    return attributes


def _read_attributes(token: Token) -> list[re.Match[str]]:
    attributes = _attributes(token)
    texts = {name: _text_of(attribute) for name, attribute in attributes.items()}
    if _declines(texts):
        return []
    names = {"alt", "title", "placeholder", "aria-label"}
    if token.name == "meta" and _DESCRIPTION.fullmatch(texts.get("name") or texts.get("property", "")):
        names.add("content")
    is_sent = texts.get("type") == "submit" and "name" in texts  # the server may look at that value
    if token.name == "input" and texts.get("type") in ("button", "reset", "submit") and not is_sent:
        names.add("value")
    return [attributes[name] for name, text in texts.items() if name in names and any(map(str.isalpha, text))]


def _with_attributes(token: Token, translations: Mapping[str, str], language: str | None) -> str:
    changes = [(found, translations.get(_text_of(found))) for found in _read_attributes(token)]
    if token.name == "html" and language:
        declared = (found for name, found in _attributes(token).items() if name in ("lang", "xml:lang"))
        changes += ((found, standard_tag(language)) for found in declared if found["value"])
    raw = token.raw
    for found, text in sorted(changes, key=lambda change: -change[0].start()):
        if text and text != _text_of(found):
            value = html.escape(text, quote=False).replace('"', "&quot;")
            raw = f'{raw[: found.start("value")]}"{value}"{raw[found.end() :]}'
    return raw


def _text_of(attribute: re.Match[str]) -> str:
    value = attribute["value"] or ""
    return " ".join(html.unescape(value[1:-1] if value.startswith(("'", '"')) else value).split())


def _declines(attributes: Mapping[str, str]) -> bool:
    is_marked = attributes.get("translate", "").lower() == "no"
    return is_marked or "notranslate" in attributes.get("class", "").lower().split()


class _Tokenizer(HTMLParser):
    def __init__(self, source: str) -> None:
        super().__init__()
        self.tokens, self._starts = list[Token](), list[int]()
        self._lines = list(accumulate((len(line) + 1 for line in source.split("\n")), initial=0))
        self._add(Token(""))  # for whatever the parser skips at the start
        try:
            self.feed(source)
            # Older Pythons would scan what is left once for each `<` in it, which can take minutes.
            if self.rawdata.startswith("<") and "<" in self.rawdata[1:]:
                raise DocumentError("HTML", self.getpos()[0], "a tag never ends")
            self.close()
        except AssertionError:  # the parser's way of refusing `<![what`
            raise DocumentError("HTML", self.getpos()[0], "a declaration is malformed") from None
        for token, start, end in zip(self.tokens, self._starts, [*self._starts[1:], None], strict=True):
            token.raw = source[start:end]

    def _add(self, token: Token) -> None:
        line, column = self.getpos()
        self.tokens.append(token)
        self._starts.append(self._lines[line - 1] + column)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        declined = _declines({name: value or "" for name, value in attrs})
        self._add(Token("", name=tag, opens=True, protected=declined or tag in _CODE))

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add(Token("", name=tag))

    def handle_endtag(self, tag: str) -> None:
        self._add(Token("", name=tag, closes=True))

    def handle_data(self, data: str) -> None:
        self._add(Token("", data))

    def handle_comment(self, data: str) -> None:
        self._add(Token(""))

    def handle_decl(self, decl: str) -> None:
        self._add(Token("", name="!doctype"))

    handle_pi = unknown_decl = handle_comment
