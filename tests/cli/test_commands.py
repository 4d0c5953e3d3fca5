import json
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import polib
import pytest
from lxml import etree
from support import toy

import bleuprint
from bleuprint.translation.loading import load_generator
from bleuprint.translation.model import Model


def file_with(folder, name, text):
    (folder / name).write_text(text, newline="")
    return folder / name


def test_help_and_import_load_no_heavy_library():
    heavy = "{'torch', 'transformers', 'sacrebleu', 'numpy', 'pydantic'} & set(sys.modules)"
    program = f"import sys, atexit; atexit.register(lambda: print({heavy})); from bleuprint.cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, "--help"], capture_output=True, text=True, check=True
    )
    assert "translate" in done.stdout
    assert done.stdout.endswith("set()\n")


def test_the_loss_needs_torch_alone():
    program = "import sys; from bleuprint import debleu_loss; print({'transformers', 'pydantic', 'sacrebleu'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "set()\n"


def test_train_translate_and_score_through_pipes(cli, lstm_run, corpus, tmp_path):
    cli(
        "train",
        "--from",
        lstm_run.folder,
        "--train",
        corpus / "train",
        "--source-lang",
        "de",
        "--steps",
        2,
        "--out",
        tmp_path,
        "--set",
        "tuning.minutes=0",
        "--set",
        "phases.debleu.debleu.mask=10:20",
    )
    command = [sys.executable, "-m", "bleuprint"]
    translated = subprocess.run(
        [*command, "translate", tmp_path],
        input=(corpus / "test.de").read_bytes(),
        capture_output=True,
        check=True,
    )
    scored = subprocess.run(
        [*command, "score", "--ref", corpus / "test.en", "--json"],
        input=translated.stdout,
        capture_output=True,
        check=True,
    )
    assert json.loads(scored.stdout)[0]["bleu"] > 70


@pytest.mark.parametrize("search", ["greedy", "beam", "sqd", "sample", "mbr"])
def test_one_line_comes_out_for_each_line_in(search, cli, lstm_run, tmp_path):
    lines = [
        "hund sieht katze",
        "",
        "-",
        "hund\rsieht\u2028vogel\tund",
        "HUND Ω",
        "Hund sieht. " * 6,
        "hund mag " * 300,
        "alt %s mag {name}",
    ]
    done = cli(
        "translate", lstm_run.folder, file_with(tmp_path, "in", "\r\n".join(lines)), "--search", search
    )
    output = done.out.splitlines()
    assert len(output) == len(lines)
    assert output[1:3] == ["", "-"]
    assert len(output[6].split()) > 24  # the toy has learnt to stop within 12 words, so this took pieces
    assert output[7].count("%s") == output[7].count("{name}") == 1
    assert "2 of 8 lines were split" in done.err
    assert output[4].endswith("Ω")  # which the model cannot read, and so never sees


def test_json_has_each_hypothesis_with_its_score_and_terms(cli, lstm_run, corpus, tmp_path):
    source = file_with(tmp_path, "in", "hund sieht katze und vogel\n\n")
    options = ["--n-best", 3, "--set", "repeat_weight=0.5", "--set", "alpha=0"]
    done = cli("translate", lstm_run.folder, source, "--json", *options)
    record, blank = map(json.loads, done.out.splitlines())
    assert (record["text"], blank["text"]) == ("dog sees cat and bird", "")
    assert [list(each["terms"]) for each in record["hypotheses"]] == [["likelihood", "repeats"]] * 3
    assert "recovered" not in done.err
    options += ["--trace", tmp_path / "trace.svg"]
    done = cli("translate", lstm_run.folder, corpus / "test.de", "--json", *options)
    recovered = [len(json.loads(line)["recovered"]) for line in done.out.splitlines()]
    assert f"recovered {sum(recovered) / len(recovered):.1f} hypotheses per line" in done.err
    assert (
        cli("translate", lstm_run.folder, source, *options).out.split("\n")[:-1]
        == [each["text"] for each in record["hypotheses"]] + [""] * 3
    )
    assert (
        "in:1: the model reached the length limit"
        in cli("translate", lstm_run.folder, source, "--max-length", 1).err
    )


def test_a_failed_translation_leaves_the_old_output(cli, lstm_run, tmp_path):
    source, output = (
        file_with(tmp_path, "in", "hund\n" * 40 + "x" * 100_001),
        file_with(tmp_path, "out", "precious"),
    )
    assert (
        "in:41: the line is longer"
        in cli("translate", lstm_run.folder, source, "-o", output, "--batch-size", 1, fails=True).err
    )
    assert output.read_text() == "precious"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_trace_keeps_the_users_text_as_text(cli, lstm_run, tmp_path):
    line = "hund < katze & \"vogel\" 'mag' </text><script>\x07"
    cli(
        "translate",
        lstm_run.folder,
        file_with(tmp_path, "in", line),
        "--trace",
        tmp_path / "t.svg",
        "--set",
        "alpha=0",
    )
    nodes = list(ElementTree.parse(tmp_path / "t.svg").iter())
    assert line.replace("\x07", "\ufffd") in [node.text for node in nodes]
    assert {node.tag.split("}")[1] for node in nodes} == {"svg", "rect", "text", "g", "path"}
    assert any(node.tag.endswith("path") and " V" in node.get("d") for node in nodes)


