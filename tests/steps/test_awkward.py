"""No text makes a step or a check fail."""

import pytest
from support.awkward import TEXTS, long_texts
from support.steps import shown, trained_on, translated

from bleuprint.checks import check
from bleuprint.data.cleaning import Rewriting
from bleuprint.data.tasks import TRANSLATION
from bleuprint.formats.examples import Example, ReadReport
from bleuprint.markup import icu
from bleuprint.markup.sentences import find_sentences
from bleuprint.steps.base import StepContext, Unchanged


@pytest.mark.parametrize("text", [*TEXTS, *long_texts(5000)], ids=lambda text: ascii(text[:24]))
def test_it_is_translated_checked_and_trained_on(text):
    output = translated(text, lambda part: part, "en")
    faults = [finding.message for finding in check(text, output, "en", "en")]
    if icu.has_choice(text):
        assert all(fault.startswith("the source is not a valid ICU message") for fault in faults)
    else:
        assert (output, faults) == (text, [])
    assert all(source.split() == target.split() for source, target in trained_on(text, text, "en"))


def test_a_no_break_space_before_a_full_stop_is_a_space_to_the_splitter():
    assert shown("So do I\u00a0. Then we go.") == ["So do I\u00a0.", "Then we go."]


def test_a_long_text_has_the_sentences_of_a_short_one():
    sentence = "Dr. Smith saw “it. All” of it, e.g. these."
    text = " ".join([sentence] * 150)
    assert [text[start:end] for start, end in find_sentences(text, "en")] == [sentence] * 150


def test_a_source_that_looks_like_our_own_stand_in_for_a_count_is_reported():
    text = "{n, plural, other {# old {{#3}} cat}}"
    assert translated(text, {}) == text
    assert [finding.kind for finding in check(text, text, "en", "en")] == ["icu"]


def test_a_model_that_invents_such_a_stand_in_is_reported():
    text = "{n, plural, other {# cats}}"
    output = translated(text, lambda part: "{#7} chats", "ja", names=["plurals"])
    assert "icu" in {finding.kind for finding in check(text, output, "en", "ja")}


def test_training_leaves_out_and_counts_a_pair_on_which_a_step_fails():
    class Panic(BaseException):
        pass

    class Fragile(Unchanged):
        @classmethod
        def prepare(cls, text, context):
            if text == "dog":
                raise Panic
            return super().prepare(text, context)

    cat, dog, fish = (Example(word, (word.upper(),)) for word in ("cat", "dog", "fish"))
    report, context = ReadReport(), StepContext(training=True)
    assert list(TRANSLATION.prepare([cat, dog, fish], [Fragile], context, Rewriting(), report)) == [cat, fish]
    assert report.left_out == {"that bleuprint failed to prepare": 1}
