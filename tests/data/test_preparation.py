import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bleuprint.data.batching import epoch
from bleuprint.data.cleaning import Cleaning, Rewriting
from bleuprint.data.corpus import Corpus
from bleuprint.data.survey import Survey
from bleuprint.data.tasks import TRANSLATION
from bleuprint.formats.examples import Example, ReadReport


@given(
    st.lists(st.tuples(st.integers(1, 40), st.integers(1, 40)), min_size=1, max_size=80), st.integers(1, 200)
)
def test_an_epoch_holds_each_pair_once_within_the_token_limit(lengths, tokens):
    lengths = np.array(lengths, dtype=np.int32)
    batches = list(epoch(lengths, tokens, [0]))
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    assert all(len(batch) == 1 or len(batch) * lengths[batch].max() <= tokens for batch in batches)


def test_a_corpus_on_disk_gives_back_its_pairs(tmp_path):
    pairs = [([number, 5], [7] * (number % 3) + [0]) for number in range(4500)]
    batch = Corpus.write(tmp_path / "corpus", pairs).batch([4499, 0])
    assert batch.source.values.tolist() == [[4499, 5], [0, 5]]
    assert batch.labels.tolist() == [[7, 7, 0], [0, -100, -100]]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"punctuation": "remove"}, "Well I don't know Jean Luc 5 €"),
        ({"punctuation": "split", "lowercase": True}, "well , i don ' t know jean - luc ( 5 € ) !"),
    ],
)
def test_the_papers_rewriting(settings, expected):
    assert Rewriting(**settings).rewrite("Well, I don't know Jean-Luc (5 €)!") == expected


def test_cleaning_counts_what_it_leaves_out():
    pairs = [
        ("a", "b"),
        ("a", "b"),
        ("same", "same"),
        ("x", "far too long a translation for that"),
        ("a", "c"),
    ]
    report, cleaning = ReadReport(kept=5), Cleaning(drop_duplicates=True, drop_copies=True, max_ratio=2)
    kept = list(cleaning.clean((Example(source, (target,)) for source, target in pairs), report))
    assert kept == [Example("a", ("b",)), Example("a", ("c",))]
    assert (
        report.summary()
        == "2 examples; left out: 1 duplicates, 1 copies of their source, 1 of very unequal lengths"
    )


def test_the_sample_does_not_depend_on_the_order_and_gathers_a_sources_targets(monkeypatch):
    monkeypatch.setattr("bleuprint.data.survey._SAMPLED_SOURCES", 20)
    examples = [Example(f"source {number % 100}", (f"target {number}",)) for number in range(200)]
    forwards, backwards = Survey.of(examples, TRANSLATION), Survey.of(examples[::-1], TRANSLATION)
    assert [each.source for each in forwards.sample] == [each.source for each in backwards.sample]
    assert [len(each.targets) for each in forwards.sample] == [2] * 20
    assert forwards.digest != backwards.digest
