"""Filling in the untranslated entries of a PO file. All else is written back as it was read, in UTF-8."""

import re
from collections.abc import Collection, Sequence

from bleuprint.formats.catalogs import po
from bleuprint.formats.catalogs.catalog import Gap
from bleuprint.formats.catalogs.gettext import languages_in
from bleuprint.formats.catalogs.plurals import plural_rule
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.io.lines import DataFile
from bleuprint.languages.tags import standard_tag

_NOTE = "# bleuprint: "
_PRINTF = re.compile(
    r"""%(?:(?P<position>\d+)\$|\((?P<name>[^)]*)\))?[-+\ \#0'I]*
    (?P<width>\*(?:\d+\$)?|\d+)?(?:\.(?P<precision>\*(?:\d+\$)?|\d*))?(?P<type>[hlLqjzt]{0,2}(?:<\w+>|.|\Z))""",
    re.VERBOSE | re.DOTALL,
)
_PRINTF_FLAGS = {
    f"{name}-format"
    for name in ("c", "objc", "python", "php", "perl", "javascript", "awk", "tcl", "lua", "ruby")
}
_OTHER_DIRECTIVES = {
    r"(python-brace|perl-brace|csharp|java)-format": re.compile(r"\{[\w.\[\]]*|\}"),
    r"(qt|qt-plural|kde|kde-kuit)-format": re.compile(r"%L?(?:\d+|n)"),
    r"sh-format": re.compile(r"\$\{?\w*"),
}


