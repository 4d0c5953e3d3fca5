"""SRT and WebVTT. A sentence is translated whole, and then shared out among the cues that it ran through."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import regex

from bleuprint.formats.documents.blocks import Block, TagRules, Token, paired
from bleuprint.formats.documents.document import Document, DocumentError
from bleuprint.languages.scripts import UNSPACED
from bleuprint.markup.sentences import find_sentences
from bleuprint.markup.spans import find_spans

LINE_WIDTH = 42
_LONGEST_PAUSE = 3.0
"""In seconds, within a sentence."""
_LONGEST_SENTENCE = 400
"""In characters. Automatic captions have no full stops."""
_LONGEST_CUE = 2_000

_TIME = r"((?:\d{1,4}:)?\d\d?:\d\d?(?:[.,]\d{1,3})?)"
_TIMING = re.compile(rf"[ \t]*{_TIME}[ \t]*-->[ \t]*{_TIME}")
_TAG = re.compile(r"<(/?)([a-zA-Z]+)[^<>]*>|\{\\[^{}]*\}")
_WORD_TIME = re.compile(rf"<{_TIME}>")
_SPEAKER = re.compile(rf"(?:{_TAG.pattern})*?(?:[-–—](?![-\d])|>>|&gt;&gt;|<v[ .])")
_OPENING = re.compile(r"(?:\s|[-–—](?![-\d])|>>|&gt;&gt;|[♪♫]|\{\\[^{}]*\}|<v[ .][^<>]*>)*")
_CLOSING = re.compile(r"(?:\s|[♪♫]|</v>)*\Z")
_ENCLOSED = re.compile(r"(<([a-zA-Z]+)[^<>]*>)((?:(?!</\2>).)*)(</\2>)", re.DOTALL)
_DOTS_BEFORE, _DOTS_AFTER = re.compile(r"\A(?:\.\.\.|…) ?"), re.compile(r" ?(?:\.\.\.|…)\Z")
_ENDED = regex.compile(r"""(?:[\p{Sentence_Terminal}…\])♪♫–—-]["”»’']?|\A["“«].*["”»])\Z""")
_BREAK = regex.compile(
    rf"(?<![«(¿¡]) (?![!?:;»)%])|(?<=[{UNSPACED}、。，！？])(?=[{UNSPACED}])(?![\p{{M}}\p{{Lm}}])(?<![เ-ไ])"
)


@dataclass
class _Turn:
    """What one speaker says in one cue."""

    start: int
    end: int
    lines: int
    times: tuple[float, float]
    opening: str
    """A dash, or tags around all of it."""
    closing: str
    sentences: list[str]
    is_new_speaker: bool


@dataclass
class _Sentence:
    parts: list[tuple[_Turn, int]]
    """Each with its number among the turn's sentences."""
    is_vtt: bool
    block: Block = field(init=False)

    def __post_init__(self) -> None:
        self._spoken = [turn.sentences[number] for turn, number in self.parts]
        self._dots = [["", ""] for _ in self.parts]
        # Dots that lead from one cue to the next are no part of the sentence.
        for place, text in enumerate(self._spoken):
            if before := _DOTS_BEFORE.match(text):
                self._dots[place][0], text = before[0], text[before.end() :]
            if place + 1 < len(self.parts) and (after := _DOTS_AFTER.search(text)):
                self._dots[place][1], text = after[0], text[: after.start()]
            self._spoken[place] = text
        self.block = Block(paired(list(self._tokens(" ".join(self._spoken))), TagRules()), collapse=True)

    def shared_out(self, output: str) -> Iterator[str]:
        parts = self.block.parts(re.sub(r"[ \t\r\n]+", " ", output.strip()))
        text = "".join(self._escaped(part) if isinstance(part, str) else part.raw for part in parts)
        pieces = _cut(text, [len(spoken) + 1 for spoken in self._spoken], keeps_pairs=True)
        # With fewer words than cues, the last ones stay on the screen.
        pieces += [pieces[-1]] * (len(self.parts) - len(pieces))
        return (before + piece + after for piece, (before, after) in zip(pieces, self._dots, strict=True))

    def _tokens(self, text: str) -> Iterator[Token]:
        position = 0
        for tag in (*_TAG.finditer(text), None):
            raw = text[position : tag.start() if tag else None]
            if raw:
                yield Token(raw, html.unescape(raw) if self.is_vtt else raw)
            if tag:
                yield Token(tag[0], name=tag[2] or "", opens=bool(tag[2] and not tag[1]), closes=bool(tag[1]))
                position = tag.end()

    def _escaped(self, text: str) -> str:
        return html.escape(text, quote=False) if self.is_vtt else text.replace("-->", "->")


