"""Scripts that put no spaces between words. Each constant goes between the brackets of a `regex` class."""

from bleuprint.languages.tags import language_of

HAN_AND_KANA = r"\p{Han}\p{Hiragana}\p{Katakana}"
"""Chinese and Japanese, which have no spaces between sentences either."""
SOUTHEAST_ASIAN = r"\p{Thai}\p{Khmer}\p{Lao}\p{Myanmar}"
UNSPACED = HAN_AND_KANA + SOUTHEAST_ASIAN
"""Where words are counted, each of their characters is one. A memory's stored index depends on this."""
CJK = HAN_AND_KANA + r"\p{Hangul}"
"""A character is a syllable or a word, and no key of the keyboard. Korean does have spaces."""


def is_chinese_or_japanese(language: str | None) -> bool:
    return language_of(language or "") in ("ja", "zh")