class PoCatalog:
    def __init__(self, file: DataFile, report: ReadReport) -> None:
        self._text, self._entries = po.parse(file, report)
        self._newline = "\r\n" if 2 * file.start.count("\r\n") > file.start.count("\n") else "\n"
        self._header = next((entry for entry in self._entries if entry.is_header), None)
        self._fields = po.header_fields(self._header.forms[0] if self._header else "")
        self._edits: list[tuple[int, int, str]] = []  # from, to, and the text that goes there
        self._gaps: dict[Gap, po.Entry] = {}
        self.languages = languages_in(self._fields)

    def find_gaps(self, target_lang: str | None) -> list[Gap]:
        plurals = [entry for entry in self._entries if entry.plural is not None]
        forms = next((len(entry.forms) for entry in plurals if any(entry.forms)), None)
        rule = plural_rule(self._fields.get("plural-forms", ""), self.languages[1] or target_lang, forms)
        for entry in self._entries:
            if entry.msgid.strip() and not any(entry.forms):
                sources, counts = [entry.msgid], list[int | None]([None])
                if entry.plural is not None:
                    sources = rule.sources(entry.msgid, entry.plural)
                    counts = [
                        next((n for n in numbers if n != 1 or source == entry.msgid), None)
                        for source, numbers in zip(sources, rule.numbers, strict=True)
                    ]
                place = (
                    f"msgid {po.quoted(entry.msgid if len(entry.msgid) <= 60 else entry.msgid[:57] + '...')}"
                )
                self._gaps[
                    Gap(
                        tuple(sources),
                        place,
                        entry.line,
                        entry.context,
                        entry.flags - {"fuzzy"},
                        tuple(counts),
                    )
                ] = entry
        self._complete_header(
            target_lang, rule.declaration if plurals or "plural-forms" in self._fields else None
        )
        return list(self._gaps)

    def fill(self, gap: Gap, texts: Sequence[str], notes: Sequence[str] = ()) -> bool:
        entry = self._gaps[gap]
        of_plural = _directives(entry.plural or entry.msgid, gap.flags)  # the singular may count too
        for source, text in zip(gap.sources, texts, strict=bool(texts)):
            if _directives(text, gap.flags) not in (_directives(source, gap.flags), of_plural):
                texts, notes = (), [*notes, "left empty: the translation changed a format directive"]
                break
        self._write_notes(entry, notes)
        if texts:
            self._mark_fuzzy(entry)
        if texts or entry.plural is not None:  # an empty entry, too, gets the language's number of forms
            keywords = (
                ["msgstr"]
                if entry.plural is None
                else [f"msgstr[{form}]" for form in range(len(gap.sources))]
            )
            forms = [_with_edges_of(entry.msgid, text) for text in texts] or [""] * len(keywords)
            lines = (f"{keyword} {po.quoted(form)}" for keyword, form in zip(keywords, forms, strict=True))
            self._edits.append((*entry.span, "\n".join(lines)))
        return bool(texts)

    def write(self) -> bytes:
        parts, position = [], 0
        for start, end, text in sorted(self._edits, key=lambda edit: edit[:2]):
            parts += [self._text[position:start], text]
            position = end
        return "".join([*parts, self._text[position:]]).replace("\n", self._newline).encode(errors="replace")

    def _complete_header(self, target_lang: str | None, plural_forms: str | None) -> None:
        """With what `msgfmt --check` demands. A header that has it all is left alone."""
        old = (
            self._header.forms[0] if self._header else "MIME-Version: 1.0\nContent-Transfer-Encoding: 8bit\n"
        )
        wanted = {"Plural-Forms": plural_forms}
        if not self._fields.get("language") and target_lang:
            wanted["Language"] = standard_tag(target_lang).replace("-", "_")
        if not re.search(r"charset=utf-8\b", self._fields.get("content-type", ""), re.IGNORECASE):
            wanted["Content-Type"] = "text/plain; charset=UTF-8"
        lines = old.removesuffix("\n").split("\n") if old else []
        changes = {
            name: value for name, value in wanted.items() if value and value != self._fields.get(name.lower())
        }
        for name, value in changes.items():
            place = next(
                (place for place, line in enumerate(lines) if line.lower().startswith(f"{name.lower()}:")),
                len(lines),
            )
            lines[place : place + 1] = [f"{name}: {value}"]
        msgstr = "\n".join(['msgstr ""', *(po.quoted(f"{line}\n") for line in lines)])
        if self._header is None:
            self._edits.append((0, 0, f'msgid ""\n{msgstr}\n\n'))
        elif changes:
            self._edits.append((*self._header.span, msgstr))

    def _write_notes(self, entry: po.Entry, notes: Sequence[str]) -> None:
        """As translator comments, which come first. They replace those of an earlier run."""
        start = entry.comments[0][0] if entry.comments else entry.start
        self._edits += [(start, start, f"{_NOTE}{' '.join(note.split())}\n") for note in notes]
        self._edits += [
            (place, place + len(text) + 1, "") for place, text in entry.comments if text.startswith(_NOTE)
        ]

    def _mark_fuzzy(self, entry: po.Entry) -> None:
        flags = [place for place, text in entry.comments if text.startswith("#,")]
        if not flags:
            place = next((place for place, text in entry.comments if text.startswith("#|")), entry.start)
            self._edits.append((place, place, "#, fuzzy\n"))
        elif "fuzzy" not in entry.flags:
            self._edits.append((flags[-1] + 2, flags[-1] + 2, " fuzzy,"))


def _with_edges_of(msgid: str, text: str) -> str:
    """gettext demands that both begin with a line feed or neither does, and likewise at the end."""
    text = text.replace("\0", "").replace("\x04", "")  # the separators of MO files
    text = ("" if text.startswith("\n") else "\n") + text if msgid.startswith("\n") else text.lstrip("\n")
    return text + ("" if text.endswith("\n") else "\n") if msgid.endswith("\n") else text.rstrip("\n")


def _directives(text: str, flags: Collection[str]) -> set[object]:
    """What a translation must share with its source, by the entry's format flags."""
    found: set[object] = set()
    if _PRINTF_FLAGS.intersection(flags):
        arguments = [match for match in _PRINTF.finditer(text) if match["type"] not in ("%", "m")]
        for position, match in enumerate(arguments, start=1):
            stars = f"{match['width']}{match['precision']}".count("*")
            found.add(
                (match["name"] or match["position"] or str(position), stars, match["type"].replace("i", "d"))
            )
    for names, pattern in _OTHER_DIRECTIVES.items():
        if any(re.fullmatch(names, flag) for flag in flags):
            directives = pattern.findall(text)
            found |= {
                *directives,
                directives.count("}") - sum(directive[0] == "{" for directive in directives),
            }
    return found
