"""XML as a document. No DTD is read, so the only entities are character references and XML's own."""

import html
import re
from collections.abc import Sequence
from xml.parsers import expat

from bleuprint.formats.documents.blocks import TagRules, Token, paired, to_document
from bleuprint.formats.documents.document import Document, DocumentError

_DECLARATION = re.compile(r"\ufeff?(?:\s*<\?xml\s[^>]*>)?")
_TAG = re.compile(r"<(/?)([^\s/>!?]+)")


def read_xml(source: str, rules: TagRules) -> Document:
    tokens = paired(_tokenize(source), rules)
    if rules.detect_outline:
        _mark_outline(tokens, rules)
    return to_document(tokens, rules, collapse=False)


def _tokenize(source: str) -> list[Token]:
    """`source` may be a fragment. Inside the root that is put around it, a DOCTYPE is an error."""
    declaration = next(_DECLARATION.finditer(source))[0]
    tokens: list[Token] = []

    def add_markup(raw: str) -> None:
        if tag := _TAG.match(raw):
            opens = not tag[1] and not raw.endswith("/>")
            tokens.append(Token(raw, name=tag[2], opens=opens, closes=bool(tag[1])))
        elif raw not in ("<![CDATA[", "]]>"):  # its text is escaped instead
            tokens.append(Token(raw))

    parser = expat.ParserCreate()
    parser.DefaultHandler = add_markup
    parser.CharacterDataHandler = lambda text: tokens.append(Token(html.escape(text, quote=False), text))
    try:
        parser.Parse(f"<root>{source.removeprefix(declaration)}</root>", True)
    except expat.ExpatError as error:
        cause = "a DOCTYPE is not read" if "<!DOCTYPE" in source else expat.ErrorString(error.code)
        raise DocumentError("XML", error.lineno, cause) from None
    return [Token(declaration, name="?xml", splits=True), *tokens[1:-1]]


def _mark_outline(tokens: Sequence[Token], rules: TagRules) -> None:
    """An element splits unless its parent holds text too, or is itself inline."""
    parents, path = dict[Token, Token | None](), list[Token | None]([None])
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
