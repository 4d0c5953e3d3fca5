"""Lines, sentences, edges and capitals."""

import pytest
from support.steps import shown, trained_on, translated


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("It failed. Call us.", ["It failed.", "Call us."]),
        ("Done! Close it.", ["Done!", "Close it."]),
        ("Dr. Smith needs max. 5 files, e.g. these.", ["Dr. Smith needs max. 5 files, e.g. these."]),
        ("Run `a. B` now. See it.", ["Run Z1 now.", "See it."]),
        ("<p>It failed.</p><p>Call us.</p>", ["It failed.", "Call us."]),
        (
            "Choose a word that you do not\nuse on any other\nsite.",
            ["Choose a word that you do not use on any other site."],
        ),
        ("\n   Send it to\n   Anna today.\n", ["Send it to Anna today."]),
        ("First line\nSecond line", ["First line", "Second line"]),
        ("Steps:\n- open it\n- close it\n\nthen rest", ["Steps:", "open it", "close it", "then rest"]),
        (
            "  -o, --out=FILE   write the result\n                   to a file\n",
            ["write the result to a file"],
        ),
        ("# Title\n```sh\nmake all\n\nmake test\n```\nThe end", ["Title", "The end"]),
        ("| Name | Size in bytes |", ["Name", "Size in bytes"]),
        ("<b>Well done</b> 🎉", ["Well done"]),
        ("<x/> is online", ["Z1 is online"]),
        ("DO NOT USE THE PDF OF %s", ["Do not use the PDF of Z1"]),
        ("URL", ["URL"]),
    ],
)
def test_the_model_reads_whole_plain_sentences(text, parts):
    assert shown(text) == parts


@pytest.mark.parametrize(
    ("text", "output", "language", "restored"),
    [
        (" Wrong name \n", "Nom erroné", "fr", " Nom erroné \n"),
        ("Name:", "Nom", "fr", "Nom :"),
        ("Name:", "Nom:", "fr", "Nom :"),
        ("Name: ", "Nom\u00a0:", "fr", "Nom\u00a0: "),
        ("Name:", "Name.", "de", "Name:"),
        ("Name:", "名称", "zh", "名称："),
        ("Save as…", "Enregistrer sous :", "fr", "Enregistrer sous…"),
        ("Save as", "Enregistrer sous :", "fr", "Enregistrer sous"),
        ("CLOSE THE DOOR", "Tür schließen", "de", "TÜR SCHLIESSEN"),
        ("ENTER HERE", "Giriş", "tr", "GİRİŞ"),
        (
            "one two three\n  four five six",
            "un deux trois : quatre cinq",
            "fr",
            "un deux trois :\n  quatre cinq",
        ),
        ("<b>Go home</b>.", "Rentrez.", "fr", "<b>Rentrez</b>."),
        ("<b>Go home</b><i>. </i>", "Rentrez.", "fr", "<b>Rentrez</b><i>. </i>"),
        ("One. Two.", "好。", "zh", "好。好。"),
    ],
)
def test_the_form_of_the_source_is_restored(text, output, language, restored):
    assert translated(text, lambda part: output, language) == restored


def test_a_reference_is_split_only_where_it_divides_alike():
    assert trained_on("It failed. Call us.\n", "Il a raté. Appelez-nous.\n") == [
        ("It failed.", "Il a raté."),
        ("Call us.", "Appelez-nous."),
    ]
    assert trained_on("It failed. Call us.", "Raté, appelez.") == [("It failed. Call us.", "Raté, appelez.")]
    assert trained_on("CLOSE THE DOOR...", "FERMEZ LA PORTE…") == [("Close the door", "Fermez la porte")]
