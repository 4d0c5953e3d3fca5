import subprocess
import sys

import pytest

from bleuprint.checks import check, damaged_words
from bleuprint.checks.language import other_language
from bleuprint.tokenization.subwords import Subwords


@pytest.mark.parametrize(
    ("source", "output", "kind", "named"),
    [
        ("Open %s", "Ouvrir", "placeholders", "%s"),
        ("Open it", "Ouvrir {name}", "placeholders", "{name}"),
        ("%s has %d", "%d chez %s", "placeholders", "order"),
        ("<b>Go</b> on", "<b>Va donc", "tags", "</b>"),
        ("<b><i>Go</i></b> on", "<b><i>Va</b></i> donc", "tags", "nested"),
        ("Read <b>this</b>", "Lis ceci <b></b>", "tags", "no words"),
        ("See https://example.org/en/", "Voir https://example.org/fr/", "addresses", "/en/"),
        ("Pass --verbose", "Passez --verbeux", "addresses", "--verbose"),
        ("Set wal_level", "Fixez wal_niveau", "addresses", "wal_level"),
        ("Well done 🎉", "Bien joué", "characters", "🎉"),
        ("&Open", "Ouvrir", "accelerator", "&"),
        (
            "{n, plural, one {# cat} other {# cats}}",
            "{n, plural, un {# chat} autre {# chats}}",
            "icu",
            "other",
        ),
        ("{g, select, f {She} other {He}}", "{g, select, other {Il}}", "icu", "f"),
        ("Take 2 tablets", "Prenez 3 comprimés", "numbers", "2"),
        ("Take 2.5 mg", "Prenez 5,2 mg", "numbers", "2.5"),
        ("Wait 30 days", "Attendez des jours", "numbers", "30"),
        (
            "The update failed. Contact your administrator.",
            "Contactez votre administrateur.",
            "omission",
            "1 of",
        ),
        ("Save the file", "", "omission", "none"),
        ("Save the file", "Sauver le fichier le fichier", "repetition", "le fichier"),
        ("Save the file", "Save the file", "untranslated", "same"),
        ("KEEP OUT", "KEEP OUT", "untranslated", "same"),
        (
            "Note: set the locale for new databases",
            "Avis : set the locale for new databases",
            "untranslated",
            "the locale",
        ),
    ],
)
def test_a_fault_is_named(source, output, kind, named):
    findings = check(source, output, "en", "fr")
    assert any(finding.kind == kind and named in finding.message for finding in findings), findings


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("%s has %d", "%2$d chez %1$s"),
        ("The <b>red</b> <i>car</i>", "La <i>voiture</i> <b>rouge</b>"),
        ("Use `make` with --log=FILE", "Utilisez « make » avec --log=FICHIER"),
        ("It costs 1,250.50 in 2 days", "Cela coûte 1\u00a0250,50 en deux jours"),
        ("Pre_ferences", "_Réglages"),
        ("Microsoft Excel", "Microsoft Excel"),
        ("Options", "Options"),
        ("You are wrong", "Vous vous trompez"),
        ("It failed. Try again.", "Cela a échoué, réessayez."),
        ("The file could not be saved to the disk.", "无法保存文件。"),
        (
            "{n, plural, one {A cat} other {# cats}}",
            "{n, plural, =1 {Un chat} many {# de chats} other {# chats}}",
        ),
        ("", ""),
    ],
)
def test_what_a_translator_writes_passes(source, output):
    assert check(source, output, "en", "fr") == []


def test_a_lost_letter_is_shown_in_its_word():
    tokenizer = Subwords.learn(["mon coeur bat"], 20)
    damaged = damaged_words(tokenizer, tokenizer.encode_targets(["mon cœur bat"])[0][:-1])
    (finding,) = check("my heart beats", "mon cur bat", "en", "fr", damaged=damaged)
    assert (finding.kind, "`c?ur`" in finding.message) == ("characters", True)


def test_another_language_is_told_only_when_it_is_plain():
    german = ["Die Datei konnte nicht geöffnet werden.", "Bitte versuchen Sie es später noch einmal."]
    assert other_language(german, "en") == "de"
    assert other_language(german, "de-AT") is None
    assert other_language(["Datei", "OK"], "en") is None
    assert (
        other_language(["Open", "Save", "Print preview", "Page layout", "Insert table", "Zoom"], "en") is None
    )


def test_the_identifier_is_not_loaded_for_text_in_the_stated_language():
    script = (
        "import sys; from bleuprint.checks.language import other_language;"
        "other_language(['The file that you chose could not be opened for writing.'], 'en');"
        "sys.exit('py3langid' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
