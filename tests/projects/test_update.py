import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.reading import written
from support.scripted import MODEL

import bleuprint

LAYOUTS = {
    "android": (
        "res/values/strings.xml",
        "res/values-{}/strings.xml",
        "<resources>\n{}</resources>\n",
        '    <string name="{}">{}</string>\n',
    ),
    "apple": ("en.lproj/Localizable.strings", "{}.lproj/Localizable.strings", "{}", '"{}" = "{}";\n'),
    "java": ("messages.properties", "messages_{}.properties", "{}", "{}={}\n"),
    "rails": ("config/en.yml", "config/{}.yml", "LANGUAGE:\n{}", "  {}: {}\n"),
    "json": ("locales/en.json", "locales/{}.json", None, None),
    "i18next": ("locales/en/app.json", "locales/{}/app.json", None, None),
    "flutter": ("lib/intl_en.arb", "lib/intl_{}.arb", None, None),
}


class App:
    def __init__(self, layout):
        self._source, self._target, self._whole, self._entry = LAYOUTS[layout]

    def path(self, language):
        return Path(self._source if language == "en" else self._target.format(language))

    def write(self, language, **texts):
        content = json.dumps(texts, indent=2, ensure_ascii=False)
        if self._whole:
            entries = "".join(self._entry.format(*item) for item in texts.items())
            content = self._whole.replace("LANGUAGE", language).format(entries)
        written(Path(), str(self.path(language)), content)

    def edit(self, language, old, new):
        text = self.path(language).read_text()
        assert old in text
        self.path(language).write_text(text.replace(old, new))

    def approved(self, language="fr"):
        return {
            source: target for source, (target,) in bleuprint.read(f"{self.path('en')},{self.path(language)}")
        }


def problems(report):
    return {problem.key: problem.kind for problem in report.problems}


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_three_releases_lose_no_text_of_a_person_and_teach_no_draft(layout):
    app = App(layout)
    app.write("en", open="Open", close="Close", save="Save", delete="Delete", print="Print")
    app.write("fr", open="Ouvre", delete="Efface")
    assert bleuprint.update(".", MODEL).counts == {"approved": 2, "filled": 3}
    assert app.approved() == {"Open": "Ouvre", "Delete": "Efface"}

    app.edit("fr", "Fermer", "Ferme")
    app.write(
        "en", open="Open", close="Close", save="Save all", delete="Delete", print="Print", search="Search"
    )
    second = bleuprint.update(".", MODEL)
    assert (second.counts, second.problems) == ({"approved": 3, "draft": 1, "redone": 1, "filled": 1}, [])
    assert app.approved() == {"Open": "Ouvre", "Delete": "Efface", "Close": "Ferme"}

    app.write("en", open="Open", close="Close all", save="Save all", print="Print", search="Search")
    third = bleuprint.update(".", MODEL, redo=True)
    assert problems(third) == problems(bleuprint.check(".")) == {"close": "stale", "delete": "orphaned"}
    assert all(
        text in app.path("fr").read_text() for text in ("Ouvre", "Ferme", "Efface", "Tout enregistrer")
    )
    assert bleuprint.learn("team.sqlite", f"{app.path('en')},{app.path('fr')}", quiet=True) == 1

    before = contents()
    bleuprint.update(".", MODEL)
    assert contents() == before


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_language_is_added_and_one_without_a_model_is_named(layout, cli):
    app = App(layout)
    app.write("en", open="Open", close="Close")
    app.write("it", open="Apri")
    before, options = contents(), ["--model", MODEL, "--target-lang", "de"]
    told = cli("update", ".", *options, "--dry-run").err
    assert "2 to fill" in told and "no model translates en to it" in told
    assert contents() == before
    cli("update", ".", *options)
    assert app.approved("de") == {}
    cli("approve", app.path("de"))
    assert app.approved("de") == {"Open": "Öffnen", "Close": "Schließen"}


def test_the_project_is_its_own_memory_and_each_entry_says_where_it_came_from(cli):
    app = App("json")
    app.write("en", open="Open", again="Open", close="Close")
    app.write("fr", open="Ouvre")
    shown = cli("update", ".", "--model", MODEL, "--json")
    filled = {entry["key"]: entry for entry in json.loads(shown.out)["filled"]}
    assert [(filled[key]["target"], filled[key]["origin"]) for key in filled] == [
        ("Ouvre", "exact"),
        ("Fermer", "model"),
    ]
    assert all(0 < entry["confidence"] < 1 for entry in filled.values())
    assert "From exact matches: 1, the model alone: 1." in shown.err and "default weights" in shown.err


def test_strict_leaves_a_doubtful_entry_missing_and_otherwise_it_is_read_first(cli):
    app = App("json")
    app.write("en", wait="Wait 5 seconds", open="Open")
    app.write("fr")
    assert "left 1 of 2" in cli("update", ".", "--model", MODEL, "--strict", fails=True).err
    assert json.loads(app.path("fr").read_text()) == {"open": "Ouvrir"}
    first = cli("update", ".", "--model", MODEL).err.partition("Read these first:\n")[2]
    assert "Wait 5 seconds -> Patientez" in first.splitlines()[0]


def test_check_names_each_fault_with_its_line_and_an_accepted_one_stays_quiet_until_it_changes(cli):
    app = App("java")
    app.write("en", hello="Hello {0}", wait="Wait 5 seconds", file="Open the file", new="Search")
    app.write("fr", hello="Bonjour", wait="Patientez 6 secondes", file="Ouvrir le document")
    written(Path(), "terms.tsv", "en\tfr\nfile\tfichier\n")
    lines = cli("check", ".", "--glossary", "terms.tsv", fails=True).out.splitlines()
    places = [f"messages_fr.properties:{line}" for line in (1, 2, 3)] + ["messages.properties:4"]
    assert [line.partition(": ")[0] for line in lines] == places
    assert problems(bleuprint.check(".", glossary="terms.tsv")) == {
        "hello": "placeholders",
        "wait": "numbers",
        "file": "terms",
        "new": "missing",
    }
    cli("check", "messages_fr.properties:2", "--accept")
    assert "wait" not in problems(bleuprint.check("."))
    app.edit("fr", "6 secondes", "7 secondes")
    assert "wait" in problems(bleuprint.check("."))


def test_one_unreadable_file_stops_no_other(cli):
    app = App("json")
    app.write("en", open="Open")
    app.write("fr")
    app.path("de").write_text('{\n"open": "Öffnen",,}')
    assert "locales/de.json:2" in cli("update", ".", "--model", MODEL, fails=True).err
    assert "Ouvrir" in app.path("fr").read_text()


def test_check_and_an_update_with_nothing_to_do_import_no_torch():
    app = App("json")
    app.write("en", open="Open the file")
    app.write("fr", open="Ouvrir le fichier")
    written(Path(), "terms.tsv", "en\tfr\nfile\tfichier\n")
    program = "import sys, bleuprint as b; b.check('.', glossary='terms.tsv'); b.update('.', 'any/model'); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_two_files_pair_by_key_and_not_by_position():
    app = App("android")
    app.write("en", save="Save", delete="Delete")
    app.write("fr", delete="Supprimer", save="Enregistrer")
    assert app.approved() == {"Save": "Enregistrer", "Delete": "Supprimer"}
