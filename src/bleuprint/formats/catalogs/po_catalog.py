"""A PO file as a catalog. All but the edited entries is written back as it was read, in UTF-8."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from bleuprint.formats.catalogs import po
from bleuprint.formats.catalogs.editing import Splice
from bleuprint.formats.catalogs.entries import (
    Catalog,
    CatalogFiles,
    Edit,
    Entry,
    Form,
    State,
    digest,
    unique_keys,
)
from bleuprint.formats.catalogs.plurals import PluralRule, plural_rule
from bleuprint.formats.catalogs.po_merging import with_template
from bleuprint.formats.examples import ReadReport
from bleuprint.languages.tags import language_of, standard_tag
from bleuprint.markup.placeholders import declared_arguments

_NOTE = "# bleuprint: "
_LONGEST_LABEL = 60


class Header:
    def __init__(self, messages: Sequence[po.Message], target_lang: str | None) -> None:
        """`target_lang` stands in for a `Language` that the file lacks."""
        self.message = next((message for message in messages if message.is_header), None)
        self.fields = po.header_fields(self.message.forms[0] if self.message else "")
        self._plurals = [message for message in messages if message.plural is not None]
        source, target = self.fields.get("x-source-language") or None, self.fields.get("language") or None
        # Sources are in English by custom.
        self.languages = source or ("en" if target and language_of(target) != "en" else None), target
        self._target_lang = target or target_lang

    @cached_property
    def rule(self) -> PluralRule:
        forms = next((len(message.forms) for message in self._plurals if any(message.forms)), None)
        return plural_rule(self.fields.get("plural-forms", ""), self._target_lang, forms)

    def completed(self) -> Iterator[Splice]:
        """With what `msgfmt --check` demands. A header that has it all is left alone."""
        wanted = {}
        if self._plurals or "plural-forms" in self.fields:
            wanted["Plural-Forms"] = self.rule.declaration
        if self._target_lang and not self.languages[1]:
            wanted["Language"] = standard_tag(self._target_lang).replace("-", "_")
        if not re.search(r"charset=utf-8\b", self.fields.get("content-type", ""), re.IGNORECASE):
            wanted["Content-Type"] = "text/plain; charset=UTF-8"
        changes = {name: value for name, value in wanted.items() if value != self.fields.get(name.lower())}
        old = self.message.forms[0] if self.message else "MIME-Version: 1.0\nContent-Transfer-Encoding: 8bit"
        lines = old.removesuffix("\n").split("\n") if old else []
        for name, value in changes.items():
            names = [line.partition(":")[0].lower() for line in lines]
            place = names.index(name.lower()) if name.lower() in names else len(lines)
            lines[place : place + 1] = [f"{name}: {value}"]
        msgstr = "\n".join(['msgstr ""', *(po.quoted(f"{line}\n") for line in lines)])
        if self.message is None:
            yield Splice(0, 0, f'msgid ""\n{msgstr}\n\n')
        elif changes:
            yield Splice(*self.message.span, msgstr)


def entry_of(message: po.Message, header: Header) -> Entry:
    forms: tuple[Form, ...] = (Form(message.msgid, message.forms[0]),)
    if message.plural is not None:
        forms = header.rule.forms(message.msgid, message.plural, message.forms)
    notes = tuple(text.removeprefix(_NOTE) for _, text in message.comments if text.startswith(_NOTE))
    if not message.msgid.strip():
        state = State.UNTRANSLATABLE
    elif "fuzzy" not in message.flags or not any(message.forms):
        state = State.APPROVED if all(form.target for form in forms) else State.MISSING
    elif message.previous is None or _previous_note(message.previous) in notes:
        state = State.UNREVIEWED
    else:  # `msgmerge` writes a previous source for a translation that was approved
        state = State.STALE
    if state in (State.APPROVED, State.STALE):
        notes = ()
    shown = message.msgid
    if len(shown) > _LONGEST_LABEL:
        shown = shown[: _LONGEST_LABEL - 3] + "..."
    label = f"msgid {po.quoted(shown)}"
    return Entry(message.key, forms, state, message.context, message.line, message.line, None, label, notes)


def _previous_note(source: str) -> str:
    """It tells our `#|` lines from those of `msgmerge`, which copies an entry's comments too."""
    return f"#| is the source in the memory ({digest([source])})"


