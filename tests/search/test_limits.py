import pytest
from support.table import random_table, sources

from bleuprint.errors import BleuprintError
from bleuprint.search import Beam, Greedy, Mbr, Sample, Sqd
from bleuprint.search.base import MAX_NODES


@pytest.mark.parametrize(
    ("kind", "name"), [(Beam, "beam_size"), (Sqd, "beam_size"), (Sample, "n_best"), (Mbr, "samples")]
)
def test_a_width_is_at_most_a_thousand(kind, name):
    assert kind.parse({name: 1000}).width == 1000
    with pytest.raises(BleuprintError, match=f"{name}: .* 1000, not 1001"):
        kind.parse({name: 1001})


def test_a_queue_that_would_not_fit_is_refused():
    with pytest.raises(BleuprintError, match="beam_size 1000 with max_lag 1000"):
        Sqd.parse({"beam_size": 1000, "max_lag": 1000})


@pytest.mark.parametrize(
    "search",
    [
        Greedy(max_length=10**30),
        Sample(n_best=1000, max_length=301),
        Beam(max_length_ratio=1e30),
        Mbr(candidate_settings={"max_length": 10**6}),
    ],
)
def test_a_tree_that_could_pass_the_limit_is_refused_before_it_grows(search):
    with pytest.raises(BleuprintError, match="300,000 tokens for one source; lower max_length"):
        search(random_table(3), sources(2))


def test_a_wide_or_long_search_takes_fewer_sources_at_once():
    for search in (Greedy(), Beam(), Mbr()):
        assert search.max_batch_size(64) >= search.batch_size
    assert Beam(beam_size=1000).max_batch_size(20) == 2
    assert Beam(max_length=20_000).max_batch_size(20) * 5 * 20_000 <= MAX_NODES
