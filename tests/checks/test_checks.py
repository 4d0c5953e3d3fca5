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
        ("Hello {name}", "Bonjour {name} {name}", "repetition", "{name}"),
        ("Query Tuning Advisor", "Le Query Tuning Advisor", "untranslated", "same"),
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
        ("Wait 3 days", "Attendez pendant des jours", "numbers", "3"),
        ("Take 2.5 mg", "Prenez 25 mg", "numbers", "2.5"),
        ("Page 5 of 5", "Page 5 sur 7", "numbers", "5"),
        ("Open the port", "Ouvrez le port 8080", "numbers", "8080"),
        ("It closes at 4 PM", "Il ferme à 17 h", "numbers", "4"),
        ("It opens at 4 AM", "Il ouvre à 16 h", "numbers", "4"),
        ("It closes at 4:30 PM", "Il ferme à 16 h", "numbers", "30"),
        ("It is 8 feet high", "Il mesure 8 mètres", "units", "`8 mètres` for `8 feet`"),
        ("An 8-foot wall", "Un mur de 8 m", "units", "8 m"),
        ("Wait %d minutes", "Attendez %d secondes", "units", "%d secondes"),
        ("Keep at 70 °F", "Gardez à 70 degrés Celsius", "units", "70 °F"),
        ("Mix 5 mg in 10 ml", "Mêlez 5 ml dans 10 mg", "units", "5 mg"),
        ("It costs $25", "Il coûte 25 €", "units", "$25"),
        ("{now}% of {most}% charged", "{now} % sur {most} chargés", "units", "%"),
        (
            "Hi {name}, it has shipped",
            "Hallo {name}, c'est parti",
            "language",
            "`Hallo`, which seems not to be French",
        ),
        ("The size", "La Größe", "language", "Größe"),
        ("%1$s of %2$s", "%1$s sur %1$s", "placeholders", "numbers"),
        (
            "{n, plural, one {{who} has one} other {{who} has #}}",
            "{n, plural, one {Un} other {{who} en a #}}",
            "icu",
            "`one` lacks `{who}`",
        ),
        (
            "{n, plural, one {# cat} other {# cats}}",
            "{n, plural, one {{m} chat} other {# chats}}",
            "icu",
            "{m}",
        ),
        ("{g, select, f {<b>She</b>} other {He}}", "{g, select, f {<b>Elle} other {Il}}", "tags", "</b>"),
        (
            "See {0,choice,0#no files|1#one file}",
            "Voir {0,choice,0#no files|1#one file}",
            "untranslated",
            "no files",
        ),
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
        (
            "{n, plural, one {A cat} other {# cats}}",
            "{n, plural, =1 {Un chat} many {# de chats} other {# chats}}",
        ),
        ("No more than 8 characters", "Huit caractères maximum"),
        ("It closes at 4:30 p.m.", "Il ferme à 16h30."),
        ("Open from 2-4 PM", "Ouvert de 14 h à 16 h"),
        ("It closes at 12 AM", "Il ferme à minuit"),
        ("Twenty cats", "20 chats"),
        ("It is 8 feet high and has 10 MB", "Il mesure 8 pieds et a 10 Mo"),
        ("In %dm", "Dans %d min"),
        ("It has 5 in all", "Il en a 5 mètres plus loin"),
        ("It is 50% full", "Il est plein à 50 pour cent"),
        ("Fly to Malmo or Sao Paulo", "Volez vers Malmö ou São Paulo"),
        ("Hello {{ name }}", "Bonjour {{name}}"),
        ('A<br/><a title="Help">link</a>', 'Un<br><a title="Aide">lien</a>'),
        ("On {0,date,MM/dd}: {1,choice,0#none|1#one}", "Le {0,date,dd/MM} : {1,choice,0#aucun|1#un}"),
        ("{n, plural, =1 {1 item} other {{n} items}}", "{n, plural, one {# article} other {# articles}}"),
        ("Machu Picchu, Peru", "Machu Picchu, Peru"),
        ("", ""),
    ],
)
def test_what_a_translator_writes_passes(source, output):
    assert check(source, output, "en", "fr") == []


def test_a_dense_script_is_no_omission():
    assert check("The file could not be saved to the disk.", "无法保存文件。", "en", "zh") == []


@pytest.mark.parametrize(
    ("source", "output", "languages", "kinds"),
    [
        ("The wall is 8 feet high.", "Die Mauer ist 8 Meter hoch.", "en de", ["units"]),
        ("After 8 miles", "Nach 8 Kilometern", "en de", ["units"]),
        ("The wall is 8 feet high.", "Die Mauer ist 8 Fuß hoch.", "en de", []),
        ("It is 8 feet", "Это 8 метров", "en ru", ["units"]),
        ("The shop closes at 4 PM.", "Der Laden schließt um 16.00 Uhr.", "en de", []),
        ("Der Laden schließt um 16.30 Uhr.", "The shop closes at 4:30 PM.", "de en", []),
        ("On 03/25/2020", "Am 25.03.2020", "en de", []),
        ("10,000 people", "1万人", "en ja", []),
        ("Debug info", "Debug-Info", "en de", []),
        ("Hi there", "Hallo zusammen", "en de", []),
    ],
)
def test_each_language_has_its_own_units_times_and_words(source, output, languages, kinds):
    assert [finding.kind for finding in check(source, output, *languages.split())] == kinds


@pytest.mark.parametrize(
    ("source", "output", "language", "count", "passes"),
    [
        ("%1$s with %2$d error", "%1$s mit einem Fehler", "de", 1, True),
        ("%1$s with %2$d error", "%1$s mit einem Fehler", "de", 25, False),
        ("%1$s with %2$d error", "Mit %2$d Fehler", "de", 1, False),
        ("%d error in %s", "Ein Fehler in %s", "de", 1, False),  # %s would get the number
        ("%d error", "Одна ошибка", "ru", 1, False),  # also the form for 21
        ("One error", "%d ошибка", "ru", 1, True),
        ("1 error", "%{count} Fehler", "de", 1, True),
    ],
)
def test_the_plural_form_for_one_may_spell_its_count_out(source, output, language, count, passes):
    assert (not check(source, output, "en", language, count=count)) == passes


def test_a_name_that_the_glossary_keeps_is_not_untranslated():
    name = "Lisbon Harbour Night Market"
    assert [finding.kind for finding in check(name, name, "en", "de")] == ["untranslated"]
    assert check(name, name, "en", "de", kept=[name]) == []
    assert check(f"Go to the {name}", f"Go to the {name}", "en", "de", kept=[name]) != []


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
