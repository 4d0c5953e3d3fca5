"""Plurals and choices. Each branch is translated as a whole sentence, with a number that takes its form.

`There {n, plural, one {is # file} other {are # files}}` becomes "There is 1 file" and "There are 25 files",
and for Russian also "There are 22 files". The choice is written back around the whole sentences.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import regex

from bleuprint.languages.plurals import CATEGORIES, cldr_rule
from bleuprint.markup import icu
from bleuprint.markup.icu import Choice, Count, Message, Quoted, Variable
from bleuprint.markup.placeholders import COUNT_MARK, marked_with_count
from bleuprint.markup.sentences import find_sentences
from bleuprint.markup.spans import find_placeholders
from bleuprint.steps.base import Skipped, StepContext, TextStep, Unchanged

# Models spell small numbers out, so larger ones come first. Forms for millions alone are left to `other`.
_NUMBERS = (1, *range(25, 100), *range(2, 25), *range(100, 200), 0)
_MOST_BRANCHES = 300
_NODE = regex.compile(r"\{\#\d+\}")
_TAG_AS_NUMBER = regex.compile(r"<(?!br)\w[^<>]*/>(?= \p{Ll})")  # as Angular writes `{{ count }}` in XLIFF
_WOULD_QUOTE = regex.compile(r"'(?=[{}\#<|']|$)")
_BARE_HASH = regex.compile(r"(?<!\{)\#++(?![^<>]{0,300}+>|[^{}]{0,300}+\})")
_WORD_FOLLOWS = regex.compile(r" \p{L}{3}")


class Plurals(TextStep):
    def __init__(self, text: str, message: Message, context: StepContext) -> None:
        self._context, self._branches = context, count()
        self._leaves: list[_Leaf] = []
        # A reference need not divide into the same sentences.
        sentences = [message] if context.training else _sentences(message, context.source_lang)
        self._trees = [self._expand(sentence, {}, None) for sentence in sentences]
        super().__init__(text, list(dict.fromkeys(leaf.text for leaf in self._leaves)))

    @classmethod
    def prepare(cls, text: str, context: StepContext) -> TextStep:
        if not icu.has_choice(text):
            return Unchanged(text, [text]) if context.count is None else _PluralForm(text, context.count)
        try:
            return cls(text, icu.parse(text), context)
        except icu.MessageError:  # the checks report it
            return (Unchanged if context.training else Skipped).prepare(text, context)

    def _expand(
        self, message: Message, chosen: Mapping[Variable, "_Case"], plural: Variable | None
    ) -> "_Tree":
        message = _resolved(message, {variable: case.source_key for variable, case in chosen.items()})
        choices = [node for node in message if isinstance(node, Choice)]
        if not choices:
            self._leaves.append(_Leaf(message, chosen, plural))
            return self._leaves[-1]
        # `#` is only valid straight inside its plural, and only `#` applies an offset: those go innermost.
        variable = min(
            choices, key=lambda choice: (choice.variable.kind != "select", choice.variable.offset)
        ).variable
        same = [node for node in icu.walk(message) if isinstance(node, Choice) and node.variable == variable]
        branches = {}
        for case in _cases(same, self._context):
            if next(self._branches) > _MOST_BRANCHES:
                raise icu.MessageError("it has too many branches")
            branches[case.key] = self._expand(message, {**chosen, variable: case}, variable)
        return variable, branches

    def training_pairs(self, target: str) -> list[tuple[str, str]]:
        try:
            message = icu.parse(target)
        except icu.MessageError:
            return [(self.text, target)]
        pairs = []
        for leaf in self._leaves:
            branch = _resolved(message, {variable: case.key for variable, case in leaf.chosen.items()})
            if leaf.text.strip() and not any(isinstance(node, Choice) for node in branch):
                pairs.append((leaf.text, leaf.shown(branch)))
        return list(dict.fromkeys(pairs)) or [(self.text, target)]

    def restore(self, outputs: Sequence[str]) -> str:
        translations = dict(zip(self.parts, outputs, strict=True))

        def written(tree: _Tree) -> str:
            if isinstance(tree, _Leaf):
                return tree.written(translations[tree.text], doubles_apostrophes="''" in self.text)
            return icu.write_choice(tree[0], {key: written(branch) for key, branch in tree[1].items()})

        return "".join(map(written, self._trees))


class _PluralForm(TextStep):
    """One form of a gettext plural."""

    def __init__(self, text: str, number: int) -> None:
        placeholders = [span for span in find_placeholders(text) if span.text != "%%"]
        numeric = [span for span in placeholders if span.is_number] or placeholders
        # Of several numbers, the one that decides is likeliest the last before a word: "%d of %d files".
        counting = [span for span in numeric if _WORD_FOLLOWS.match(text, span.end)] or numeric
        if len(counting) == 1:
            end = counting[0].end
            super().__init__(text, [marked_with_count(text[:end], number) + text[end:]])
        else:
            super().__init__(text, [text])

    def restore(self, outputs: Sequence[str]) -> str:
        return COUNT_MARK.sub("", outputs[0])


@dataclass(frozen=True)
class _Case:
    key: str
    source_key: str
    """The source's branch that says the same; or several, the best first."""
    number: int | None = None


