import base64
import json
import re
import shlex
import shutil
import subprocess
from dataclasses import replace

import pytest
from lxml import html
from support import toy

import bleuprint
from bleuprint.report.analysis import area_under_roc, by_confidence, by_length, effort, marked
from bleuprint.report.curves import phase_lines
from bleuprint.report.pages import report
from bleuprint.report.results import Comparison, Outputs, RunResults
from bleuprint.report.verdict import against, verdict
from bleuprint.runs.results import results_of

MARKUP = """</dd><script>document.title = "ran"</script><img src=x> &amp; "{{ 1 + 1 }}" $x$"""
SOURCES, GOOD = map(list, zip(*toy.pairs(60, 4), strict=True))
POOR = [text.rsplit(maxsplit=1)[0] + " wrong" for text in GOOD]


def evidence(controls=(), sources=SOURCES, parents=None, split="test", **phases):
    """Each phase is its validation BLEU and its outputs."""
    log = [{"event": "data", "metric": "bleu", "train": {"kept": 9, "left_out": {"duplicates": 1234}}}]
    for step, (name, (bleu, _)) in enumerate(phases.items()):
        log.append({"event": "validation", "phase": name, "step": step, "seconds": step, "bleu": bleu})
    texts = {name: {"greedy": list(own)} for name, (_, own) in phases.items()}
    outputs = Outputs(split, False, "13a", False, "sqd", sources, [[text] for text in GOOD], texts, "bleu")
    return RunResults("run", log, "", "", {}, parents or {}, controls, outputs)


def mended(count):
    return GOOD[:count] + POOR[count:]


def bleu(texts):
    return f"{bleuprint.score(texts, [GOOD])['bleu']:.1f}"


def rows(page, name):
    """Each cell's own text, without the small print under it."""
    (table,) = page.find_class(name)
    return [["".join(cell.xpath("text() | span/text()")).strip() for cell in row] for row in table.iter("tr")]


@pytest.mark.parametrize(
    ("phases", "headline"),
    [
        (
            {"start": (1, 0), "plain": (2, 40), "debleu": (3, 41)},
            "Fine-tuning raised BLEU from {0} to {41}. Plain added {0_40} and DEBLEU added {40_41} (within the noise).",
        ),
        (
            {"start": (1, 0), "plain": (2, 40), "debleu": (3, 20)},
            "Fine-tuning raised BLEU from {0} to {20}. Plain added {0_40} and DEBLEU lost {20_40}.",
        ),
        (
            {"start": (1, 0), "plain": (3, 40), "debleu": (2, 60)},
            "Fine-tuning raised BLEU from {0} to {40}, all in the plain phase.",
        ),
        (
            {"start": (2, 40), "plain": (1, 0), "debleu": (3, 20)},
            "Fine-tuning lowered BLEU from {40} to {20}, all in the DEBLEU phase.",
        ),
        (
            {"start": (1, 40), "plain": (2, 41)},
            "Fine-tuning made no clear difference: it took BLEU from {40} to {41}, all in the plain phase.",
        ),
        ({"start": (2, 0), "plain": (1, 40)}, "Fine-tuning did not beat the starting model, which is kept."),
        (
            {"plain": (1, 20), "debleu": (2, 40)},
            "Training reached {40} BLEU. Plain reached {20} and DEBLEU added {20_40}.",
        ),
        ({"plain": (1, 20)}, "Training reached {20} BLEU, all in the plain phase."),
    ],
)
def test_the_headline_says_what_was_gained_and_by_which_phase(phases, headline):
    """`{40}` is the score with so many outputs mended, and `{20_40}` the difference of two."""

    def figure(found):
        *low, high = (float(bleu(mended(int(count)))) for count in found[1].split("_"))
        return f"{high - sum(low):.1f}"

    run = evidence(**{name: (score, mended(count)) for name, (score, count) in phases.items()})
    assert verdict(run)[0] == re.sub(r"\{(\w+)\}", figure, headline)


