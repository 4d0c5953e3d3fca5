"""Checks on a translation, from its text alone: it is mechanically sound, or each fault is named."""

from collections.abc import Collection, Sequence
from functools import lru_cache

from bleuprint.checks import numbers, syntax, wording
from bleuprint.checks.base import Comparison, Finding, Side, listed
from bleuprint.tokenization.tokenizer import Tokenizer

__all__ = ["CUT", "UNUSABLE", "Finding", "check", "damaged_words"]

UNUSABLE = {"placeholders", "tags", "icu", "cut", "error"}
"""Kinds of finding with which an output could crash the program that shows it, or is no translation."""

_CHECKS = (
    syntax.check_icu,
    syntax.check_placeholders,
    syntax.check_tags,
    syntax.check_addresses,
    syntax.check_symbols,
    syntax.check_accelerator,
    numbers.check_numbers,
    numbers.check_units,
    numbers.check_percent_signs,
    wording.check_omission,
    wording.check_repetition,
    wording.check_untranslated,
    wording.check_third_language,
)
_source_side = lru_cache(maxsize=1 << 14)(Side)  # a source comes with each candidate, and with each language
CUT = Finding("cut", "the model reached the length limit without ending")
_FINDINGS_OF_FLAGS = {
    "cut": CUT,
    "pieced": Finding("pieced", "translated piece by piece between its placeholders; check the word order"),
    "unknown_characters": Finding("characters", "the source has characters that the model cannot read"),
}


def check(
    source: str,
    output: str,
    source_lang: str | None = None,
    target_lang: str | None = None,
    *,
    flags: Collection[str] = (),
    damaged: Sequence[str] = (),
    kept: Collection[str] = (),
    count: int | None = None,
) -> list[Finding]:
    """`flags` are the translation's, and `damaged` its `damaged_words`: what the text itself cannot show.

    `kept` are the names that a glossary keeps as they are. `count` is a number that takes this plural form.
    """
    findings = [finding for flag, finding in _FINDINGS_OF_FLAGS.items() if flag in flags]
    if damaged:
        findings.append(Finding("characters", f"the model cannot write a character of {listed(damaged)}"))
    ours = _source_side(source)
    texts = Comparison(ours, Side(output, ours), source_lang, target_lang, kept, count)
    return findings + [finding for check_one in _CHECKS for finding in check_one(texts)]


def damaged_words(tokenizer: Tokenizer, tokens: Sequence[int]) -> tuple[str, ...]:
    """The words of an output in which the model wrote its unknown token, with `?` in its place."""
    if tokenizer.unknown not in tokens:
        return ()
    words = []
    for place, token in enumerate(tokens):
        if token == tokenizer.unknown:
            before, after = (map(tokenizer.piece, side) for side in (tokens[:place], tokens[place + 1 :]))
            start, rest = "".join(before).rpartition("▁")[2], "".join(after).split("▁")
            # A character that is a word by itself is shown with the next.
            word = f"{start}?{rest[0]}" if start or rest[0] else " ".join(["?", *rest[1:2]])
            words.append(word.replace(tokenizer.piece(token), "?"))
    return tuple(dict.fromkeys(words))
