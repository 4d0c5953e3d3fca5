"""Markdown as a document: CommonMark with tables. All but the translated texts keeps its bytes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate

import regex
from markdown_it.token import Token as Parsed

from bleuprint.formats.documents.blocks import TagRules, blocks_in
from bleuprint.formats.documents.document import Document, DocumentError, Place
from bleuprint.formats.documents.html import html_tokens
from bleuprint.formats.documents.markdown_inline import Inline, Layout, Syntax, new_parser
from bleuprint.formats.io.lines import LONGEST_LINE
from bleuprint.markup.spans import has_words

_LINES = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_FRONT_MATTER = re.compile(
    r"---[ \t]*\n(?=(?:[ \t]*(?:#.*)?\n)*+[^\n:]+:)(?:.*\n)*?(?:---|\.\.\.)[ \t]*$|\+\+\+\n(?:.*\n)*?\+\+\+$",
    re.MULTILINE,
)
# Extensions' lines, which CommonMark takes for part of a paragraph: alerts, containers, templates, attributes.
_KEPT_LINE = re.compile(
    r"\[![A-Za-z]+\][+-]?|(:::|!!!|\?\?\?|\[\^[^\]]+\]:$).*|\{[{%:][^{}]*\}\}?|\$\$[^$]*(\$\$)?"
)
# A footnote, a task, an alert with a title, a definition.
_MARKER = re.compile(r"(\[\^[^\]\s]+\]:|\[[ xX]\]|\[![A-Za-z]+\][+-]?|:)[ \t]+")
_OWN_ANCHOR = re.compile(r" ?\{:? ?#[^{}]{1,200}\}\Z")
_UNFINISHED_TAG = re.compile("<[A-Za-z/!?]")
_INDENT = re.compile("(&(nbsp|emsp|ensp|#160|#9); *)*")
_NOT_IN_ANCHOR = regex.compile(r"[^\w\- ]")


@dataclass(frozen=True)
class _Line:
    start: int
    """Of its text in the source, past any quote marks and indentation."""
    text: str
    prefix: str


def read_markdown(source: str, source_lang: str | None = None, target_lang: str | None = None) -> Document:
    reader = _Reader(source)
    places = list(reader.places())
    document = Document.of(source, places)

    def assemble(outputs: Sequence[str]) -> str:
        return _with_anchors(document.assemble(outputs), reader)

    return document._replace(assemble=assemble)


class _Reader:
    def __init__(self, source: str) -> None:
        self.source, self._lines = source, _LINES.findall(source)
        self._starts = list(accumulate(map(len, self._lines), initial=0))
        plain = "".join(line.rstrip("\r\n") + "\n" for line in self._lines)
        if front_matter := _FRONT_MATTER.match(plain):
            plain = "\n" * front_matter[0].count("\n") + plain[front_matter.end() :]
        self.syntax = Syntax(new_parser(), {})
        self._tokens = self.syntax.blocks(plain)

    def places(self) -> Iterator[Place]:
        position, in_formula = 0, False
        for before, token in zip([None, *self._tokens], self._tokens, strict=False):
            if len(token.content) > LONGEST_LINE and token.type == "inline" and token.map:
                raise DocumentError(
                    "Markdown", token.map[0] + 1, f"a paragraph has over {LONGEST_LINE:,} characters"
                )
            if token.type == "html_block":
                yield from self._in_html(token)
            elif token.type == "tr_open" and token.map:
                position = self._starts[token.map[0]]
            elif token.type != "inline" or before is None:
                continue
            elif before.tag in ("th", "td"):
                spelt = token.content.replace("|", "\\|")
                if (start := self.source.find(spelt, position, position + LONGEST_LINE)) >= 0:
                    position = start + len(spelt)
                    yield from self._place(start, position, token.content, Layout("cell"))
            else:
                kind = "heading" if before.markup.startswith("#") else "paragraph"
                runs, in_formula = _runs(self.lines_of(token), in_formula and kind == "paragraph")
                for run in runs:
                    yield from self._in_lines(run, kind)

    def headings(self) -> Iterator[tuple[Parsed, str]]:
        """The text of each, with the name that GitHub and most generators of sites link to it by."""
        seen = Counter[str]()
        for before, token in zip(self._tokens, self._tokens[1:], strict=False):
            if before.type == "heading_open":
                shown = ("text", "text_special", "code_inline")
                text = "".join(
                    part.content for part in self.syntax.parsed(token.content) if part.type in shown
                )
                name = _NOT_IN_ANCHOR.sub("", text.strip().lower()).replace(" ", "-")
                yield token, f"{name}-{seen[name]}" if seen[name] else name
                seen[name] += 1

    def lines_of(self, token: Parsed) -> Iterator[_Line]:
        """Each line of a block's content ends a line of the source, but for a heading's closing marks."""
        numbers = iter(range(*token.map or (0, 0)))
        for text in token.content.split("\n"):
            text = text.lstrip(" \t")
            for number in numbers:
                if (column := self._lines[number].rfind(text)) >= 0:
                    yield _Line(self._starts[number] + column, text, self._lines[number][:column])
                    break

    def _in_lines(self, lines: Sequence[_Line], kind: str) -> Iterator[Place]:
        markdown = "\n".join(line.text for line in lines)
        is_wrapped = any(not line.text.endswith(("  ", "\\")) for line in lines[:-1])
        width = max(40, *(len(line.text) for line in lines)) if is_wrapped else 0
        prefix = re.sub(r"[^\s>]", " ", lines[0].prefix)
        layout = Layout(kind, width, self._ending_after(lines[0]) + prefix)
        text = markdown.rstrip(" \t")
        end = lines[-1].start + len(lines[-1].text) - (len(markdown) - len(text))
        if own := _OWN_ANCHOR.search(text):
            text, end = text[: own.start()], end - len(own[0])
        yield from self._place(lines[0].start, end, text, layout)

    def _ending_after(self, line: _Line) -> str:
        ending = re.compile(r"\r\n?|\n").search(self.source, line.start)
        return ending[0] if ending else "\n"

    def _place(self, start: int, end: int, markdown: str, layout: Layout) -> Iterator[Place]:
        indent = next(_INDENT.finditer(markdown)).end()
        inline = Inline(markdown[indent:], self.syntax, layout)
        if has_words(inline.words):
            yield Place(start + indent, end, inline)

    def _in_html(self, token: Parsed) -> Iterator[Place]:
        """Unless the marks of a quote run through it."""
        lines = list(self.lines_of(token))
        if lines and not any(line.prefix.strip() for line in lines[1:]):
            start, end = lines[0].start, self._starts[(token.map or [0])[-1]]
            with suppress(DocumentError):
                tokens = html_tokens(self.source[start:end], TagRules())
                tokens[0].splits = True  # alone on its line, it may be all that makes this a block of HTML
                if not _UNFINISHED_TAG.search("".join(part.raw for part in tokens if part.text)):
                    yield from blocks_in(tokens, TagRules(), collapse=True, offset=start)


def _runs(lines: Iterable[_Line], in_formula: bool) -> tuple[list[list[_Line]], bool]:
    """A paragraph's lines of prose, in groups that are translated together; and whether a `$$` is left open."""
    runs: list[list[_Line]] = [[]]
    for line in lines:
        toggles = line.text.count("$$") % 2 == 1 and (in_formula or line.text.startswith("$$"))
        if in_formula or _KEPT_LINE.fullmatch(line.text.rstrip()):
            runs.append([])
        elif marker := _MARKER.match(line.text):
            runs.append([_Line(line.start + marker.end(), line.text[marker.end() :], line.prefix)])
        else:
            runs[-1].append(line)
        in_formula ^= toggles
    return list(filter(None, runs)), in_formula


def _with_anchors(translated: str, original: _Reader) -> str:
    """A heading whose name has changed keeps the old one too, so links from any page still lead there."""
    if translated == original.source:
        return translated
    reader, parts, position = _Reader(translated), [], 0
    for (_, name), (heading, new_name) in zip(original.headings(), reader.headings(), strict=False):
        anchor = f'<a id="{name}"></a>'
        if (
            name
            and name != new_name
            and not _OWN_ANCHOR.search(heading.content)
            and anchor not in heading.content
        ):
            start = next(reader.lines_of(heading)).start
            parts += [translated[position:start], anchor]
            position = start
    return "".join(parts) + translated[position:]
