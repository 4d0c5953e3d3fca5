"""The grammar of placeholders. `spans.find_placeholders` finds them in a text whose format is not declared."""

from collections.abc import Collection

import regex

COUNT_MARK = regex.compile("\ufdd0([0-9]+)\ufdd1")
"""Follows a placeholder whose value is known, from the step that knows it to the one that shows it."""
POSITION = regex.compile(r"(?<=%)(\d{1,9})\$")
"""A translator who reorders `%s %d` writes `%2$d %1$s`."""


def _printf(flags: str) -> str:
    return rf"""
        %(?:(?P<position>\d+)\$|\((?P<name>[\w.]+)\))?[{flags}]{{0,4}}
        (?P<size>(?:\d{{1,4}}|\*(?:\d+\$)?)?(?:\.(?:\d{{1,4}}|\*(?:\d+\$)?))?)
        (?P<type>(?:hh?|ll?|[Ljztq]|I64|I32)?[diouxXeEfFgGaAcCsSpnmr@]|<PRI\w{{2,12}}>)
    """


_PRINTF = _printf(flags=r"-+\#0'")
_QT = r"%L?\d+"
_BRACED = r"\{\ ?(?P<argument>[\w.$\#\[\]-]{0,80})\ ?(?:[!:,][^{}]{0,80})?\}"

# A percentage is no placeholder, so most of these look at what stands before the sign.
PLACEHOLDER = rf"""
    (?: %%
      | %[A-Za-z]\w{{1,40}}%(?![A-Za-z])                              # Symfony, Windows
      | %(?!I\d|L\d)[A-Z][A-Z\d_]+\b | (?<!\d)%(?!ll|hh)[A-Za-z][a-z]{{3,40}}\b   # LibreOffice, Drupal
      | %(?:\d+\$)?\#@\w{{1,80}}@ | %arg\b                            # Apple's plurals
      | %<(?!PRI)\w{{1,80}}>[-+\#0]{{0,4}}\d{{0,4}}(?:\.\d{{1,4}})?[A-Za-z]   # Ruby
      | (?<!\d)%(?:\d+\$)?,\d{{0,4}}(?:\.\d{{1,4}})?[df]\b | %\d+\$(?:[tT][A-Za-z]|[bB])   # Java, Android
      | (?<!(?<![%\w$.]\d{{0,20}})\d{{1,20}}(?=%\p{{L}}{{2}})){_PRINTF} | (?<!\d\s?)%\ [dif]\b(?!['’])
      | {_QT}
      | (?<!\d)%[-_]?[A-Za-z](?![A-Za-z])                             # strftime
      | \{{\{{\{{?[^{{}}]{{0,120}}\}}?\}}\}} | \{{%[^{{}}]{{0,200}}%\}}   # i18next, Mustache, Jinja
      | [$%\#]?{_BRACED}                                              # ICU, Java, Python, Fluent, Rails, JavaScript
      | \$t\((?:[^()]|\([^()]{{0,80}}\)){{1,200}}\)                   # i18next's nesting
      | \$\(\w{{1,80}}\) | \$\w{{1,80}}\$ | \$[A-Za-z_]\w+ | \$[1-9](?![.,]?\d|\ [mb]illion) | \#[A-Z_]{{2,40}}\#
    ) (?:{COUNT_MARK.pattern})?
"""

NUMERIC = regex.compile(
    r"%(?:\(\w+\)|<\w+>)?[^A-Za-z(%{]*(?:hh?|ll?|[Ljzt])?[diufg]|%<PRI[diu]\w+>|%L?n"
    r"|\W+(?:n|(?i:\w*(?:count|num|number|total)))\W+s?|\{\w+, *number.*"
)
"""Matches the whole of a placeholder that stands for a number."""
IN_ORDER = regex.compile(
    r"%(?!\d+\$|\(|<(?!PRI)|L?\d+$|\w+%|%|\{|[A-Z][A-Z\d_]+$|[A-Za-z]{4,}$|arg$|[YmHMSbByjZ]$)|\{(?:[!:].*)?\}"
)
"""Matches the start of one that takes the next value."""

# In a declared format, each sign begins a placeholder or is a fault.
_DECLARED_PRINTF = regex.compile("%% |" + _printf(flags=r"-+\ \#0'I") + "| %(?P<type>.?)", regex.VERBOSE)
_PRINTF_FORMATS = regex.compile(r"(c|objc|python|php|perl|javascript|awk|tcl|lua|ruby)-format")
_OTHER_FORMATS = {
    r"(python-brace|perl-brace|csharp|java)-format": rf"{_BRACED} | (?P<argument>[{{}}])",
    r"(qt|qt-plural|kde|kde-kuit)-format": rf"(?P<argument>{_QT} | %L?n)",
    r"sh-format": r"(?P<argument>\$\{?\w*)",
}


def declared_arguments(text: str, flags: Collection[str]) -> set[object]:
    """What `msgfmt --check` wants a translation to share with its source, under flags such as `c-format`."""
    arguments: set[object] = set()
    if any(map(_PRINTF_FORMATS.fullmatch, flags)):
        directives = (match for match in _DECLARED_PRINTF.finditer(text) if match["type"] not in (None, "m"))
        for position, match in enumerate(directives, start=1):
            name, stars = (
                match["name"] or match["position"] or str(position),
                (match["size"] or "").count("*"),
            )
            arguments.add((name, stars, match["type"].replace("i", "d")))
    for formats, pattern in _OTHER_FORMATS.items():
        if any(regex.fullmatch(formats, flag) for flag in flags):
            arguments.update(match["argument"] for match in regex.finditer(pattern, text, regex.VERBOSE))
    return arguments


def marked_with_count(placeholder: str, number: int | None) -> str:
    return placeholder if number is None else f"{placeholder}\ufdd0{number}\ufdd1"
