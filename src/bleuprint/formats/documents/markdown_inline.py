"""A paragraph, a heading or a cell of Markdown as a text with inline tags, and its translation as Markdown again."""

import re
import textwrap
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token as Parsed

from bleuprint.formats.documents.blocks import Block, TagRules, Token, paired
from bleuprint.formats.documents.html import html_token

_Rule = Callable[[StateInline, bool], bool]

_EMPHASES = {"em": "em", "strong": "strong", "s": "del"}
# What CommonMark takes for text, and its usual extensions do not.
_EXTENSION = re.compile(
    r"""\[\^[^\]\s]{1,80}\] | \[\[[^\]\n]{1,200}\]\] | \[TOC\]                # footnotes, wiki links
    | \{\{.{0,500}?\}\} | \{%.{0,500}?%\} | \{[:\#.][^{}\n]{1,200}\}          # templates, attributes
    | \$\$[^$]{1,2000}\$\$ | \$(?![\s\d])[^$\n]{1,200}(?<!\s)\$(?!\d)          # formulas
    | (?<!\w):[a-z][a-z\d_+-]{1,40}:(?!\w)                                    # emoji
    """,
    re.VERBOSE,
)
_SPACES = re.compile(r"[ \t\n]+")
_NEXT_BLOCK = re.compile(r"\A(\d+)(?=[.)])|\A(?=[-+#>=])")
_MAY_BE_MARKUP = "\\`*_[]<&~!#"


def _recording(rule: _Rule) -> _Rule:
    """markdown-it keeps no positions within a block, so each of these rules notes what it has read."""

    def recording(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        if not rule(state, silent):
            return False
        if not silent and len(state.tokens) > count:
            end = state.pos
            if rule in (rules_inline.link, rules_inline.image):
                opening = state.src.index("[", start)
                start = state.md.helpers.parseLinkLabel(state, opening)
                if state.src[start:end] in ("]", "][]"):  # the text is the label, and is about to change
                    state.tokens[-1].meta["raw"] = f"][{state.src[opening + 1 : start]}]"
            state.tokens[-1].meta.setdefault("raw", state.src[start:end])
        return True

    return recording


def _extension(state: StateInline, silent: bool) -> bool:
    found = _EXTENSION.match(state.src, state.pos, state.posMax)
    if found is None or (
        found[0][0] == "[" and state.src.startswith(("(", "["), found.end()) and found[0][1] != "^"
    ):
        return False
    if not silent:
        state.push("extension", "", 0).meta["raw"] = found[0]
    state.pos = found.end()
    return True


def new_parser() -> MarkdownIt:
    """CommonMark with GitHub's tables and strikethrough."""
    parser = MarkdownIt("js-default", {"html": True})
    rules = {"backticks": rules_inline.backtick, "link": rules_inline.link, "image": rules_inline.image}
    for name, rule in (rules | {"autolink": rules_inline.autolink, "newline": rules_inline.newline}).items():
        parser.inline.ruler.at(name, _recording(rule))
    parser.inline.ruler.before("link", "extension", _extension)
    return parser


@dataclass(frozen=True)
class Syntax:
    parser: MarkdownIt
    definitions: dict[str, Any]
    """markdown-it's `env`, with the document's link definitions."""

    def parsed(self, markdown: str) -> list[Parsed]:
        return self.parser.inline.parse(markdown, self.parser, self.definitions, [])

    def blocks(self, markdown: str) -> list[Parsed]:
        tokens: list[Parsed] = []
        self.parser.block.parse(markdown, self.parser, self.definitions, tokens)
        return tokens


@dataclass(frozen=True)
class Layout:
    kind: str
    """`paragraph`, `heading` or `cell`."""
    width: int = 0
    """Of a paragraph that the source wraps."""
    line_break: str = "\n"
    """With the quote marks and the indentation that the next line needs."""


@dataclass
class Inline:
    markdown: str
    syntax: Syntax
    layout: Layout
    text: str = field(init=False)

    def __post_init__(self) -> None:
        parsed = self.syntax.parsed(self.markdown)
        self._block = Block(paired(list(_tokens(parsed)), TagRules()), collapse=True)
        self.text = self._block.text
        # Other renderers may need an escape that CommonMark does not, as in `\$`.
        self._escapes = {token.content for token in parsed if token.markup[:1] == "\\"} & set("$^{}[]<>@:*_~")

    @property
    def words(self) -> str:
        return "".join(token.text or "" for token in self._block.tokens)

    def fits(self, output: str) -> bool:
        return self._block.fits(output) and self.written(output) is not None

    def restore(self, output: str) -> str:
        markdown = self.written(output) or self.markdown
        if self.layout.kind == "cell":
            markdown = markdown.replace("|", "\\|")
        return markdown.replace("\n", self.layout.line_break)

    def written(self, output: str) -> str | None:
        """The plainest spelling that is read back as these very texts and tags."""
        parts = _tidied(self._block.parts(_SPACES.sub(" ", output.strip().replace("\r", " "))))
        for escapes, in_html in ((self._escapes, False), (_MAY_BE_MARKUP, False), (_MAY_BE_MARKUP, True)):
            wanted = [_as_html(part) if in_html and isinstance(part, Token) else part for part in parts]
            spelt = "".join(_escaped(part, escapes) if isinstance(part, str) else part.raw for part in wanted)
            if self.layout.kind != "cell" and not self._is_one_block(spelt):
                spelt = _NEXT_BLOCK.sub(r"\1\\", spelt)
            for markdown in dict.fromkeys([self._wrapped(spelt), spelt]):
                if self._is_one_block(markdown) and _outline(
                    _tokens(self.syntax.parsed(markdown))
                ) == _outline(wanted):
                    return markdown
        return None

    def _is_one_block(self, markdown: str) -> bool:
        if self.layout.kind == "cell":
            return True
        is_atx = self.layout.kind == "heading"
        tokens = Syntax(self.syntax.parser, {}).blocks(f"# {markdown}" if is_atx else markdown)
        return len(tokens) == 3 and tokens[1].content == markdown and (is_atx or tokens[0].tag == "p")

    def _wrapped(self, markdown: str) -> str:
        """A line breaks only before a letter, where no other block can begin."""
        if not self.layout.width:
            return markdown
        for token in self._block.tokens:
            if token.text is None and " " in token.raw:
                markdown = markdown.replace(token.raw, token.raw.replace(" ", "\0"))
        lines = re.sub(r" (?![^\W\d_])", "\0", markdown).split("\n")
        options: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False, "expand_tabs": False}
        return "\n".join(textwrap.fill(line, self.layout.width, **options) for line in lines).replace(
            "\0", " "
        )