def read_subtitles(source: str, source_lang: str | None = None, target_lang: str | None = None) -> Document:
    turns = [turn for cue in _cues(source) for turn in _turns(source, *cue, source_lang)]
    sentences = [_Sentence(parts, source.startswith("WEBVTT")) for parts in _joined(turns)]
    sentences = [one for one in sentences if any(map(str.isalpha, _TAG.sub("", one.block.text)))]
    newline = next(re.finditer(r"\r\n?|\n|\Z", source))[0] or "\n"

    def assemble(outputs: Sequence[str]) -> str:
        translated: dict[int, list[str]] = {}
        for sentence, output in zip(sentences, outputs, strict=True):
            if output.strip() and output != sentence.block.text:
                for (turn, number), text in zip(sentence.parts, sentence.shared_out(output), strict=True):
                    translated.setdefault(turn.start, list(turn.sentences))[number] = text
        parts, position = [], 0
        for turn in (turn for turn in turns if turn.start in translated):
            lines = _wrapped(" ".join(translated[turn.start]), turn)
            parts += [source[position : turn.start], turn.opening, newline.join(lines), turn.closing]
            position = turn.end
        return "".join(parts) + source[position:]

    texts, offsets = [one.block.text for one in sentences], [one.parts[0][0].start for one in sentences]
    return Document(texts, assemble, offsets, lambda number, output: sentences[number].block.fits(output))


def _cues(source: str) -> Iterator[tuple[tuple[float, float], list[re.Match[str]]]]:
    """The times and the lines of text of each. Numbers, names, notes and styles are passed over."""
    lines = list(re.finditer(r"([^\r\n]*)(?:\r*\n|\r|\Z)", source))
    timings = [(number, found) for number, line in enumerate(lines) if (found := _TIMING.match(line[1]))]
    for number, line in enumerate(lines):
        if re.match(r"[\d \t:.,]+-+>", line[1]) and not _TIMING.match(line[1]):
            raise DocumentError("subtitles", number + 1, "these are not the times of a cue")
    if not timings and source.strip() and not source.startswith("WEBVTT"):
        raise DocumentError(
            "subtitles", 1, "there is no cue with times such as 00:00:01,000 --> 00:00:02,000"
        )
    for (number, timing), (following, _) in pairwise(
        [*timings, (len(lines), timings[0][1])] if timings else ()
    ):
        text = lines[number + 1 : following]
        if following < len(lines) and text and text[-1][1].strip().isdecimal():
            text.pop()  # the next cue's number
        if source.startswith("WEBVTT"):  # in SRT, players show what follows a blank line too
            text = text[: next((place for place, line in enumerate(text) if not line[1]), len(text))]
        if sum(len(line[1]) for line in text) > _LONGEST_CUE:
            raise DocumentError("subtitles", number + 1, f"a cue has over {_LONGEST_CUE:,} characters")
        yield (_seconds(timing[1]), _seconds(timing[2])), [line for line in text if line[1].strip()]


def _seconds(time: str) -> float:
    return sum(
        float(part) * 60**power for power, part in enumerate(reversed(time.replace(",", ".").split(":")))
    )


