"""ICU messages: `{n, plural, one {# file} other {# files}}`, with `select` and `selectordinal`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_CHOICE = re.compile(r"\{\s*([\w.-]+)\s*,\s*(plural|selectordinal|select)\s*,(?:\s*offset:\s*(\d{1,9}))?")
_KEY = re.compile(r"\s*(=?[\w.-]+)\s*\{")
_CLOSE = re.compile(r"\s*\}")
_ARGUMENT = re.compile(r"\{\s*[\w.-]+\s*(?:,[^{}]*)?\}|\{\{(?!#)[^{}]*\}\}")  # the second is Angular's
_QUOTED = re.compile(r"('[{}](?:''|[^'])*+)'?")
_QUOTED_IN_PLURAL = re.compile(r"('[{}#](?:''|[^'])*+)'?")
_TEXT = re.compile(r"<\w[^<>{}]*>|[^{}#'<]+|[#'<]")
_MAX_NESTING = 20


class MessageError(ValueError):
    pass


@dataclass(frozen=True)
class Variable:
    name: str
    kind: str
    """`plural`, `selectordinal` or `select`."""
    offset: int = 0


@dataclass(frozen=True)
class Choice:
    variable: Variable
    branches: dict[str, "Message"]

    def branch(self, *keys: str) -> "Message":
        """That of the first key that has one. A `select` may lack `other`, as Angular allows."""
        return next(self.branches[key] for key in [*keys, "other", *self.branches] if key in self.branches)


@dataclass(frozen=True)
class Count:
    """`#`, and the plural whose number it shows."""

    variable: Variable


@dataclass(frozen=True)
class Quoted:
    """Syntax characters between apostrophes, as written."""

    text: str


Message = list[str | Choice | Count | Quoted]
"""Simple arguments such as `{name}` are part of the text."""


def has_choice(text: str) -> bool:
    return "{" in text and bool(_CHOICE.search(text))


def parse(text: str) -> Message:
    message, end = _message(text, 0, None, 0)
    if end < len(text):
        raise MessageError("a brace closes nothing")
    return message


def walk(message: Message) -> Iterator[str | Choice | Count | Quoted]:
    for node in message:
        yield node
        if isinstance(node, Choice):
            for branch in node.branches.values():
                yield from walk(branch)


def general_form(message: Message, *keys: str) -> str:
    """The text with each choice's branch for `keys`, or else `other`, and `#` as the argument that it shows."""

    def shown(node: str | Choice | Count | Quoted) -> str:
        if isinstance(node, Choice):
            return general_form(node.branch(*keys), *keys)
        if isinstance(node, Count):
            return f"{{{node.variable.name}, number}}"
        return node if isinstance(node, str) else node.text

    return "".join(map(shown, message))


def write_choice(variable: Variable, branches: dict[str, str]) -> str:
    offset = f"offset:{variable.offset} " if variable.offset else ""
    written = " ".join(f"{key} {{{text}}}" for key, text in branches.items())
    return f"{{{variable.name}, {variable.kind}, {offset}{written}}}"


def _message(text: str, at: int, plural: Variable | None, depth: int) -> tuple[Message, int]:
    message: Message = []
    while at < len(text) and text[at] != "}":
        if header := _CHOICE.match(text, at):
            choice, at = _choice(text, header, plural, depth + 1)
            message.append(choice)
        elif text[at] == "#" and plural:
            message.append(Count(plural))
            at += 1
        elif quoted := (_QUOTED_IN_PLURAL if plural else _QUOTED).match(text, at):
            message.append(Quoted(quoted[1] + "'"))  # the last one of a message need not be closed
            at = quoted.end()
        elif text.startswith("''", at):
            message.append("'")
            at += 2
        elif plain := _ARGUMENT.match(text, at) or _TEXT.match(text, at):
            message.append(plain[0])
            at = plain.end()
        else:
            raise MessageError("a brace opens neither an argument nor a choice")
    return message, at


def _choice(text: str, header: re.Match[str], plural: Variable | None, depth: int) -> tuple[Choice, int]:
    if depth > _MAX_NESTING:
        raise MessageError(f"its choices are nested more than {_MAX_NESTING} deep")
    variable, at = Variable(header[1], header[2], int(header[3] or 0)), header.end()
    branches: dict[str, Message] = {}
    while key := _KEY.match(text, at):
        inner = plural if variable.kind == "select" else variable
        branches[key[1]], end = _message(text, key.end(), inner, depth)
        at = end + 1
    is_complete = "other" in branches or (branches and variable.kind == "select")
    if not is_complete or not (close := _CLOSE.match(text, at)):
        raise MessageError(f"the choice of {variable.name} is not closed, or lacks `other`")
    return Choice(variable, branches), close.end()
