"""Texts that once made a parser or a text step fail, or take quadratic time. benchmarks/fuzz.py finds more."""

TEXTS = [
    "Well, I\u00a0. . . I do not know.",
    "It ends with A\u2009. Then more.",
    "So I\x85. Then more.",
    "{n, plural, other {# old {{#3}} cat}}",
    "{n, plural, one {} other {#}}'{",
    "{g, select, a {}}'{",
    "{n, plural, offset:" + "1" * 5000 + " other {#}}",
    "{n, plural, =" + "1" * 5000 + " {a} other {#}}",
    "{n, plural, other {" * 50 + "cat" + "}}" * 50,
    "&F)R&D",
    "{}{%",
    " P~京",
    "word{n,plural,o{}other{#}}_<{n,plural,o{}other{#}}_<{n,plural,o{}other{#}}",
    "%" + "25" * 2500 + "1$s a.txt",
]

RUNS = [
    ("Wait", ".", ""),
    ("", "A_", "°C"),
    ("| a ", "|", ""),
    ("|", "cell|", ""),
    ("A cat. ", "“", " A dog."),
    ("A cat. ", "</code>", " A dog."),
    ("A cat. ", "a. ", ""),
    ("Flags ", "🇫🇷", ""),
    ("&Open", " ", "it\nnow"),
    ("Open ", "a&b ", ""),
    ("Open ", "%s", " now"),
    ("", "<b>", "cat"),
    ("", "<b>cat</b>", " dog"),
    ("{n, plural, other {a ", "'#' ", "}}"),
]
"""What stands before, what is repeated, and what stands after."""


def long_texts(length):
    return [before + unit * (length // len(unit)) + after for before, unit, after in RUNS]