class PoCatalog(Catalog):
    is_bilingual = True
    keeps_notes = True
    marks_review = True

    def __init__(self, files: CatalogFiles, report: ReadReport) -> None:
        super().__init__(files, report)
        self._file = po.read(files.target or files.source, report)
        messages = list(po.parse(self._file))
        self._template: dict[str, po.Message] | None = None
        self._length = len(self._file.text)
        if files.target is not None:
            template = po.read(files.source, report)
            wanted = list(po.parse(template))
            self._template = {message.key: message for message in wanted}
            language = Header(wanted, None).languages[1]
            is_same_language = language is not None and language == Header(messages, None).languages[1]
            self._length, merged = with_template(self._file, messages, template, wanted, is_same_language)
            if merged is not self._file:
                self._file, messages = merged, list(po.parse(merged))
        self._header = Header(messages, files.target_lang)
        self.languages = self._header.languages
        messages = [message for message in messages if not message.is_header]
        self._messages = dict(zip(unique_keys(message.key for message in messages), messages, strict=True))
        entries = (self._entry(key, message) for key, message in self._messages.items())
        self.entries = [entry for entry in entries if entry is not None]

    def fault(self, entry: Entry, targets: Sequence[str]) -> str | None:
        message = self._wanted(self._messages[entry.key])
        of_plural = declared_arguments(message.plural or message.msgid, message.flags)
        for form, target in zip(entry.forms, targets, strict=True):
            wanted, found = (declared_arguments(text, message.flags) for text in (form.source, target))
            # The singular may show its number too, and a person may spell a small one out.
            is_spelt_out = target == form.target and form.count in (0, 1, 2) and found < wanted
            if found not in (wanted, of_plural) and not is_spelt_out:
                return "the translation changed a format directive"
        return None

    def write(self, edits: Mapping[str, Edit]) -> bytes:
        splices = list(self._header.completed())
        for entry in self.entries:
            if (edit := edits.get(entry.key)) is not None:
                message = self._messages[entry.key]
                splices += _comment_splices(self._file.text, message, edit)
                splices += self._text_splices(entry, message, edit)
        return replace(self._file.spliced(splices), encoding="utf-8", byte_order_mark=b"").encoded()

    def _wanted(self, message: po.Message) -> po.Message:
        """With the plural and the flags that it has in the template."""
        wanted = (self._template or {}).get(message.key, message)
        if wanted.plural == message.plural and wanted.flags <= message.flags:
            return message
        return replace(message, plural=wanted.plural, flags=message.flags | (wanted.flags - {"fuzzy"}))

    def _entry(self, key: str, message: po.Message) -> Entry | None:
        wanted = self._wanted(message)
        entry = entry_of(wanted, self._header)
        if self._template is None:
            return entry if key == entry.key else replace(entry, key=key)
        if message.key not in self._template:
            return (
                replace(entry, key=key, state=State.ORPHANED, source_line=None)
                if any(message.forms)
                else None
            )
        state = entry.state
        if wanted.plural != message.plural and any(message.forms):
            state = State.STALE
        line = message.line if message.start < self._length else None
        return replace(entry, key=key, state=state, line=line, source_line=self._template[message.key].line)

    def _text_splices(self, entry: Entry, message: po.Message, edit: Edit) -> Iterator[Splice]:
        """An entry that stays empty, too, gets the language's number of plural forms."""
        if not edit.targets and any(message.forms):
            return
        texts = [
            new if new == old else _with_edges_of(message.msgid, new)
            for old, new in zip(entry.targets, edit.targets or entry.targets, strict=True)
        ]
        texts += filter(None, message.forms[len(texts) :])  # more forms than the rule has are a person's too
        plural = self._wanted(message).plural
        lines = [f"msgstr[{slot}] {po.quoted(text)}" for slot, text in enumerate(texts)]
        if plural is None and len(texts) == 1:
            lines = [f"msgstr {po.quoted(texts[0])}"]
        elif plural is None:
            plural = message.plural
        if plural != message.plural:
            fields = {"msgctxt": message.context, "msgid": message.msgid, "msgid_plural": plural}
            head = [f"{keyword} {po.quoted(text)}" for keyword, text in fields.items() if text is not None]
            yield Splice(message.start, message.span[1], "\n".join(head + lines))
        elif texts != message.forms:
            yield Splice(*message.span, "\n".join(lines))


def _comment_splices(text: str, message: po.Message, edit: Edit) -> Iterator[Splice]:
    """Translator comments come first, and flags stand before the previous source."""
    # A comment at the end of the previous message's line is no place to begin.
    own = [(place, comment) for place, comment in message.comments if text[place - 1 : place] != '"']
    first = own[0][0] if own else message.start
    previous = edit.match.source if edit.match and edit.match.source != message.msgid.strip() else None
    for note in edit.notes if previous is None else (*edit.notes, _previous_note(previous)):
        yield Splice(first, first, f"{_NOTE}{' '.join(note.split())}\n")
    flags = [place for place, comment in own if comment.startswith("#,")]
    if edit.targets and not edit.approves and "fuzzy" not in message.flags:
        if flags:
            yield Splice(flags[-1] + 2, flags[-1] + 2, " fuzzy,")
        else:
            yield Splice(message.start, message.start, "#, fuzzy\n")
    if previous is not None:
        yield Splice(message.start, message.start, f"#| msgid {po.quoted(previous)}\n")
    for place, comment in own:
        end = place + len(comment)
        whole_line = Splice(place, end + (2 if text.startswith("\r\n", end) else 1), "")
        if comment.startswith(_NOTE) or (edit.targets and comment.startswith("#|")):
            yield whole_line
        elif edit.approves and comment.startswith("#,") and "fuzzy" in comment:
            others = [flag.strip() for flag in comment[2:].split(",") if flag.strip() not in ("fuzzy", "")]
            yield Splice(place, end, f"#, {', '.join(others)}") if others else whole_line


def _with_edges_of(msgid: str, text: str) -> str:
    """gettext demands that both begin with a line feed or neither does, and likewise at the end."""
    text = text.replace("\0", "").replace("\x04", "")  # the separators of MO files
    if not msgid.startswith("\n"):
        text = text.lstrip("\n")
    elif not text.startswith("\n"):
        text = f"\n{text}"
    if not msgid.endswith("\n"):
        return text.rstrip("\n")
    return text if text.endswith("\n") else f"{text}\n"