CATALOG = r"""# A comment.
msgid ""
msgstr ""
"Project-Id-Version: toy\n"
"PO-Revision-Date: 2020-01-01 00:00+0000\n"
"Last-Translator: none\n"
"Language-Team: none\n"
"Language: en\n"
"X-Source-Language: de\n"
"MIME-Version: 1.0\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Content-Transfer-Encoding: 8bit\n"
"Plural-Forms: nplurals=2; plural=n != 1;\n"

#: a.c:1
msgid "hund"
msgstr ""
"wrapped   by "
"a person"

#: a.c:2
#, c-format
msgctxt "menu"
msgid ""
"alt hund mag %s\n"
"vogel jagt fisch %d\n"
msgstr ""

msgid "katze sieht vogel"
msgid_plural "katze sieht vogel und fisch"
msgstr[0] ""
msgstr[1] ""
"""


def test_a_catalog_comes_back_filled_for_review_with_the_rest_untouched(cli, lstm_run, tmp_path):
    done = cli("translate", lstm_run.folder, file_with(tmp_path, "in.po", CATALOG), "-o", tmp_path / "out.po")
    assert "2 filled, 1 approved" in done.err
    assert (tmp_path / "out.po").read_text().startswith(CATALOG[: CATALOG.index("#: a.c:2")])
    human, formatted, plural = polib.pofile(str(tmp_path / "out.po"))
    assert (human.flags, formatted.flags, plural.flags) == ([], ["fuzzy", "c-format"], ["fuzzy"])
    assert [line[-2:] for line in formatted.msgstr.split("\n")] == ["%s", "%d", ""]
    assert plural.msgstr_plural == {0: "cat sees bird", 1: "cat sees bird and fish"}
    assert [each.source for each in bleuprint.read(tmp_path / "out.po")] == ["hund"]
    if shutil.which("msgfmt"):
        subprocess.run(
            ["msgfmt", "--check", "--use-fuzzy", "-o", tmp_path / "out.mo", tmp_path / "out.po"], check=True
        )


@pytest.mark.parametrize(
    "document",
    [
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2"><file source-language="de" target-language="en"><body>'
        '<trans-unit id="1"><source>hund</source><target>by a person</target></trans-unit><!-- kept -->'
        '<trans-unit id="2"><source>hund <g id="b">mag katze</g> und<x id="n"/></source><note>n</note></trans-unit>'
        '<trans-unit id="3" translate="no"><source>hund</source></trans-unit></body></file></xliff>',
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="de" trgLang="en"><file id="f">'
        '<unit id="1"><segment state="final"><source>hund</source><target>by a person</target></segment></unit><!-- kept -->'
        '<unit id="2"><segment><source>hund <pc id="b">mag katze</pc> und<ph id="n"/></source></segment></unit></file></xliff>',
    ],
    ids=["1.2", "2.0"],
)
def test_xliff_gets_targets_with_their_inline_tags(document, cli, lstm_run, tmp_path):
    cli("translate", lstm_run.folder, file_with(tmp_path, "in.xlf", document), "-o", tmp_path / "out.xlf")
    human, filled = etree.parse(tmp_path / "out.xlf").iter("{*}target")
    assert human.text == "by a person"
    assert [child.get("id") for child in filled] == ["b", "n"]
    assert filled.getprevious().tag.endswith("source")
    assert "<!-- kept -->" in (tmp_path / "out.xlf").read_text()
    assert "1 marked for review" in cli("data", tmp_path / "out.xlf").err


def test_a_memory_is_valid_xml_and_is_never_trained_on(cli, lstm_run, tmp_path):
    cli(
        "translate",
        lstm_run.folder,
        file_with(tmp_path, "in", "hund sieht katze\n\n<a> & \x07 hund\n"),
        "-o",
        tmp_path / "out.tmx",
    )
    assert [segment.text for segment in etree.parse(tmp_path / "out.tmx").iter("seg")][:3] == [
        "hund sieht katze",
        "dog sees cat",
        "<a> &   hund",
    ]
    assert "2 marked for review" in cli("data", tmp_path / "out.tmx", fails=True).err


