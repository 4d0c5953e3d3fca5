import pytest
from support.steps import shown, trained_on, translated, translation

from bleuprint.tokenization.alphabet import Alphabet
from bleuprint.tokenization.subwords import Subwords


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("%d files in %s", "25 files in Z1"),
        ("25 of %d, see Z1 and %s", "25 of 35, see Z1 and Z2"),
        ("Copied %s.%s on %Y-%m-%d", "Copied Z1 on Z2"),
        ("Has <b>{count}</b> files", "Has 25 files"),
        ("Set wal_level to %dkB", "Set wal_level to 25kB"),
        ("a line<br/>next line", "a line Z1 next line"),
    ],
)
def test_stand_ins(text, seen):
    assert shown(text) == [seen]


@pytest.mark.parametrize(
    ("text", "outputs", "restored"),
    [
        ("%1 of %2", ["Z2 dont z1"], "%2 dont %1"),
        ("%s of %d", ["25 dont Z1", "Z1 sur 25"], "%s sur %d"),
        ("Open %s", ["Ouvrir", "Z1 Z1", "Z1 %d", "Ouvrir Z1"], "Ouvrir %s"),
        ("Set wal_level", ["Fixer wal_niveau", "Fixer wal_level"], "Fixer wal_level"),
        ("The icon of {app}", ["L'icône d'Z1"], "L'icône d’{app}"),
    ],
)
def test_the_best_output_that_keeps_them_is_taken(text, outputs, restored):
    assert translated(text, lambda part: outputs) == restored


def test_plain_stand_ins_are_tried_before_pieces():
    table = {"%d": "", "See 25 files": "Voir vingt-cinq fichiers", "See Z1 files": "Voir Z1 fichiers"}
    result = translation("See %d files", table)
    assert (result.text, result.flags) == ("Voir %d fichiers", frozenset())
    result = translation('See "%s" now.', {'See "Z1" now.': "Voir.", "See": "Voir", "now": "vite."})
    assert (result.text, result.flags) == ('Voir "%s" vite.', {"pieced"})


def test_more_placeholders_than_stand_ins_are_all_kept():
    text = " and ".join(f"{{p{number}}}" for number in range(50))
    assert translated(text, {"and": "et"}) == text.replace("and", "et")


def test_tags_follow_their_words_and_may_change_order():
    table = {"The red car is here.": "La voiture rouge est ici.", "red": "Rouge", "car": "Voitures"}
    assert (
        translated("The <b>red</b> [car](a.md) is here.", table) == "La [voiture](a.md) <b>rouge</b> est ici."
    )
    table["red car"] = "Voiture rouge"
    assert (
        translated("The <a><b>red</b> car</a> is here.", table) == "La <a>voiture <b>rouge</b></a> est ici."
    )


def test_a_tag_does_not_part_an_elision_from_its_word():
    table = {"It is not here": "Il n'est pas ici", "It is": "Il n'"}
    assert translated("<b>It is</b> not here", table) == "<b>Il n'est</b> pas ici"


def test_tags_whose_words_are_not_found_travel_as_stand_ins():
    table = {"Do not go": "Ne partez pas", "not": "non"}
    table["Do Z1 not Z2 go"] = ["Ne partez Z2 pas Z1", "Ne partez pas Z1 Z2", "Ne partez Z1 pas Z2"]
    assert translated("Do <b>not</b> go", table) == "Ne partez <b>pas</b>"


def test_training_never_teaches_losing_a_stand_in():
    assert trained_on("%s has %d", "%2$d chez %1$s") == [("Z1 has 25", "25 chez Z1")]
    assert trained_on("Use `a` or %s", "Mettez « a » ou %s") == [("Use `a` or Z2", "Mettez « a » ou Z2")]
    assert trained_on("A <b>red</b> car", "Une auto <b>rouge</b>") == [
        ("A red car", "Une auto rouge"),
        ("red", "rouge"),
    ]


def test_what_the_model_cannot_read_is_carried_past_it():
    alphabet = Alphabet(Subwords.learn(["Ask for mZ 0123456789"], 30))
    result = translation("Ask Łukasz for ½ m", {"Ask Z1 for Z2 m": "Z2 m de Z1"}, alphabet=alphabet)
    assert (result.text, result.flags) == ("½ m de Łukasz", {"unknown_characters"})


def test_a_model_that_lowers_its_sources_can_read_capitals():
    tokenizer = Subwords.learn(["ask anna"], 12)
    assert Alphabet(tokenizer).find_unreadable("ask Anna") == [(4, 8)]
    assert Alphabet(tokenizer, str.lower).find_unreadable("ask Anna") == []


@pytest.mark.parametrize(
    ("text", "restored"),
    [
        ("<b>W</b>elcome to town.", "<b>B</b>ienvenue en ville."),
        ("Wel<i>come</i> to town.", "Bie<i>nvenue</i> en ville."),
        ("Welcome to t<inline1>o</inline1>wn.", "Bienvenue en v<inline1>i</inline1>lle."),
        ("<b>W</b><i>elcome</i> to town.", "<b>B</b><i>ienvenue</i> en ville."),
        ("Welcome <b>to to</b>wn.", "Bienvenue <b>en ville</b>."),
    ],
)
def test_a_word_that_a_tag_splits_is_translated_whole(text, restored):
    table = {"Welcome to town.": "Bienvenue en ville.", "Welcome": "Accueil", "town": "ville"}
    assert translated(text, table | {"to town": "en ville"}) == restored


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("It is 5 m<sup>2</sup> wide", "It is 5 m Z1 2 Z2 wide"),
        ("Use C<sub>max</sub> here", "Use C Z1 max Z2 here"),
        ("A <span>red</span><span>car</span> here", "A red car here"),
    ],
)
def test_an_index_and_a_neighbouring_element_are_no_part_of_the_word(text, seen):
    assert shown(text)[0] == seen
