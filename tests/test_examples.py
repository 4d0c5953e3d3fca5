import runpy
import sys
from pathlib import Path

import pytest
from support import checkpoints, toy


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(Path(__file__).parents[1] / "examples" / name))
        return capsys.readouterr().out.splitlines()

    return run


def test_the_loss_in_a_loop_learns(example):
    first, last = (float(line.split()[-1]) for line in example("loss_in_a_loop.py"))
    assert first < 90 < last


def test_the_search(example, transformer_run):
    assert [line.split(":")[0] for line in example("search.py", transformer_run.model)] == [
        "SQD()",
        "SQD(alpha=0.3, repeat_weight=0.5)",
    ]


def test_the_trainer(example, tmp_path):
    assert example("trainer.py", checkpoints.write("t5", tmp_path / "model"))[-1].startswith("BLEU ")


def test_an_own_objective(example, tmp_path):
    (tmp_path / "data.tsv").write_text(
        "".join(f"{source}\t{target}\n" for source, target in toy.pairs(40, 0))
    )
    assert [
        line.split(":")[0] for line in example("own_objective.py", tmp_path / "data.tsv", tmp_path / "run", 2)
    ] == ["cross-entropy", "custom"]