def test_data_ends_with_what_was_left_out_and_the_overlap(cli, tmp_path):
    train = file_with(tmp_path, "train.tsv", "Eins\tOne\nEins\tOne\nZwei\t\nDrei\u2028!\tThree\n")
    valid = file_with(tmp_path, "valid.tsv", "eins\tone\nVier\tFour\n")
    done = cli(
        "data",
        train,
        "--valid",
        valid,
        "--set",
        "cleaning.drop_duplicates=true",
        "--set",
        "cleaning.lowercase=true",
    )
    assert list(map(json.loads, done.out.splitlines())) == [
        {"source": "eins", "targets": ["one"]},
        {"source": "drei\u2028!", "targets": ["three"]},
    ]
    assert "2 examples; left out: 1 duplicates, 1 with a blank side" in done.err
    assert "valid: 1 sources are also in the training data" in done.err


def test_score_takes_references_from_a_table(cli, tmp_path):
    pairs = list(toy.pairs(5, 0))
    table = file_with(tmp_path, "refs.tsv", "de\ten\n" + "".join(f"{a}\t{b}\n" for a, b in pairs))
    hypotheses = file_with(tmp_path, "hyp", "".join(f"{b}\r\n" for _, b in pairs) + "\r\n")
    assert cli("score", hypotheses, "--ref", table).out.startswith("BLEU 100.00  nrefs:1|")


@pytest.mark.parametrize(
    ("system", "references", "bleu", "chrf"),
    [
        ("de-en.hyp.Lan-Bridge.en", ["de-en.ref.A.en"], 33.449, 58.483),
        ("de-en.hyp.Lan-Bridge.en", ["de-en.ref.A.en", "de-en.ref.B.en"], 50.139, 66.162),
        ("de-en.hyp.Online-B.en", ["de-en.ref.A.en"], 33.251, 58.283),
        ("en-ja.hyp.Online-B.ja", ["en-ja.ref.A.ja"], 41.166, 35.515),
    ],
)
def test_score_gives_wmt22s_published_figures(system, references, bleu, chrf, cli, shared):
    prefix = shared / "data/wmt22/generaltest2022"
    (result,) = json.loads(
        cli("score", f"{prefix}.{system}", *(f"--ref={prefix}.{name}" for name in references), "--json").out
    )
    assert (result["bleu"], result["chrf"]) == pytest.approx((bleu, chrf), abs=5e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("score {two} --ref {three}", "two: 2 lines, but "),
        ("score {two} --ref {two} --metrics blue", "did you mean 'bleu'"),
        ("score {two} --ref {here}/none", "none: no such file"),
        ("translate {run} {two} --search bean", "did you mean 'beam'"),
        ("translate {run} {two} --set alfa=1", "did you mean 'alpha'"),
        ("translate {run} {two} --set alpha", "KEY=VALUE"),
        ("translate {run} {two} --n-best 6", "need a beam size of 6"),
        ("translate {run} {two} --source-lang fr", "translates de to en"),
        ("translate {run} {two} --device abacus", "abacus cannot be used"),
        ("translate {here} {two}", "neither a run folder nor a model folder"),
        ("translate {here}/none {two}", "no such folder"),
        ("train papr-de-en --train {two} --out {here}/run", "did you mean 'paper-de-en'"),
        ("train --out {here}/run", "--train"),
        ("train --train {two},{three} --out {here}/run", "three has 3"),
        ("train --train {two},{two} --minutes 0 --out {here}/run", "minutes: input should be greater than 0"),
    ],
)
def test_bad_input_ends_in_one_message(arguments, message, cli, lstm_run, tmp_path):
    places = {"two": file_with(tmp_path, "two", "a\nb\n"), "three": file_with(tmp_path, "three", "a\nb\nc\n")}
    done = cli(*arguments.format(run=lstm_run.folder, here=tmp_path, **places).split(), fails=True)
    assert done.out == ""
    (line,) = done.err.splitlines()
    assert line.startswith("error: ")
    assert message in line


def test_a_pipe_is_answered_line_by_line_in_any_usual_encoding(lstm_run):
    command = [sys.executable, "-m", "bleuprint", "translate", lstm_run.folder]
    with subprocess.Popen(
        [*command, "--encoding=cp1252"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as child:
        for line, answer in ((b"hund sieht katze\r\n", "dog sees cat"), (b"\x85\n", "…")):
            child.stdin.write(line)
            assert child.stdout.readline().decode() == answer + "\n"
    wide = subprocess.run(command, input="hund sieht katze".encode("utf-16"), capture_output=True)
    assert wide.stdout == b"dog sees cat\n"


def test_an_output_that_lost_a_character_is_flagged(lstm_run):
    model = load_generator(lstm_run)
    tokenizer, lines = model.checkpoint.tokenizer, ["hund sieht katze", "fisch mag vogel"]
    dog, other = (
        each.hypotheses[0].tokens for each in model.engine.search(model.encode(lines), model.search())
    )
    tokenizer.unknown = min(set(dog) - set(other))
    assert [
        "lost_characters" in each.flags for each in Model(model).translations(lines, search="greedy")
    ] == [True, False]
