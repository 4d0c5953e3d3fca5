"""A person's translation is never lost, and finished work is kept."""

import random
from pathlib import Path

import polib
import pytest
from support.reading import written
from support.scripted import MODEL

import bleuprint
from bleuprint.translation.lazy import LazyTranslator

HEADER = 'msgid ""\nmsgstr "Language: {}\\nContent-Type: text/plain; charset=UTF-8\\n"\n\n'
MESSAGES = [
    (None, "Open"),
    ("door", "Open"),
    ("menu", "Open"),
    (None, "Close"),
    (None, "Save"),
    (None, "Print all"),
]


def write_template(messages=MESSAGES):
    entries = (
        f'{f"msgctxt {chr(34)}{context}{chr(34)}" if context else ""}\nmsgid "{source}"\nmsgstr ""\n'
        for context, source in messages
    )
    return written(Path(), "app.pot", HEADER.format("") + "\n".join(entries))


def edit(message, target):
    """As a PO editor would."""
    catalog = polib.pofile("fr.po")
    (entry,) = (entry for entry in catalog if (entry.msgctxt, entry.msgid) == message)
    entry.msgstr, entry.fuzzy, entry.previous_msgid = target, False, None
    entry.tcomment = f"checked {target}"
    catalog.save()


def approved():
    return {
        (entry.msgctxt, entry.msgid): entry.msgstr for entry in polib.pofile("fr.po").translated_entries()
    }


@pytest.fixture
def translate(cli):
    return lambda *options, **more: cli(
        "translate", MODEL, "app.pot", "-o", "fr.po", "--target-lang", "fr", *options, **more
    )


@pytest.fixture
def before_each_batch(monkeypatch):
    """Sets a function that gets the sources before each piece of work that is saved together."""
    generate = LazyTranslator.generate

    def set_to(function):
        def generate_after(self, segments):
            if segments:
                function([segment.text for segment in segments])
            return generate(self, segments)

        monkeypatch.setattr(LazyTranslator, "generate", generate_after)

    return set_to


def interrupting_after(batches):
    allowed = iter(range(batches))

    def interrupt(_):
        if next(allowed, None) is None:
            raise KeyboardInterrupt

    return interrupt


@pytest.mark.parametrize("seed", range(6))
def test_any_sequence_of_commands_keeps_what_people_wrote(seed, translate, before_each_batch):
    draw, in_file, taught, memory = random.Random(seed), {}, {}, "0.sqlite"
    write_template()
    translate()
    for step in range(1, 25):
        action = draw.choice(["translate", "interrupt", "edit", "edit", "learn", "correct", "export"])
        options = ["--redo", "--batch-size", "1", *(["--memory", memory] if taught else [])]
        message, target = draw.choice(MESSAGES), f"Mot {'abcdefghijklmnopqrstuvwxyz'[step]}"
        if action == "translate":
            translate(*options)
        elif action == "interrupt" and len(in_file) < len(MESSAGES) - 2:
            before_each_batch(interrupting_after(1))
            translate(
                *options, "--beam-size", step, fails=True
            )  # of its own, so that it has all the work to do
            before_each_batch(len)
        elif action == "edit":
            edit(message, target)
            in_file[message] = target
        elif action == "learn" and in_file:
            bleuprint.learn(memory, "fr.po", quiet=True)
            taught |= {
                key: [*taught.get(key, []), text]
                for key, text in in_file.items()
                if text not in taught.get(key, [])
            }
        elif action == "correct" and message[0]:
            bleuprint.learn(
                memory, [(message[1], target, message[0])], source_lang="en", target_lang="fr", quiet=True
            )
            taught.setdefault(message, []).append(target)
        elif action == "export" and taught:
            bleuprint.export_memory(memory, "memory.tmx", quiet=True)
            bleuprint.learn(
                memory := f"{step}.sqlite", "memory.tmx", source_lang="en", target_lang="fr", quiet=True
            )
        assert approved() == in_file
        assert all(f"# checked {text}" in Path("fr.po").read_text() for text in in_file.values())
        if taught:
            contexts, sources = zip(*taught, strict=True)
            given = bleuprint.load(MODEL, memory=memory).translate(sources, contexts=contexts)
            assert given == [texts[-1] for texts in taught.values()], f"after step {step}, {action}"


def test_an_edit_made_while_we_work_stays(translate, before_each_batch):
    write_template()
    translate()
    before_each_batch(lambda _: edit((None, "Save"), "Sauver"))
    translate("--redo")
    assert approved() == {(None, "Save"): "Sauver"}


def test_an_interrupted_command_goes_on_and_never_half_writes(translate, before_each_batch):
    write_template()
    before_each_batch(interrupting_after(2))
    translate("--batch-size", "1", fails=True)
    assert not Path("fr.po").exists()
    asked = []
    before_each_batch(asked.extend)
    assert "Resumed: 4 texts" in translate("--batch-size", "1").err
    assert len(asked) == 2 and len(polib.pofile("fr.po").fuzzy_entries()) == len(MESSAGES)
    assert sorted(path.name for path in Path().iterdir()) == ["app.pot", "fr.po"]


def test_a_draft_says_where_it_came_from_and_our_previous_source_makes_nothing_stale(translate):
    write_template([(None, "Save"), (None, "Save all"), (None, "Close")])
    written(Path(), "memory.tsv", "en\tfr\nSave\tEnregistrer\n")
    translate("--memory", "memory.tsv")
    exact, close, alone = polib.pofile("fr.po")
    assert exact.tcomment.startswith("bleuprint: exact match; confidence ")
    assert close.tcomment.startswith("bleuprint: close match (50%) that lacks `all`; confidence ")
    assert (close.previous_msgid, alone.previous_msgid) == ("Save", None)
    assert alone.tcomment.startswith("bleuprint: from the model; confidence ")
    assert bleuprint.check("fr.po").counts == {"draft": 3}


@pytest.mark.parametrize("language", ["de", ""])
def test_a_catalog_in_another_language_is_refused(language, translate):
    write_template()
    german = 'msgid "Close"\nmsgstr "Das Fenster schließen"\n'
    before = written(Path(), "fr.po", HEADER.format(language) + german).read_bytes()
    assert "the model writes fr" in translate(fails=True).err
    assert Path("fr.po").read_bytes() == before
