"""HTML as a document. It is refused only where the parser could not go on."""

import re
from html.parser import HTMLParser
from itertools import accumulate

from bleuprint.formats.documents.blocks import TagRules, Token, paired, to_document
from bleuprint.formats.documents.document import Document, DocumentError

_INLINE = re.compile(
    "a|abbr|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|img|input|ins|kbd|mark|math|q|s|samp|small|span"
    "|strike|strong|sub|sup|svg|time|tt|u|var|wbr"
)
_CODE = {"code", "kbd", "math", "pre", "samp", "script", "style", "svg", "textarea", "var"}


def read_html(source: str, rules: TagRules) -> Document:
    tokens = paired(_Tokenizer(source).tokens, rules)
    for token in tokens:
        token.splits = bool(token.name) and not _INLINE.fullmatch(token.name)
    return to_document(tokens, rules, collapse=True)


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
        values = {name: (value or "").lower() for name, value in attrs}
        declined = values.get("translate") == "no" or "notranslate" in values.get("class", "").split()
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
