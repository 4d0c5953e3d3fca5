"""A memory gives back what it was taught. No model is needed for that."""

import shutil

import pytest
from support.reading import written

from bleuprint import InputError, export_memory, learn
from bleuprint.memory.files import open_store
from bleuprint.memory.retrieval import Memory
from bleuprint.memory.store import Store

LANGUAGES = {"source_lang": "en", "target_lang": "fr"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "team.sqlite"


def catalog(folder, *entries, name="app.po"):
    lines = ['msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\nLanguage: fr\\n"\n']
    for source, target, *context in entries:
        lines.append(
            "".join(f'msgctxt "{text}"\n' for text in context) + f'msgid "{source}"\nmsgstr "{target}"\n'
        )
    return written(folder, name, "\n".join(lines))


def answer(path, source, context=None, count=None):
    with Memory([open_store(path, ("en", "fr"))], ("en", "fr")).open() as lookup:
        return lookup.reuse(source, context, count).texts[0]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("as_file", [True, False])
def test_contexts_survive(path, tmp_path, order, as_file):
    entries = [("Open", "Ouverte", "door state"), ("Open", "Ouvrir")][::order]
    learn(path, catalog(tmp_path, *entries) if as_file else entries, **LANGUAGES)
    assert [answer(path, "Open", context) for context in ("door state", None)] == ["Ouverte", "Ouvrir"]


def test_an_edit_without_a_context_leaves_the_files_other_contexts_alone(path, tmp_path):
    for target in ("Ouvrir", "Déplier"):
        learn(path, catalog(tmp_path, ("Open", "Ouverte", "door state"), ("Open", target)))
    assert [answer(path, "Open", context) for context in ("door state", None)] == ["Ouverte", "Déplier"]


@pytest.mark.parametrize("name", ["app.po", "copy.po"])
def test_an_unchanged_file_undoes_no_later_correction(path, tmp_path, name, capsys):
    entries = [("Open", "Ouvrir"), ("Close", "Fermer"), ("Basket", "Corbeille")]
    learn(path, catalog(tmp_path, *entries))
    learn(path, written(tmp_path, "fix.csv", "en,fr\nBasket,Panier\n"))
    learn(path, catalog(tmp_path, *entries, name=name))
    assert answer(path, "Basket") == "Panier"
    assert "which stays: 'Basket' as 'Panier'" in capsys.readouterr().err


def test_a_person_can_go_back_to_an_earlier_translation(path, tmp_path):
    for target in ("Corbeille", "Panier", "Corbeille"):
        learn(path, catalog(tmp_path, ("Open", "Ouvrir"), ("Close", "Fermer"), ("Basket", target)))
        assert answer(path, "Basket") == target
    for target in ("Panier", "Corbeille"):
        learn(path, written(tmp_path, f"{target}.csv", f"en,fr\nBasket,{target}\n"))
        assert answer(path, "Basket") == target


@pytest.fixture
def exported(path, tmp_path):
    """Of a memory that was filled from data, and then corrected."""
    old = catalog(tmp_path, ("Open", "En cours", "ticket"), ("Open", "Ouvrir"), ("File", "Fichiez", "menu"))
    with open_store(old, ("en", "fr")).reading() as data, Store(path).writing() as memory:
        memory.add(data)
    learn(path, [("File", "Fichier")], **LANGUAGES)
    export_memory(path, tmp_path / "out.tmx")
    return tmp_path / "out.tmx"


def test_an_export_answers_as_its_memory_does(path, exported, tmp_path):
    learn(tmp_path / "new.sqlite", exported)
    learn(shutil.copy(path, tmp_path / "same.sqlite"), exported)
    questions = [("Open", "ticket"), ("Open", None), ("File", "menu"), ("File", None)]
    for memory in (path, exported, tmp_path / "new.sqlite", tmp_path / "same.sqlite"):
        assert [answer(memory, *each) for each in questions] == ["En cours", "Ouvrir", "Fichier", "Fichier"]


def test_of_an_old_export_only_the_edited_units_are_corrections(path, exported):
    learn(path, [("File", "Dossier"), ("Open", "Ouvert", "ticket")])
    exported.write_text(exported.read_text().replace("En cours", "En attente"))
    learn(path, exported)
    assert [answer(path, "File"), answer(path, "Open", "ticket")] == ["Dossier", "En attente"]


def test_learn_does_not_start_anew_on_a_file_of_zero_bytes(path):
    path.touch()
    with pytest.raises(InputError, match="0 bytes"):
        learn(path, [("Open", "Ouvrir")])


def test_each_plural_form_survives_learning_and_exporting(path, tmp_path):
    plural = 'msgid "%d sheep"\nmsgid_plural "%d sheep"\nmsgstr[0] "%d mouton"\nmsgstr[1] "%d moutons"\n'
    learn(path, written(tmp_path, "farm.po", catalog(tmp_path).read_text() + "\n" + plural))
    export_memory(path, tmp_path / "out.tmx")
    for memory in (path, tmp_path / "out.tmx", tmp_path / "farm.po"):
        assert [answer(memory, "%d sheep", count=count) for count in (1, 7)] == ["%d mouton", "%d moutons"]
