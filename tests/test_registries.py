"""A new part is one class and one line in a registry. Each of these is added from outside, and then used by name."""

import pytest
from support import toy

import bleuprint
from bleuprint.interface import IGNORE
from bleuprint.metrics import METRICS, Metric
from bleuprint.objectives import OBJECTIVES
from bleuprint.search import SEARCHES, Search
from bleuprint.settings import Settings
from bleuprint.steps import STEPS, TextStep
from bleuprint.translation.loading import load_generator


class EndEarly(Settings):
    strength: float = 1.0

    def sums(self, step):
        real = step.batch.labels != IGNORE
        ending = step.logits.log_softmax(-1)[..., step.model.tokens.end]
        return {"ending": ending[real].sum(), "tokens": real.sum()}

    def loss(self, sums):
        return -self.strength * sums["ending"] / sums["tokens"]


def test_an_objective(monkeypatch, lstm_run, corpus, tmp_path):
    monkeypatch.setitem(OBJECTIVES, "end_early", EndEarly)
    phase = {"name": "short", "learning_rate": 0.05, "average": 0, "end_early": {"strength": 2}}
    options = toy.options(corpus, 8) | {"settings": {"phases": [phase], "tuning.minutes": 0}}
    run = bleuprint.train(start_from=lstm_run, out=tmp_path, **options)
    assert "strength = 2" in run.recipe.read_text()
    assert len(bleuprint.load(run.phases["short"]).translate(["alt hund sieht rot katze"])[0].split()) < 3


class Contrary(Search):
    """Opens with the second-best token, and is greedy from there."""

    def explore(self, tree):
        node = tree.children(tree.root(), 2)
        node = node.best(1, -node.log_probs)
        while tree.searching:
            tree.finish(node, {"likelihood": node.log_probs})
            node = node.select(tree.retire(tree.is_final(node)[:, 0]))
            node = tree.children(node, 1) if tree.searching else node
        return tree.outcomes()


def test_a_search(monkeypatch, cli, lstm_run, tmp_path):
    monkeypatch.setitem(SEARCHES, "contrary", Contrary)
    (tmp_path / "input").write_text("hund sieht katze\n")
    usual, contrary = (
        cli("translate", lstm_run.folder, tmp_path / "input", "--search", name).out.split()
        for name in ("greedy", "contrary")
    )
    assert usual[0] == "dog" != contrary[0]


class Exact(Metric):
    title = "Exact match"

    def sentence(self, words, references):
        return words in references


def test_a_metric(monkeypatch, lstm_run, corpus):
    monkeypatch.setitem(METRICS, "exact", Exact)
    assert bleuprint.score(["a b", "c"], [["a b", "d"]], metrics=["exact"])["exact"] == 50
    (result,) = bleuprint.evaluate(lstm_run, test=corpus / "test", metrics=["exact"], quiet=True)
    assert result["exact_interval"][0] < result["exact"] <= result["exact_interval"][1]


class Label(TextStep):
    @classmethod
    def prepare(cls, text, context):
        return cls(text, [text.removeprefix("xzy ")])

    def training_pairs(self, target):
        return [(self.parts[0], target.removeprefix("xzy "))]

    def restore(self, outputs):
        return self.text.removesuffix(self.parts[0]) + outputs[0]


def test_a_text_step(monkeypatch, lstm_run, corpus, tmp_path):
    monkeypatch.setitem(STEPS, "label", Label)
    (tmp_path / "data.tsv").write_text(
        "".join(f"xzy {de}\txzy {en}\n" for de, en in toy.pairs(50, 9) if "%" not in de)
    )
    options = toy.options(corpus, 2) | {"train": tmp_path / "data.tsv"}
    run = bleuprint.train(start_from=lstm_run, out=tmp_path / "run", **options)
    tokenizer = load_generator(run).checkpoint.tokenizer
    assert tokenizer.unknown in tokenizer.encode_sources(["x"])[0]  # training never saw the label
    assert bleuprint.load(run).translate(["xzy hund sieht katze"]) == ["xzy dog sees cat"]
    monkeypatch.delitem(STEPS, "label")
    with pytest.raises(bleuprint.InputError, match="lacks the text step 'label'"):
        load_generator(run)
