import pytest

from bleuprint.formats.examples import Example, SourceText
from bleuprint.memory.adaptation import adapt
from bleuprint.memory.pair import StoredPair
from bleuprint.memory.retrieval import Memory
from bleuprint.memory.similarity import similarity
from bleuprint.memory.store import Store


def store_of(*entries, corrections=()):
    with (store := Store()).writing() as memory:
        memory.add(StoredPair(*entry) for entry in entries)
        for source, target, *context in corrections:
            memory.correct([Example(SourceText(source, *context), (target,))])
    return store


def reused(source, *stores, context=None):
    with Memory(stores, ("en", "de")).open() as lookup:
        return (reuse := lookup.reuse(source, context)) and reuse.texts


def close(source, memory, count=3):
    with memory.open() as lookup:
        return [match.target for match in lookup.close(source, count)]


def test_the_latest_version_comes_first():
    assert reused("a", store_of(("a", "x"), ("a", "y"), ("a", "z"), ("a", "x"))) == ["x", "z", "y"]
    assert reused("a", store_of(("a", "new", None, "2024"), ("a", "old", None, "2020")))[0] == "new"
    assert reused("a", store_of(("a", "x")), store_of(("a", "y")))[0] == "y"


def test_the_same_context_comes_before_the_latest():
    store = store_of(("Open", "Öffnen", "menu"), ("Open", "Offen", "state"))
    assert [reused("Open", store, context=context)[0] for context in ("menu", "other", None)] == [
        "Öffnen",
        "Offen",
        "Offen",
    ]


def test_a_correction_wins_over_older_pairs_but_not_in_another_context():
    old = ("Open", "Öffnen", "menu", "2999")
    assert (
        reused("Open", store_of(old, corrections=[("Open", "Auf")]), store_of(old), context="menu")[0]
        == "Auf"
    )
    store = store_of(old, corrections=[("Open", "Offen", "state")])
    assert [reused("Open", store, context=context)[0] for context in ("menu", None)] == ["Öffnen", "Offen"]
    assert reused("a", store_of(corrections=[("a", "x"), ("a", "y"), ("a", "x")]))[0] == "x"


def test_a_corrected_pair_neither_guides_nor_is_adapted():
    store = store_of(("wait 5 days", "5 Tage warten"), corrections=[("wait 5 days", "fünf Tage warten")])
    assert close("wait some days", Memory([store])) == ["fünf Tage warten"]
    assert reused("wait 6 days", store) is None


def test_the_spaces_around_a_source_are_kept_and_its_case_counts():
    store = store_of(("Open", "Öffnen"))
    assert reused("  Open\n", store) == ["  Öffnen\n"]
    assert reused("open", store) is None


def test_hidden_pairs_are_not_found():
    memory = Memory([store_of(("red door", "rote Tür"), ("red car", "rotes Auto"))])
    memory = memory.without([Example("red door", ("rote Tür",))])
    assert close("red door", memory) == ["rotes Auto"]
    with memory.open() as lookup:
        assert lookup.reuse("red door") is None


def test_matches_cover_the_source_between_them():
    alike = [
        (f"please close the {thing} now", thing) for thing in ("door", "lid", "box", "file", "tab", "map")
    ]
    memory = Memory([store_of(*alike, ("purple hatch", "hatch"))])
    assert "hatch" in close("please close the purple hatch now", memory, 5)[1:]


@pytest.mark.parametrize(
    ("stored", "source", "expected"),
    [
        (("Page 3 of 10", "Seite 3 von 10"), "Page 10 of 25", "Seite 10 von 25"),
        (("3 of 10", "von 10: 3"), "10 of 3", "von 3: 10"),
        (("Take 2.5 mg", "2,5 mg nehmen"), "Take 12.75 mg", "12,75 mg nehmen"),
        (("Hello {user}", "Hallo {user}"), "Hello {name}", "Hallo {name}"),
        (("%s left", "Noch %s"), "{username} left", None),
        (("%s has %s", "%s hat %s"), "%s has %d", None),
        (("Take 2 pills 2 times", "2-mal 2 Pillen"), "Take 3 pills 5 times", None),
        (("1 seat", "1 Platz"), "4 seat", None),
        (("Floor 3", "3. Stock"), "Floor 4", None),
        (("<b>Hi</b>", "<b>Hallo</b>"), "<i>Hi</i>", "<i>Hallo</i>"),
        (("Step 3 of four", "Schritt 3 von 4"), "Step 4 of four", "Schritt 4 von 4"),
        (("At 3 pm", "Um 15 Uhr"), "At 4 pm", None),
        (("Step 2 of two", "Schritt 2 von 2"), "Step 1 of two", None),
        (("5 by 5 in 7", "in 7: 5 mal 5"), "5 by 6 in 7", None),
        (("the 1st day", "le 1er jour"), "the 21st day", None),
        (("Hello %s", "Hallo %s"), "Hello 5", None),
        (("Page 3", "Seite 3"), "Part 3", None),
    ],
)
def test_numbers_and_placeholders_are_replaced_only_where_their_places_are_certain(stored, source, expected):
    assert adapt(*stored, source, "de") == expected
    assert reused(source, store_of(stored)) == (expected and [expected])


def test_a_number_is_replaced_only_by_one_that_takes_the_same_plural_form():
    stored = "Deleted 5 files", "Удалено 5 файлов"
    assert [adapt(*stored, f"Deleted {count} files", "ru") for count in (2, 7)] == [None, "Удалено 7 файлов"]


def test_similarity_counts_edits_of_words():
    assert similarity("a b c d", "a x c d") == 0.75
    assert similarity("_Save", "save") == 0.99


def test_a_source_without_a_context_gets_a_translation_that_names_no_sense():
    verb, state = StoredPair("Open", "Öffnen"), StoredPair("Open", "Offen", "state")
    assert [reused("Open", Store.of([verb, state]), context=context)[0] for context in (None, "menu")] == [
        "Öffnen"
    ] * 2
    keyed = StoredPair("Open", "Auf", "button.open", is_key=True)
    assert reused("Open", Store.of([verb, keyed, state]))[0] == "Auf"


def test_each_number_gets_its_plural_form():
    forms = {1: "%d файл", 2: "%d файла", 5: "%d файлов"}
    stored = [StoredPair("%d files", form, plural_count=count) for count, form in forms.items()]
    with Memory([Store.of([*stored, StoredPair("%d rows", "%d строк")])], ("en", "ru")).open() as lookup:
        found = [lookup.reuse("%d files", count=count, any_form=False).texts for count in (21, 3, 0)]
        assert found == [[form] for form in forms.values()]
        assert lookup.reuse("{n} files", count=3).texts == ["{n} файла"]
        assert lookup.reuse("%d rows", count=3, any_form=False) is None