@pytest.mark.parametrize(
    ("run", "sentence"),
    [
        (evidence(ce=(1, GOOD)), "on 60 test sentences, which chose neither the model nor its search."),
        (evidence(split="valid", ce=(1, GOOD)), "on 60 validation sentences. These also chose the model"),
        (evidence(ce=(1, POOR), debleu=(2, GOOD)), "No control was trained"),
        (evidence(ce=(2, POOR), debleu=(1, GOOD)), "chose the ce phase over DEBLEU."),
        (
            evidence(["on"], ce=(1, POOR), on=(2, GOOD), debleu=(3, GOOD)),
            "The DEBLEU phase ties with the control",
        ),
        (
            evidence(["on"], start=(1, POOR), on=(2, GOOD), debleu=(3, POOR)),
            "DEBLEU phase loses to the control",
        ),
        (replace(evidence(ce=(1, GOOD)), outputs=None), "not finished; its best validation BLEU is 1.00"),
    ],
)
def test_the_verdict_says_what_it_rests_on(run, sentence):
    assert sentence in " ".join(verdict(run))


def test_test_sources_that_were_trained_on_are_left_out_of_a_second_figure():
    run = evidence(start=(1, POOR), ce=(2, mended(20)))
    run.log[0]["test_seen_in_training"] = list(range(20))
    rest = f"{bleuprint.score(POOR[20:], [GOOD[20:]])['bleu']:.1f}"
    assert (
        verdict(run)[-1]
        == f"Without those, BLEU is {rest} for the starting model and {rest} for the ce phase."
    )


def test_every_branch_is_tested_against_the_control():
    branches = {"control": (2, mended(20)), "risk": (3, mended(10)), "debleu": (4, mended(50))}
    run = evidence(["control"], parents=dict.fromkeys(branches, "start"), start=(1, POOR), **branches)
    page = html.fromstring(report([run], None))
    assert [[row[0], *row[3:]] for row in rows(page, "control")[1:]] == [
        ["risk", "0", "10"],
        ["DEBLEU", "30", "0"],
    ]
    assert [row[3] for row in rows(page, "added")[1:]] == ["20", "10", "50"]
    assert page.xpath("//table[@class='control']//span/@class") == ["worse", "better"]
    assert "1,234 duplicates" in page.text_content()


def test_all_that_got_worse_are_listed_behind_a_link_with_their_wrong_words_in_red():
    run = evidence(start=(1, mended(12)), ce=(2, POOR[:12] + GOOD[12:]))
    page = html.fromstring(report([run], None))
    assert "48 of them got better and 12 got worse." in page.findtext(".//p")
    (link,) = page.iter("a")
    heading = page.get_element_by_id(link.get("href").removeprefix("#"))
    worse = heading.xpath("following::div[@class='change'][b/@class='worse']")
    assert sorted(change.findtext(".//dd") for change in worse) == sorted(SOURCES[:12])
    for change in worse:
        assert change.xpath(".//mark/@class") == ["right", "wrong"]
        assert change.xpath(".//mark/text()")[1] == "wrong"


@pytest.mark.parametrize(
    ("text", "other", "expected"),
    [
        ("a big dog", "a red dog", [("a ", None), ("big", "right"), (" dog", None)]),
        ("a red dog", "a big dog", [("a ", None), ("red", "wrong"), (" dog", None)]),
        ("a dog dog", "a dog", [("a dog ", None), ("dog", "wrong")]),
        ("犬が走る", "猫が走る", [("犬", "right"), ("が走る", None)]),
    ],
)
def test_a_word_that_differs_is_right_if_a_reference_has_it(text, other, expected):
    assert marked(text, other, ["a big dog", "犬が走る"]) == expected


def test_confidence_is_set_beside_the_share_that_needs_no_edit():
    run, confidences = evidence(ce=(1, mended(18))), [1 - place / 60 for place in range(60)]
    run.outputs.confidence = {"search": "greedy", "values": confidences}
    shown = rows(html.fromstring(report([run], None)), "confidence")[1:]
    assert [row[2:4] for row in shown] == [
        ["91%", "100%"],
        ["71%", "50%"],
        ["51%", "0%"],
        ["31%", "0%"],
        ["11%", "0%"],
    ]
    assert by_confidence(run.outputs, mended(18), confidences[::-1])[1] == 0
    assert area_under_roc([3, 2, 2, 1], [True, True, False, False]) == 3.5 / 4
    assert area_under_roc([3, 2], [True, True]) is None


def test_a_large_difference_on_few_sentences_is_not_called_a_tie():
    sentence = against(Comparison(24.7, 52.9, 0.12, None), "B", "A", "BLEU")
    assert sentence.startswith("B cannot be told from A on so little data: 52.90 BLEU against 24.70")


