"""What all markup shares: each block of text is translated with its inline tags, and all else is copied.

Tags come back byte for byte, as clients that use them for placeholders require.
"""

import html
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby

from bleuprint.formats.documents.document import Document, Place
from bleuprint.markup.nesting import pair_tags

_HTML_SPACE = re.compile(r"[ \t\r\n\f]+")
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
class Token:
    raw: str
    text: str | None = None
    """For character data: what it says."""
    name: str = ""
    opens: bool = False
    closes: bool = False
    protected: bool = False
    splits: bool = False
    opening: "Token | None" = None
    """For a closing tag."""


def paired(tokens: Sequence[Token], rules: TagRules) -> list[Token]:
    """Tags know their partners, or else neither open nor close. A protected element becomes one token."""
    names = [token.name if token.opens else f"/{token.name}" if token.closes else None for token in tokens]
    closings, result, place = pair_tags(names), list[Token](), 0
    while place < len(tokens):
        token, closing = tokens[place], closings.get(place)
        token.opens, token.closes = closing is not None, token.opening is not None
        if closing is not None and (token.protected or token.name in rules.ignored or closing == place + 1):
            raw = "".join(part.raw for part in tokens[place : closing + 1])
            token, place = Token(raw, name=token.name, protected=token.protected), closing
        elif closing is not None:
            tokens[closing].opening = token
        result.append(token)
        place += 1
    return [token for token in result if token.raw]


def to_document(tokens: Sequence[Token], rules: TagRules, collapse: bool) -> Document:
    return Document.of("".join(token.raw for token in tokens), list(blocks_in(tokens, rules, collapse)))


def blocks_in(tokens: Sequence[Token], rules: TagRules, collapse: bool, offset: int = 0) -> Iterator[Place]:
    _settle_splits(tokens, rules)
    for splits, group in groupby(tokens, lambda token: token.splits):
        run = list(group)
        start, offset = offset, offset + sum(len(token.raw) for token in run)
        if not splits and any(character.isalnum() for token in run for character in token.text or ""):
            yield Place(start, offset, Block(run, collapse))


def _settle_splits(tokens: Sequence[Token], rules: TagRules) -> None:
    """The client's lists have the last word, but a pair around anything that splits must split too."""
    places, last_split = dict[Token, int](), -1
    for place, token in enumerate(tokens):
        places[token] = place
        if token.opening is not None:
            token.splits = token.opening.splits = last_split >= places[token.opening]
        elif token.name in rules.splitting or token.name in rules.non_splitting:
            token.splits = token.name in rules.splitting
        if token.splits:
            last_split = place


@dataclass
class Block:
    """Text and inline tags. A plain tag stays as it is, so that it matches a memory; others get a stand-in."""

    tokens: Sequence[Token]
    collapse: bool
    """Whether a run of white space means one space."""
    _stand_ins: dict[Token, str] = field(default_factory=dict)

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

    def fits(self, output: str) -> bool:
        return self._keeps_tags(self._split(output)[1::2])

    def restore(self, output: str) -> str:
        parts = (
            html.escape(part, quote=False) if isinstance(part, str) else part.raw
            for part in self.parts(output)
        )
        return self._before + "".join(parts) + self._after

    def parts(self, output: str) -> list[str | Token]:
        """A translation as texts and tags."""
        pieces = self._split(output)
        if not self._keeps_tags(
            pieces[1::2]
        ):  # as a memory's may; the tags then follow, and the markup stays valid
            return [*pieces[::2], *(token for token in self.tokens if token.text is None)]
        tags = {stand_in: tag for tag, stand_in in self._stand_ins.items()}
        return [tags[piece] if place % 2 else piece for place, piece in enumerate(pieces)]

    def _split(self, output: str) -> list[str]:
        known, pieces, position = set(self._stand_ins.values()), [], 0
        for tag in re.finditer("<[^<>]*>", output):
            if tag[0] in known:
                pieces += [output[position : tag.start()], tag[0]]
                position = tag.end()
        return [*pieces, output[position:]]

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
