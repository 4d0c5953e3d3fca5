import base64
import json
import shlex
import shutil
import subprocess
from dataclasses import replace

import pytest
from lxml import html
from support import toy

import bleuprint
from bleuprint.report.analysis import by_length, changes, effort, marked
from bleuprint.report.curves import phase_lines
from bleuprint.report.pages import report
from bleuprint.report.results import Estimate, Outputs, RunResults
from bleuprint.report.verdict import against, verdict
from bleuprint.runs.results import results_of

MARKUP = """</dd><script>document.title = "ran"</script><img src=x> &amp; "{{ 1 + 1 }}" $x$"""
SOURCES, GOOD = map(list, zip(*toy.pairs(60, 4), strict=True))
POOR = [text.rsplit(maxsplit=1)[0] + " wrong" for text in GOOD]


def evidence(controls=(), sources=SOURCES, **phases):
    """Each phase is its validation BLEU and its outputs."""
    log = [{"event": "data", "metric": "bleu", "train": {"kept": 9, "left_out": {"duplicates": 1234}}}]
    for step, (name, (bleu, _)) in enumerate(phases.items()):
        log.append({"event": "validation", "phase": name, "step": step, "seconds": step, "bleu": bleu})
    texts = {name: {"greedy": list(own)} for name, (_, own) in phases.items()}
    outputs = Outputs("test", False, "13a", False, "sqd", sources, [[text] for text in GOOD], texts, "bleu")
    return RunResults("run", log, "", "", {}, {}, controls, outputs)


@pytest.mark.parametrize(
    ("run", "opening", "more"),
    [
        (evidence(ce=(1, POOR), debleu=(2, GOOD)), "Phase debleu beats phase ce: 100.00", "No control"),
        (evidence(ce=(1, GOOD), debleu=(2, POOR)), "Phase debleu loses to phase ce", "keep phase debleu"),
        (
            evidence(ce=(1, POOR), debleu=(2, GOOD[:2] + POOR[2:])),
            "Phase debleu ties with",
            "within the noise",
        ),
        (
            evidence(start=(2, GOOD), ce=(1, POOR)),
            "Phase ce loses to the starting model",
            "keep the starting model",
        ),
        (
            evidence(["on"], ce=(1, POOR), on=(2, GOOD), debleu=(3, GOOD)),
            "Phase debleu ties with phase on",
            "p = 1.000",
        ),
        (
            evidence(["on"], start=(1, POOR), on=(2, GOOD), debleu=(3, GOOD)),
            "Phase debleu beats the start",
            "ties with phase on",
        ),
        (evidence(ce=(1, GOOD)), "Phase ce scores 100.00", "60 test sentences"),
        (replace(evidence(ce=(1, GOOD)), outputs=None), "This run is not finished", "1.00"),
    ],
)
def test_the_verdict_says_what_the_test_supports(run, opening, more):
    page = html.fromstring(report([run], None))
    assert page.findtext(".//h1").startswith(opening)
    assert more in " ".join(verdict(run))
    assert "1,234 duplicates" in page.text_content()


def test_a_large_difference_on_few_sentences_is_not_called_a_tie():
    sentence = against(
        Estimate(52.9, 30, 70, gain=28.2, p=0.12), "Phase b", "phase a", "BLEU", "on 5 test sentences"
    )
    assert sentence.startswith(
        "Phase b cannot be told from phase a on so little data: 52.90 BLEU against 24.70"
    )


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
    page = html.fromstring(
        bleuprint.train(start_from=lstm_run, out=tmp_path / "run", **options).report.read_text()
    )
    searches, editing, *_ = (
        [[cell.text for cell in row] for row in table.iter("tr")] for table in page.iter("table")
    )
    assert "Single-queue decoding" not in searches[0]
    assert all(float(cell) >= 0 for row in searches[1:] for cell in row[2:])
    assert [row[0] for row in editing[1:]] == ["start", "cross-entropy", "debleu"]
    assert (editing[1][1], editing[1][3]) == ("50.0%", "1")


def test_differences_are_found_by_length_by_sentence_and_by_word():
    outputs = evidence(ce=(1, POOR)).outputs
    before, after = [GOOD[0], *POOR[1:]], [POOR[0], GOOD[1], *POOR[2:]]
    gained, lost = changes(outputs, before, after)
    assert ([each.source for each in gained], [each.source for each in lost]) == ([SOURCES[1]], [SOURCES[0]])
    bands = by_length(outputs, POOR, GOOD)
    assert sum(band.size for band in bands) == 60
    assert bands[0].before < bands[-1].before < bands[-1].after
    assert marked("a red dog", "a big dog")[1] == [("a ", False), ("big", True), (" dog", False)]
    assert marked("犬が走る", "猫が走る")[0] == [("犬", True), ("が走る", False)]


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
    assert not tree.xpath("//script | //*[@href] | //*[@src][not(starts-with(@src, 'data:'))]")
    assert b"&lt;script&gt;" in base64.b64decode(tree.xpath("//img/@src")[0].partition(",")[2])


def test_every_run_writes_a_report_whose_figures_evaluate_repeats(lstm_run, corpus, cli):
    page = html.parse(lstm_run.report)
    shown = page.xpath("(//table)[1]/tbody/tr/td[3]/text()[1]")
    printed = cli(
        "evaluate", *lstm_run.phases.values(), "--test", corpus / "valid", "--search", "beam", "--json"
    )
    results = json.loads(printed.out)
    assert [text.strip() for text in shown] == [f"{result['bleu']:.2f}" for result in results]
    assert results[1]["ter_interval"][0] <= results[1]["ter"] <= results[1]["ter_interval"][1]
    assert shlex.split(page.findtext(".//pre"))[-1] == str(lstm_run.recipe)


def test_runs_are_compared_only_on_the_same_data(lstm_run, transformer_run, photo_run, cli, tmp_path):
    cli("report", lstm_run.folder, transformer_run.folder, "-o", tmp_path / "a.html")
    assert "on 90 validation sentences" in html.parse(tmp_path / "a.html").findtext(".//h1")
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
    bleu = results_of(bleuprint.train(out=tmp_path / "run", **options)).best_scores
    assert bleu["idles"] == bleu["trunk"] < bleu["learns"] - 10


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, "needs --from"),
        ({"start_from": "a", "phases.2.share": 2}, "equal shares"),
        ({"phases.1.branch_from": "debleu"}, "no earlier"),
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
    assert "phase control" in " ".join(verdict(results_of(run))).lower()