def test_the_effort_that_is_left_is_counted_against_the_nearest_reference():
    outputs = replace(
        evidence(ce=(1, GOOD)).outputs, references=[["Open", "Open it"], ["Save as", "Keep it"]]
    )
    assert effort(outputs, ["Open it", "Save"]) == pytest.approx((50, 100 * 3 / 14))


def test_a_report_has_each_phases_findings_and_a_table_without_holes(lstm_run, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "bleuprint.runs.evaluation.BEAM_COST", 1e9
    )  # no time for the first search after greedy decoding
    (tmp_path / "test.tsv").write_text(
        "hund sieht rot katze\tdog sees red cat\nhund mag 17 und 42\tdog likes 17 and 42\n"
    )
    options = toy.options(corpus, 2, minutes=10) | {"test": tmp_path / "test.tsv"}
    run = bleuprint.train(start_from=lstm_run, out=tmp_path / "run", **options)
    page, references = html.fromstring(run.report.read_text()), ["dog sees red cat", "dog likes 17 and 42"]
    searches, editing = rows(page, "searches"), rows(page, "editing")
    assert searches[0][2] == "Greedy decoding" and "Single-queue decoding" not in searches[0]
    for row, folder in zip(searches[1:], run.phases.values(), strict=True):
        sources, model = ["hund sieht rot katze", "hund mag 17 und 42"], bleuprint.load(folder)
        texts = [
            model.translate(sources, search=search) for search in ("greedy", "beam")[: len(searches[0]) - 2]
        ]
        assert row[2:] == [f"{bleuprint.score(own, [references])['bleu']:.2f}" for own in texts]
    assert [row[0] for row in editing[1:]] == ["start", "cross-entropy", "DEBLEU"]
    assert (editing[1][1], editing[1][3]) == ("50.0%", "1")


def test_scores_are_given_by_length():
    bands = by_length(evidence(ce=(1, POOR)).outputs, POOR, GOOD)
    assert sum(band.size for band in bands) == 60
    assert bands[0].before < bands[-1].before < bands[-1].after


@pytest.mark.parametrize("browser", [False, True])
def test_users_text_stays_text_and_nothing_is_fetched(browser, tmp_path):
    run = evidence(sources=[MARKUP] * 60, ce=(1, [MARKUP] * 60), debleu=(2, GOOD))
    page = report([replace(run, name=MARKUP, recipe=MARKUP), run], None)
    if browser:
        if (chromium := shutil.which("chromium")) is None:
            pytest.skip("Chromium is not installed")
        (tmp_path / "report.html").write_text(page, encoding="utf-8")
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        command = [
            chromium,
            "--headless",
            "--no-sandbox",
            *offline,
            f"--user-data-dir={tmp_path}",
            "--dump-dom",
        ]
        page = subprocess.run(
            [*command, (tmp_path / "report.html").as_uri()], capture_output=True, text=True, timeout=120
        ).stdout
    tree = html.fromstring(page)
    assert tree.findtext(".//title") == f"bleuprint: {MARKUP}, run"
    assert [each.text_content() for each in tree.xpath("//dd")[:2]] == [MARKUP, MARKUP]
    assert not tree.xpath("//script | //@href[not(starts-with(., '#'))]")
    assert all(address.startswith("data:") for address in tree.xpath("//@src | //@srcset"))
    assert b"&lt;script&gt;" in base64.b64decode(tree.xpath("//img/@src")[0].partition(",")[2])


def test_every_run_writes_a_report_whose_figures_evaluate_repeats(lstm_run, corpus, cli):
    page = html.parse(lstm_run.report)
    shown = page.xpath("//table[@class='searches']/tbody/tr/td[3]/text()[1]")
    printed = cli(
        "evaluate", *lstm_run.phases.values(), "--test", corpus / "valid", "--search", "beam", "--json"
    )
    results = json.loads(printed.out)
    assert [text.strip() for text in shown] == [f"{result['bleu']:.2f}" for result in results]
    assert results[1]["ter_interval"][0] <= results[1]["ter"] <= results[1]["ter_interval"][1]
    assert shlex.split(page.findtext(".//pre"))[-1] == str(lstm_run.recipe)


