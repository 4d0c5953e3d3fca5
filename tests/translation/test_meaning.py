"""The memory and the glossary never make an output say something else than its source, or it has a finding."""

import pytest
from support import scripted
from support.reading import written
from support.scripted import MODEL

import bleuprint
from bleuprint.memory.difference import takes_over

SCRIPT = {
    "Enable the night mode now": {"Activer le mode nocturne vite": 0.9, "Activer le mode nuit vite": 0.1},
    "Disable the night mode now": {
        "Couper le mode nocturne vite": 0.88,
        "Couper le mode nuit vite": 0.1,
        "Activer le mode nuit vite": 0.02,
    },
    "The door is locked now": {"La porte est fermée": 0.999, "La porte est pas fermée": 0.001},
    "The door is not locked now": {"La porte est pas fermée": 0.9, "La porte est fermée": 0.1},
    "Open this folder again": {"Rouvrir ce dossier": 1.0},
    "Open this directory again": {"Rouvrir ce dossier": 1.0},
    "Restart the kernel": {"Relancer le noyau": 0.98, "Relancer le moteur": 0.02},
    "Restart the kernel now": {"Relancer le noyau vite": 0.98, "Relancer le moteur vite": 0.02},
    "Restart the kernel later": {"Relancer le noyau ensuite": 0.98, "Relancer le moteur ensuite": 0.02},
    "Close the notebook now": {"Fermer le cahier vite": 0.99, "Fermer et calepiner le cahier vite": 0.01},
    "Close the X now": {"Fermer le X vite": 1.0},
    "notebook": {"cahier": 1.0},
    "Close the calepin now": {"Fermer le calepin vite": 0.6, "Quitter le calepin vite": 0.4},
    "Download the file": {"Télécharger le fichier": 0.9, "Téléchargement du fichier": 0.1},
    "Shades": {"Nuances": 0.4, "Aucune nuance disponible": 0.6},
    "No shades are available for this colour": {"Aucune nuance disponible": 1.0},
    "Send Z1 back": {"Renvoyer Z1": 1.0},
}


@pytest.fixture(autouse=True)
def _model(monkeypatch):
    scripted.install(monkeypatch, fr=SCRIPT)


@pytest.fixture
def translate(tmp_path):
    def translate(source, *stored, context=None, **options):
        rows = "".join("\t".join((*pair, "")[:3]) + "\n" for pair in stored)
        memory = written(tmp_path, "memory.tsv", f"en\tfr\tcontext\n{rows}") if stored else None
        return bleuprint.load(MODEL, memory=memory, **options).translations([source], contexts=[context])[0]

    return translate


def test_a_match_lends_its_wording_and_not_the_word_that_differs(translate):
    source, stored = "Disable the night mode now", ("Enable the night mode now", "Activer le mode nuit vite")
    output = translate(source, stored)
    assert (output.text, output.findings) == ("Couper le mode nuit vite", ())
    assert (output.origin, output.differing) == ("close", ("Disable",))
    assert (
        translate(source, stored, matches="exact").text
        == translate(source).text
        == "Couper le mode nocturne vite"
    )


@pytest.mark.parametrize("step", [1, -1])
def test_a_negation_is_neither_dropped_nor_added(translate, step):
    pairs = [
        ("The door is locked now", "La porte est fermée"),
        ("The door is not locked now", "La porte est pas fermée"),
    ]
    stored, (source, target) = pairs[::step]
    assert translate(source, stored).text == target


def test_an_output_that_equals_the_target_of_another_source_names_the_differing_words(translate):
    (finding,) = translate(
        "Open this directory again", ("Open this folder again", "Rouvrir ce dossier")
    ).findings
    assert finding.kind == "match" and "has `folder` in place of `directory`" in finding.message
    assert not translate(
        "Open this directory again", ("open this directory again!", "Rouvrir ce dossier")
    ).findings


def test_a_far_match_does_not_stand_in_for_a_short_text(translate):
    output = translate("Shades", ("No shades are available for this colour", "Aucune nuance disponible"))
    assert (output.text, output.findings) == ("Nuances", ())


def test_a_stored_target_with_broken_placeholders_is_set_aside(translate):
    assert translate("Send {name} back", ("Send {name} back", "Rendre {nom}")).text == "Renvoyer {name}"


def test_another_context_is_named(translate):
    output = translate("Book", ("Book", "Réserver", "verb"), context="noun")
    assert output.text == "Réserver" and "`verb`" in output.findings[0].message
    assert output.confidence < translate("Book", ("Book", "Réserver", "verb"), context="verb").confidence


def test_a_correction_outweighs_an_older_pair_in_a_close_match(tmp_path):
    older = written(tmp_path, "older.tsv", "Restart the kernel now\tRelancer le noyau vite\n")
    bleuprint.learn(
        newer := tmp_path / "newer.sqlite", [("Restart the kernel", "Relancer le moteur")], quiet=True
    )
    outputs = [
        bleuprint.load(MODEL, memory=memory).translate(["Restart the kernel later"])
        for memory in (older, [older, newer])
    ]
    assert outputs == [["Relancer le noyau ensuite"], ["Relancer le moteur ensuite"]]


def test_a_term_goes_where_its_source_stood_and_nothing_else_changes(translate):
    output = translate("Close the notebook now", glossary={"notebook": "calepin"})
    assert (output.text, output.findings) == ("Fermer le calepin vite", ())


def test_a_noun_is_not_forced_on_a_verb(translate):
    output = translate("Download the file", glossary={"download": "téléchargement"})
    assert output.text == "Télécharger le fichier" and "which is a verb here" in output.findings[0].message


def test_a_text_without_terms_is_translated_as_without_the_glossary(translate):
    (ours,), (usual,) = (
        translate("Restart the kernel", glossary=terms).hypotheses
        for terms in ({"notebook": "calepin"}, None)
    )
    assert (ours.text, ours.score) == (usual.text, usual.score)


@pytest.mark.parametrize(
    ("output", "reference", "stored", "expected"),
    [
        ("Activer le mode nuit", "Couper le mode nuit", "Activer le mode nuit", True),
        ("Arrêter le mode nuit", "Couper le mode nuit", "Activer le mode nuit", False),
        ("Il est là", "Il n'est pas là", "Il est là", True),
        ("Il est là", "Il est là", "Il est là", False),
    ],
)
def test_what_counts_as_taking_over(output, reference, stored, expected):
    assert takes_over(output, reference, stored, "fr") is expected


def test_evaluate_counts_the_outputs_that_took_over_a_differing_word(tmp_path):
    memory = (
        "Open this folder again\tRouvrir ce dossier\nEnable the night mode now\tActiver le mode nuit vite\n"
    )
    test = "Open this directory again\tRouvrir ce répertoire\nDisable the night mode now\tCouper le mode nuit vite\n"
    (result,) = bleuprint.evaluate(
        MODEL,
        test=written(tmp_path, "test.tsv", test),
        memory=written(tmp_path, "memory.tsv", memory),
        quiet=True,
    )
    assert result["guided"]["takeovers"] == {"sentences": 2, "taken": 1, "unflagged": 0, "alone": 1}
