import pytest
from support.steps import shown, trained_on, translated


@pytest.mark.parametrize(
    ("text", "plain", "output", "marked"),
    [
        ("&Open file", "Open file", "Ouvrir le fichier", "&Ouvrir le fichier"),
        ("St&art", "Start", "Démarrer", "Dém&arrer"),
        ("E&xit", "Exit", "Quitter", "&Quitter"),
        ("Save _As...", "Save As", "Écrire sous", "Écrire _sous..."),
        ("Pre_ferences", "Preferences", "Mes fichiers préférés", "Mes _fichiers préférés"),
        ("Page ran_ge:", "Page range:", "Pages :", "Pa_ges :"),
        ("~Delete %s", "Delete Z1", "Z1 : retirer", "%s : ~retirer"),
        ("O&K", "OK", "Valider", "&Valider"),
        ("Cut && &Paste", "Cut Z1 Paste", "Couper Z1 coller", "Cou&per && coller"),
        ("&File...", "File", "ファイル", "ファイル(&F)..."),
    ],
)
def test_the_marker_goes_before_a_letter_of_the_unmarked_translation(text, plain, output, marked):
    assert translated(text, {plain: output}) == marked


@pytest.mark.parametrize(
    "text",
    [
        "R&D",
        "Call AT&T",
        "Q&A",
        "Drum & Bass",
        "a snake_case",
        "Use snake_case names",
        "Set user_name",
        "Set MAX_SIZE",
    ],
)
def test_other_ampersands_and_underscores_reach_the_model(text):
    assert shown(text) == [text]


def test_training_sees_neither_marker():
    assert trained_on("~Select", "Aus~wählen") == [("Select", "Auswählen")]
    assert trained_on("_Width", "neue b_reite.") == [("Width", "neue breite.")]
    assert trained_on("&File", "ファイル(&F)", "ja") == [("File", "ファイル")]
