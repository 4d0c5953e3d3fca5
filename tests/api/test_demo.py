from importlib import import_module

import bleuprint
from bleuprint.hub import UnavailableError


def test_without_a_network_the_demo_trains_from_nothing_on_splits_that_share_no_source(
    tmp_path, monkeypatch, capsys
):
    demo = import_module("bleuprint.api.demo")

    def offline(name):
        raise UnavailableError(name)

    def briefly(*recipe, **options):
        return bleuprint.train(*recipe, **options | {"minutes": None, "steps": 2})

    monkeypatch.setattr(demo, "read_model", offline)
    monkeypatch.setattr(demo, "train", briefly)
    monkeypatch.setattr(demo, "_HELD_OUT", 4)
    run = bleuprint.demo(tmp_path / "demo")
    output = capsys.readouterr()
    assert "trained from nothing" in output.err
    assert [line.split()[0] for line in output.out.splitlines()[1:5]] == ["phase", *run.phases, "best"]
    assert run.memory.exists()
    train, valid, test = (
        {each.source for each in bleuprint.read(tmp_path / f"demo-data/{split}.jsonl")}
        for split in ("train", "valid", "test")
    )
    assert len(train | valid | test) == len(train) + 8 > 2000