def _turns(
    source: str, times: tuple[float, float], lines: Sequence[re.Match[str]], language: str | None
) -> Iterator[_Turn]:
    starts = [
        place
        for place, line in enumerate(lines)
        if not place or _SPEAKER.match(line[1]) or _is_caption(lines[place - 1][1])
    ]
    for first, last in pairwise([*starts, len(lines)]):
        # The times of single words cannot be kept, as the words change.
        text = _WORD_TIME.sub("", " ".join(line[1].strip() for line in lines[first:last]))
        text = re.sub(r"</([ibu])> <\1>", " ", text)
        opening, closing = "", ""
        while True:
            before = next(_OPENING.finditer(text))[0]
            text = text[len(before) :]
            after = next(_CLOSING.finditer(text))[0]
            opening, text, closing = opening + before, text.removesuffix(after), after + closing
            if (enclosed := _ENCLOSED.fullmatch(text)) is None:
                break
            opening, text, closing = opening + enclosed[1], enclosed[3], enclosed[4] + closing
        bounds = [(0, len(text))] if _TAG.search(text) else find_sentences(text, language)
        sentences = [text[start:end] for start, end in bounds]
        is_new_speaker = bool(first or _SPEAKER.match(lines[first][1]))
        span = lines[first].start(), lines[last - 1].end(1)
        yield _Turn(*span, last - first, times, opening, closing, sentences, is_new_speaker)


def _is_caption(line: str) -> bool:
    """A line such as `[door slams]`, or a sign in quotes."""
    return bool(re.fullmatch(r'\[.*\]|\(.*\)|["“«].*["”»]|[♪♫].*[♪♫]', _TAG.sub("", line).strip()))


def _joined(turns: Sequence[_Turn]) -> Iterator[list[tuple[_Turn, int]]]:
    parts: list[tuple[_Turn, int]] = []
    for turn in turns:
        for number in range(len(turn.sentences)):
            length = sum(len(part.sentences[at]) + 1 for part, at in parts)
            if parts and (number or length > _LONGEST_SENTENCE or not _goes_on(parts[-1][0], turn)):
                yield parts
                parts = []
            parts.append((turn, number))
    if parts:
        yield parts


def _goes_on(before: _Turn, turn: _Turn) -> bool:
    end, start = _TAG.sub("", before.sentences[-1]), _TAG.sub("", turn.sentences[0])
    is_same_voice = "<v" in turn.opening and turn.opening == before.opening
    if (turn.is_new_speaker and not is_same_voice) or turn.times[0] - before.times[1] > _LONGEST_PAUSE:
        return False
    if not end or not start or _is_caption(start) or re.search("[♪♫]", before.closing + turn.opening):
        return False
    if _DOTS_AFTER.search(end):
        return bool(_DOTS_BEFORE.match(start)) or start[0].islower()
    return not _ENDED.search(end)


def _wrapped(text: str, turn: _Turn) -> list[str]:
    """On two lines if it is too long for one, or on as many as the source has. Each of two speakers has one."""
    needed = -(-len(_TAG.sub("", text)) // LINE_WIDTH)
    most = turn.lines if _SPEAKER.match(turn.opening) and "<v" not in turn.opening else max(turn.lines, 2)
    return _cut(text, [1] * max(1, min(needed, most)), keeps_pairs=False)


def _cut(text: str, shares: Sequence[int], keeps_pairs: bool) -> list[str]:
    """Between words, in about these proportions, and rather after punctuation. Short text gives fewer pieces."""
    closed = [tag.span() for tag in _TAG.finditer(text)]
    if keeps_pairs:
        closed += ((span.start, span.partner or 0) for span in find_spans(text) if span.opens)
    breaks = [
        gap for gap in _BREAK.finditer(text) if not any(start < gap.start() < end for start, end in closed)
    ]
    pieces, position, reach = [], 0, len(text) / len(shares) / 3

    for place, share in enumerate(accumulate(shares[:-1]), start=1):
        if not breaks:
            break
        wanted = len(text) * share / sum(shares)
        choices = breaks[: max(1, len(breaks) - (len(shares) - 1 - place))]  # the later pieces need theirs
        costs = [
            abs(gap.start() - wanted) - (reach if text[gap.start() - 1] in ",;:.!?…、，。" else 0)
            for gap in choices
        ]
        best = costs.index(min(costs))
        pieces.append(text[position : breaks[best].start()])
        position, breaks = breaks[best].end(), breaks[best + 1 :]
    return [*pieces, text[position:]]