def _tokens(parsed: Sequence[Parsed]) -> Iterator[Token]:
    for place, token in enumerate(parsed):
        name, raw = token.type.rpartition("_")[0], token.meta.get("raw", token.markup)
        if token.markup == "autolink":
            if token.nesting < 0:
                yield Token(raw)
        elif place and parsed[place - 1].markup == "autolink" and parsed[place - 1].nesting > 0:
            continue
        elif token.type in ("text", "text_special", "softbreak"):
            text = " " if token.type == "softbreak" else token.content
            yield Token(text, text)
        elif token.type == "image":
            yield Token("![", name="[", opens=True)
            yield from _tokens(token.children or ())
            yield Token(raw, name="[", closes=True)
        elif token.nesting:
            name = "[" if name == "link" else f"*{name}"
            yield Token(raw or "[", name=name, opens=token.nesting > 0, closes=token.nesting < 0)
        elif token.type == "hardbreak":
            yield Token("  \n" if "raw" in token.meta else "\\\n", name="line break")
        else:
            yield html_token(token.content) if token.type == "html_inline" else Token(raw)


def _tidied(parts: Sequence[str | Token]) -> list[str | Token]:
    """Emphasis cannot begin or end with a space, nor a line begin with one."""
    tidied = list(parts)
    for place, part in enumerate(tidied):
        if not isinstance(part, Token) or not (part.name.startswith("*") or part.name == "line break"):
            continue
        before, after = tidied[place - 1], tidied[place + 1] if place + 1 < len(tidied) else None
        if not (isinstance(before, str) and isinstance(after, str)):
            continue
        if part.name == "line break":
            tidied[place - 1], tidied[place + 1] = before.rstrip(" "), after.lstrip(" ")
        elif part.opens and after.startswith(" "):
            is_first = place == 1 and not before
            tidied[place - 1], tidied[place + 1] = "" if is_first else f"{before.rstrip(' ')} ", after[1:]
        elif part.closes and before.endswith(" "):
            is_last = place + 2 == len(tidied) and not after
            tidied[place - 1], tidied[place + 1] = before[:-1], "" if is_last else f" {after.lstrip(' ')}"
    return tidied


def _as_html(tag: Token) -> Token:
    """For where the marks would not count, as in `**Note:**text`."""
    if not tag.name.startswith("*"):
        return tag
    return Token(f"<{'/' if tag.closes else ''}{_EMPHASES[tag.name[1:]]}>")


def _escaped(text: str, characters: Collection[str]) -> str:
    return "".join(f"\\{character}" if character in characters else character for character in text)


def _outline(parts: Iterable[str | Token]) -> str:
    """The texts and the tags, however the texts are cut up."""
    shown = (
        part if isinstance(part, str) else part.raw if part.text is not None else f"\0{part.raw}\0"
        for part in parts
    )
    return _SPACES.sub(" ", "".join(shown).replace("\0\0", ""))
