"""Translating whole lines: splitting long ones, protecting placeholders, and joining the results."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bleuprint.errors import BleuprintError
from bleuprint.inference.translation import Candidate, Translation
from bleuprint.search import Sample, Search
from bleuprint.search.outcome import Outcome
from bleuprint.text.languages import language_of
from bleuprint.text.placeholders import Masked
from bleuprint.text.sentences import split_line

if TYPE_CHECKING:
    from bleuprint.inference.generator import Generator

LONGEST_UNSPLIT = 4096
"""Tokens in a source for a model that takes it whole and has no limit of its own."""


class TooLongError(BleuprintError):
    def __init__(self, index: int, length: int, limit: int) -> None:
        self.index, self.cause = index, f"{length:,} tokens, and this model reads at most {limit:,}"
        super().__init__(f"text {index + 1} has {self.cause}")


def translate_lines(
    generator: "Generator", lines: Sequence[str], search: Search, batch_size: int
) -> list[Translation]:
    masks = [Masked.of(line) for line in lines]
    texts = [mask.text if _has_words("".join(mask.parts[0::2])) else "" for mask in masks]
    # The runners-up stand by, in case the best loses a placeholder.
    wide = (
        search if isinstance(search, Sample) else search.replace(n_best=max(search.n_best, search.beam_size))
    )
    drafts = _drafts(generator, texts, wide, batch_size)
    results: list[Translation | None] = []
    for line, mask, text, draft in zip(lines, masks, texts, drafts, strict=True):
        restored = ((mask.restore(each.text), each) for each in draft.hypotheses)
        kept = [Candidate.joined(output, [each]) for output, each in restored if output is not None]
        if not text:
            results.append(Translation(line, [Candidate(line)]))
        else:
            results.append(_flagged(line, kept[: search.n_best], draft) if kept else None)

    failed = [index for index, result in enumerate(results) if result is None]
    gaps = [gap.strip() if _has_words(gap) else "" for index in failed for gap in masks[index].parts[0::2]]
    translated = iter(_drafts(generator, gaps, search, batch_size))
    for index in failed:
        own = [next(translated) for _ in masks[index].parts[0::2]]
        results[index] = _flagged(lines[index], [_pieced(masks[index], own)], drafts[index], "pieced")
    return [result for result in results if result is not None]


def _has_words(text: str) -> bool:
    return any(map(str.isalpha, text))


def _flagged(line: str, hypotheses: list[Candidate], draft: Translation, *more: str) -> Translation:
    flags = {*draft.flags, *more}
    if hypotheses[0].cut:
        flags.add("cut")
    if hypotheses[0].text == line.strip():
        flags.add("unchanged")
    return Translation(line, hypotheses, draft.recovered, frozenset(flags))


def _pieced(mask: Masked, gaps: list[Translation]) -> Candidate:
    parts = list(mask.parts)
    for number, gap in enumerate(gaps):
        if gap.source:
            parts[2 * number] = parts[2 * number].replace(gap.source, gap.text)  # within its spacing
    return Candidate.joined("".join(parts).strip(), [gap.hypotheses[0] for gap in gaps])


def _drafts(
    generator: "Generator", texts: Sequence[str], search: Search, batch_size: int
) -> list[Translation]:
    """Translations that still hold stand-ins. An empty text costs nothing."""
    pieces = [_pieces(generator, text, index) if text else [] for index, text in enumerate(texts)]
    sources = generator.encode([piece for own in pieces for piece in own])
    found = iter(zip(sources, generator.outcomes(sources, search, batch_size), strict=True))
    return [
        _draft(generator, text, [next(found) for _ in own]) for text, own in zip(texts, pieces, strict=True)
    ]


def _pieces(generator: "Generator", text: str, index: int) -> list[str]:
    def length(piece: str) -> int:
        return len(generator.encode([piece])[0])

    limit = generator.checkpoint.positions or LONGEST_UNSPLIT
    if generator.config.longest_source is None:
        if length(text) > limit:
            raise TooLongError(index, length(text), limit)
        return [text]
    limit = min(limit, generator.config.longest_source)
    return split_line(text, generator.config.source_lang, lambda piece: length(piece) <= limit)


def _draft(generator: "Generator", text: str, found: list[tuple[list[int], Outcome]]) -> Translation:
    """The k-th hypothesis of a split line joins the k-th of each piece, or a piece's last."""
    tokenizer = generator.checkpoint.tokenizer
    unspaced = language_of(generator.config.target_lang or "") in ("ja", "zh")
    hypotheses = []
    for rank in range(max((len(outcome.hypotheses) for _, outcome in found), default=1)):
        chosen = [outcome.hypotheses[min(rank, len(outcome.hypotheses) - 1)] for _, outcome in found]
        own = [Candidate.of(tokenizer.decode(each.tokens), each) for each in chosen]
        glue = "" if unspaced and not any(" " in each.text for each in own) else " "
        hypotheses.append(
            own[0] if len(own) == 1 else Candidate.joined(glue.join(each.text for each in own), own)
        )
    recovered = [wait for _, outcome in found for wait in outcome.trace.recoveries().values()]
    flags = {
        "split": len(found) > 1,
        "unknown_characters": any(tokenizer.unknown in source for source, _ in found),
        "lost_characters": any(tokenizer.unknown in outcome.hypotheses[0].tokens for _, outcome in found),
    }
    return Translation(
        text, hypotheses, recovered, frozenset(flag for flag, raised in flags.items() if raised)
    )