class _Leaf:
    """A message with every choice made. `#` and quoted syntax travel as placeholders of the form `{#0}`."""

    def __init__(
        self, message: Message, chosen: Mapping[Variable, _Case], innermost: Variable | None
    ) -> None:
        self.chosen, self._innermost = chosen, innermost
        nodes = dict.fromkeys(node for node in message if isinstance(node, Count | Quoted))
        self._placeholders = {node: f"{{#{index}}}" for index, node in enumerate(nodes)}
        if any(
            isinstance(node, Count) and node.variable.offset and node.variable != innermost for node in nodes
        ):
            raise icu.MessageError("two of its plurals have offsets")
        self.text = self.shown(message)

    def shown(self, message: Message) -> str:
        numbers = {variable.name: case.number for variable, case in self.chosen.items()}
        text = ""
        for node in message:
            if isinstance(node, str):
                argument = regex.fullmatch(r"\{\s*([\w.-]+)\s*(?:,\s*number\s*)?\}", node)
                text += marked_with_count(node, numbers.get(argument[1]) if argument else None)
            elif isinstance(node, Count | Quoted):
                placeholder = self._placeholders.get(node, f"{{#{len(self._placeholders)}}}")
                number = numbers.get(node.variable.name) if isinstance(node, Count) else None
                text += marked_with_count(placeholder, number)
        if self.chosen:  # the spaces around a choice meet those in its branch
            text = regex.sub(" {2,}", " ", text)
        if self._innermost and not COUNT_MARK.search(text) and len(tags := _TAG_AS_NUMBER.findall(text)) == 1:
            text = text.replace(tags[0], marked_with_count(tags[0], numbers[self._innermost.name]))
        return text

    def written(self, translation: str, doubles_apostrophes: bool) -> str:
        text = COUNT_MARK.sub("", translation)
        text = text.replace("'", "''") if doubles_apostrophes else _WOULD_QUOTE.sub("''", text)
        if self._innermost and self._innermost.kind != "select":
            text = _BARE_HASH.sub(r"'\g<0>'", text)
        written = {placeholder: self._written_node(node) for node, placeholder in self._placeholders.items()}
        return _NODE.sub(lambda match: written.get(match[0], match[0]), text)

    def _written_node(self, node: Count | Quoted) -> str:
        if isinstance(node, Quoted):
            return node.text
        return "#" if node.variable == self._innermost else f"{{{node.variable.name}, number}}"


_Tree = _Leaf | tuple[Variable, dict[str, "_Tree"]]


def _sentences(message: Message, language: str | None) -> Iterator[Message]:
    """The sentences, and the gaps between them. Choices of different sentences need not multiply."""
    nodes: Message = []
    for node in message:
        if isinstance(node, str) and node[0] != "{":
            nodes.extend(node)  # a sentence may end at any of its characters
        else:
            nodes.append(node)
    samples = [icu.general_form([node]) or "x" for node in nodes]
    text = "".join(samples)
    edges = {place for bounds in find_sentences(text, language) for place in bounds}
    edges |= {len(text) - len(text.lstrip()), len(text.rstrip())}
    sentence: Message = []
    at = 0
    for node, sample in zip(nodes, samples, strict=True):
        sentence.append(node)
        at += len(sample)
        if at in edges:
            yield sentence
            sentence = []
    yield sentence


def _resolved(message: Message, keys: Mapping[Variable, str]) -> Message:
    nodes: Message = []
    for node in message:
        if isinstance(node, Choice) and node.variable in keys:
            nodes += _resolved(node.branch(*keys[node.variable].split()), keys)
        else:
            nodes.append(node)
    return nodes


def _cases(choices: Sequence[Choice], context: StepContext) -> Iterator[_Case]:
    """The branches that the translation needs: the source's exact values, and the target language's forms."""
    variable = choices[0].variable
    keys = sorted(dict.fromkeys(key for choice in choices for key in choice.branches), key="other".__eq__)
    if variable.kind == "select":
        yield from (_Case(key, key) for key in keys)
        return
    source_form, target_form = (
        cldr_rule(tag, variable.kind) for tag in (context.source_lang, context.target_lang)
    )
    source_form = source_form or (lambda number: "one" if number == 1 else "other")
    exact = {int(key[1:]) - variable.offset: key for key in keys if regex.fullmatch(r"=\d{1,18}", key)}
    if target_form is None:
        yield from (_Case(key, key, {"one": 1, "other": 25}.get(key)) for key in keys)
        return
    # "One file" must not stand for 21, as Russian's `one` does, nor be lost where there is no `one`.
    one_is_wider = any(target_form(number) == target_form(1) for number in _NUMBERS if number > 1)
    if one_is_wider and "one" in keys and variable.kind == "plural" and _spells_out_one(choices):
        exact.setdefault(1, f"={1 + variable.offset}")
    for number, key in exact.items():
        yield _Case(key, f"{key} {source_form(abs(number))}", number if number >= 0 else None)
    yield from (_Case(key, key) for key in keys if key[0] == "=" and key not in exact.values())
    for form in CATEGORIES:
        numbers = [number for number in _NUMBERS if target_form(number) == form and number not in exact]
        if form == "other":
            number = next((number for number in numbers if source_form(number) == "other"), 22)
            yield _Case(form, source_form(number) if numbers else "other", number)
        elif numbers and (numbers != [0] or form in keys or form == "zero"):
            number = 1 if form == "one" and numbers[0] == 0 else numbers[0]
            yield _Case(form, source_form(number), number)
        elif form in keys and form == target_form(1):
            yield _Case(form, form, 1)


def _spells_out_one(choices: Sequence[Choice]) -> bool:
    def shows_number(branch: Message) -> bool:
        name = choices[0].variable.name
        return any(
            isinstance(node, Count) or (isinstance(node, str) and node.startswith("{" + name))
            for node in icu.walk(branch)
        )

    return any(shows_number(choice.branch()) and not shows_number(choice.branch("one")) for choice in choices)
