"""What HTML and XML share: each block of text is translated with its inline tags, and all else is copied.

Tags come back byte for byte, as clients that use them for placeholders require.
"""

import html
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby

from bleuprint.formats.documents.document import Document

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
    result, unclosed, names = list[Token](), list[int](), Counter[str]()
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
                    result[start:] = [Token("".join(part.raw for part in result[start:]), name=token.name)]
    return [token for token in result if token.raw]


def to_document(tokens: Sequence[Token], rules: TagRules, collapse: bool) -> Document:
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
class _Block:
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