def test_runs_are_compared_only_on_the_same_data(lstm_run, transformer_run, photo_run, cli, tmp_path):
    cli("report", lstm_run.folder, transformer_run.folder, "-o", tmp_path / "a.html")
    assert "on 90 validation sentences" in html.parse(tmp_path / "a.html").findtext(".//p")
    cli("report", lstm_run.folder, photo_run.folder, "-o", tmp_path / "a.html")
    assert "do not compare" in html.parse(tmp_path / "a.html").findtext(".//h1")
    assert "not a run folder" in cli("report", tmp_path, fails=True).err


def test_branches_start_from_one_phase_with_equal_budgets(lstm_run, corpus, tmp_path):
    shared = {"branch_from": "start", "batch_tokens": 200, "validate_every": 1, "average": 0}
    phases = [
        {"name": "wreck", "learning_rate": 100.0, "patience": 1, "debleu": {}},
        {"name": "control", "learning_rate": 1e-9, "patience": 99, "cross_entropy": {}},
        {"name": "risk", "learning_rate": 1e-9, "patience": 99, "minimum_risk": {}},
    ]
    options = toy.options(corpus, steps=15) | {
        "settings": {"phases": [shared | each for each in phases], "tuning.minutes": 0}
    }
    run = bleuprint.train(start_from=lstm_run, test=corpus / "test", out=tmp_path / "run", **options)
    found = results_of(run)
    lines = list(phase_lines(found).values())
    assert len(lines[1]) < len(lines[2]) == len(lines[3]) == 6
    assert lines[2] == lines[3] == [(step, lines[0][0][1]) for step in range(6)]
    assert [event["before"] for event in found.events("phase")] == ["start"] * 3
    assert (found.baseline, found.controls, found.outputs.split) == ("start", ["control"], "test")


def test_a_branch_does_not_start_from_a_better_sibling(corpus, tmp_path):
    phases = [
        {"name": "trunk", "share": 0.01, "cross_entropy": {}},
        {
            "name": "learns",
            "branch_from": "trunk",
            "learning_rate": 0.02,
            "batch_tokens": 250,
            "cross_entropy": {},
        },
        {
            "name": "idles",
            "branch_from": "trunk",
            "learning_rate": 1e-9,
            "batch_tokens": 50,
            "cross_entropy": {},
        },
    ]
    options = toy.options(corpus, steps=120, **{"phases": phases, "validation.most": 20})
    scores = results_of(bleuprint.train(out=tmp_path / "run", **options)).best_scores
    assert scores["idles"] == scores["trunk"] < scores["learns"] - 10


def test_annealing_goes_on_from_the_phase_before_though_an_earlier_one_is_better(lstm_run, corpus, tmp_path):
    idle = {"learning_rate": 1e-9, "batch_tokens": 50, "debleu": {}}
    phases = [
        idle | {"name": "wreck", "learning_rate": 100.0, "average": 0},
        idle | {"name": "annealed", "annealing": True},
        idle | {"name": "other"},
    ]
    options = toy.options(corpus, steps=3) | {
        "settings": {"phases": phases, "tuning.minutes": 0, "validation.most": 10}
    }
    found = results_of(bleuprint.train(start_from=lstm_run, out=tmp_path / "run", **options))
    scores = found.best_scores
    assert scores["annealed"] == scores["wreck"] < scores["start"] - 50 and scores["other"] == scores["start"]
    assert found.lineage("annealed") == ["start", "wreck", "annealed"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, "needs --from"),
        ({"start_from": "a", "phases.2.share": 2}, "equal shares"),
        ({"phases.1.branch_from": "debleu"}, "no earlier"),
        ({"start_from": "a", "phases.2.annealing": True}, "be no branch"),
    ],
)
def test_branches_that_are_not_fair_or_have_no_trunk_are_refused(changes, message, corpus, tmp_path):
    with pytest.raises(bleuprint.BleuprintError, match=message):
        bleuprint.train("compare", train=corpus / "train", out=tmp_path / "run", settings=changes)


def test_the_built_in_comparison_runs_every_objective(lstm_run, corpus, tmp_path):
    options = toy.options(corpus, steps=5) | {"recipe": "compare", "settings": {"validation.most": 10}}
    run = bleuprint.train(start_from=lstm_run, out=tmp_path / "run", **options)
    assert list(run.phases) == [
        "start",
        "control",
        "policy-gradient",
        "minimum-risk",
        "debleu-paper",
        "debleu",
    ]
    tested = [row[0] for row in rows(html.fromstring(run.report.read_text()), "control")[1:]]
    assert tested == ["policy-gradient", "minimum-risk", "DEBLEU-paper", "DEBLEU"]
