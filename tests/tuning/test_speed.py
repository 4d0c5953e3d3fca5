import shutil
import time
from dataclasses import replace

import pytest
from support import toy

import bleuprint
from bleuprint.search import Beam, Sqd
from bleuprint.translation.loading import load_generator
from bleuprint.translation.model import Model
from bleuprint.tuning.dev_set import Result
from bleuprint.tuning.speed import Variant, find_precision, find_pruning

LINES = [source for source, _ in toy.pairs(30, 9)]


class Curve:
    """A set on which each search is whole from some margin on, and a shortlist from 200 tokens on."""

    def __init__(self, **enough):
        self.enough = enough

    def __len__(self):
        return 100

    def result(self, search):
        margin = 4 if search.margin is None else search.margin
        lost = (margin < self.enough[type(search).__name__]) + (0 < search.shortlist < 200)
        return Result(30 - lost, 1 + margin, None)


@pytest.mark.parametrize(
    ("seen", "unseen", "expected"),
    [
        ((1, 1), (1, 1), ("beam", 1)),
        ((1, 0.5), (1, 0.5), ("sqd", 0.5)),
        ((3, 0.75), (3, 0.75), ("sqd", 0.75)),
        ((0.5, 0.5), (1.5, 2), ("beam", 1.5)),
        ((4, 4), (4, 4), None),
    ],
)
def test_the_narrowest_search_that_holds_on_both_sets_is_chosen(seen, unseen, expected):
    sets = tuple(Curve(Beam=beam, Sqd=sqd) for beam, sqd in (seen, unseen))
    found = find_pruning(
        Beam(), {"beam": Beam(), "sqd": Sqd()}, (100, 300, 900), sets, time.monotonic() + 600
    )
    assert (found and (found.name, found.search.margin)) == expected
    assert found is None or found.search.shortlist == 300


def test_a_search_with_fewer_nodes_is_passed_over_if_it_takes_longer():
    def seconds(search):
        return (1 + search.margin) * (2 if isinstance(search, Sqd) else 1)

    sets, searches = (Curve(Beam=1, Sqd=0.5),) * 2, {"beam": Beam(), "sqd": Sqd()}
    found = find_pruning(Beam(), searches, (), sets, time.monotonic() + 600, seconds=seconds)
    assert (found.name, found.search.margin) == ("beam", 1)


@pytest.mark.parametrize(("spared", "expected"), [(0.5, (1.5, 300)), (0.1, (1, 0))])
def test_a_wider_margin_is_chosen_only_if_its_shortlist_makes_up_for_it(spared, expected):
    class NeedsRoom(Curve):
        def result(self, search):
            score, work, _ = super().result(search)
            return Result(score - (search.shortlist > 0 and search.margin < 1.5), work, None)

    def seconds(search):
        return (1 + search.margin) * (1 - spared if search.shortlist else 1)

    sets = (NeedsRoom(Beam=1),) * 2
    found = find_pruning(Beam(), {"beam": Beam()}, (300,), sets, time.monotonic() + 600, seconds=seconds)
    assert (found.search.margin, found.search.shortlist) == expected


@pytest.fixture(scope="module", params=["lstm_run", "transformer_run"])
def fast(request, corpus, tmp_path_factory):
    folder = shutil.copytree(
        request.getfixturevalue(request.param).folder, tmp_path_factory.mktemp("fast") / "run"
    )
    tuning = bleuprint.tune(folder, valid=corpus / "valid", goal="speed", minutes=10, quiet=True)
    assert tuning.nodes < 0.5
    return folder


def test_the_pruning_is_the_default_and_a_named_search_or_a_list_has_none(fast, tmp_path):
    model = load_generator(fast)
    assert model.search().margin is not None and model.search().recombine
    assert dict(model.search().without_pruning()) == dict(model.search(model.config.search))
    assert model.search("beam").margin is model.search(n_best=3).margin is None
    assert (
        bleuprint.score(Model(model).translate(LINES), [Model(model).translate(LINES, search="beam")])["bleu"]
        > 90
    )
    model.save(tmp_path / "copy")
    assert bleuprint.load(tmp_path / "copy").translate(LINES, shortlist=3) == Model(model).translate(
        LINES, shortlist=3
    )


def test_the_smallest_shortlist_holds_placeholders_terms_and_a_close_match(fast, tmp_path):
    narrow = {"shortlist": 1, "margin": 0}
    (found,) = bleuprint.load(fast).translations(["hund %s sieht katze"], **narrow)
    assert (found.text, found.flags) == ("dog %s sees cat", set())
    assert (
        "fish"
        in bleuprint.load(fast, glossary={"katze": "fish"}).translate(["hund sieht katze"], **narrow)[0]
    )
    (tmp_path / "memory.tsv").write_text(
        "de\ten\nhund sieht katze und vogel rot\tdog sees cat and bird red\n"
    )
    model = bleuprint.load(fast, memory=tmp_path / "memory.tsv")
    found, wide = (
        model.translations(["hund sieht katze und vogel alt"], **settings)[0]
        for settings in (narrow, narrow | {"shortlist": 0})
    )
    assert found.text == wide.text and found.hypotheses[0].terms["memory"] > 0


def test_the_command_prints_both_ratios_and_fine_tuning_drops_the_pruning(lstm_run, corpus, cli, tmp_path):
    told = cli(
        "tune", lstm_run.folder, "--valid", corpus / "valid", "--for", "speed", "--out", tmp_path / "m"
    ).err
    assert "times the speed" in told and "of the nodes" in told
    assert (
        "speed" in cli("tune", tmp_path / "m", "--valid", corpus / "valid", "--for", "sped", fails=True).err
    )
    run = bleuprint.train(
        out=tmp_path / "run",
        start_from=tmp_path / "m",
        **toy.options(corpus, 2) | {"settings": {}, "recipe": None},
    )
    assert load_generator(run).search().margin is None


@pytest.mark.parametrize(
    ("enough", "pace", "expected"),
    [(1, 0.5, ("int8", 1)), (1.5, 0.5, ("int8", 1.5)), (1.5, 0.9, ("float32", 1)), (4, 0.1, ("float32", 1))],
)
def test_a_precision_is_chosen_if_it_keeps_the_score_and_saves_time(enough, pace, expected):
    exact, deadline = Variant((Curve(Beam=1),) * 2, lambda search: 1 + search.margin), time.monotonic() + 600
    rounded = Variant((Curve(Beam=enough),) * 2, lambda search: pace * (1 + search.margin))
    pruned = find_pruning(Beam(), {"beam": Beam()}, (), exact.dev_sets, deadline)
    found, _ = find_precision(Beam(), pruned, exact, [("int8", rounded)], deadline)
    assert (found.precision, found.search.margin) == expected


@pytest.mark.parametrize(
    ("fast", "asked", "expected"),
    [(["int8"], None, "int8"), ([], None, "float32"), (["int8"], "float32", "float32")],
)
def test_a_tuned_precision_is_used_where_the_processor_has_it(
    fast, asked, expected, lstm_run, tmp_path, monkeypatch
):
    model = load_generator(lstm_run)
    replace(model, config=model.config.replace(precision="int8")).save(tmp_path)
    monkeypatch.setattr("bleuprint.translation.loading.fast_precisions", lambda _: fast)
    assert load_generator(tmp_path, precision=asked).packer.precision == expected
