import csv
import json
import shutil
from pathlib import Path

import pytest
import torch
from lxml import html
from safetensors.torch import load_file
from support import album

import bleuprint
from bleuprint import BleuprintError
from bleuprint.runs.validation import RunValidator
from bleuprint.search import SEARCHES
from bleuprint.translation.loading import load_generator

CPU = torch.device("cpu")
PATIENT = {"early_stopping": False}  # a toy model leaves nothing but junk to fill a beam with


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return album.write_photos(tmp_path_factory.mktemp("unseen") / "album", 12, seed=2)


def folder_of(photos):
    return next(iter(photos)).parent


@pytest.mark.parametrize("search", SEARCHES)
def test_a_captioner_describes_new_photos_with_every_search(search, photo_run, unseen):
    settings = {"sample": {"epsilon": 0.2}, "beam": PATIENT, "sqd": PATIENT}.get(search, {})
    captions = bleuprint.load(photo_run).caption(unseen, search=search, **settings)
    assert [text.split()[1:] for text in captions] == [text.split()[1:] for text in unseen.values()]


def test_captions_are_written_for_programs_spreadsheets_and_people(
    cli, photo_run, unseen, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    name = "=1+1 <img src=x>.png"
    shutil.copy(next(iter(unseen)), name)
    record = json.loads(cli("caption", photo_run.folder, name, "--json").out)
    assert record["image"] == name
    assert cli("caption", photo_run.folder, name).out == f"{name}\t{record['text']}\n"
    for output in ("a.csv", "a.html"):
        cli("caption", photo_run.folder, name, "-o", output)
    rows = list(csv.reader(Path("a.csv").read_text("utf-8-sig").splitlines()))
    assert rows == [["image", "caption"], [f"'{name}", record["text"]]]
    page = html.parse("a.html")
    assert [source[:15] for source in page.xpath("//img/@src")] == ["data:image/jpeg"]
    assert page.xpath("//figcaption/*/text()") == [record["text"], name]


@pytest.mark.parametrize("output", ["a.json", "a.csv", "a.jsonl"])
def test_written_captions_are_scored_by_their_photos_in_any_order(output, cli, photo_run, unseen, tmp_path):
    cli("caption", photo_run.folder, *list(unseen)[:2:-1], "--search", "greedy", "-o", tmp_path / output)
    scored = cli(
        "score",
        tmp_path / output,
        "--ref",
        folder_of(unseen) / "captions.csv",
        "--metrics",
        "bleu,rouge_l",
        "--json",
    )
    assert json.loads(scored.out)[0]["rouge_l"] == pytest.approx(100)
    assert "3 photos of" in scored.err


def test_a_bad_photo_stops_caption_before_any_output_unless_it_is_skipped(cli, photo_run, unseen):
    arguments = ("caption", photo_run.folder, folder_of(unseen), "gone.jpg")
    refused = cli(*arguments, fails=True)
    assert (refused.out, refused.err[:30]) == ("", "error: gone.jpg: no such photo")
    assert len(cli(*arguments, "--skip-bad").out.splitlines()) == len(unseen)


def test_a_model_or_recipe_for_the_other_task_is_refused(photo_run, lstm_run, unseen, corpus, tmp_path):
    photos = folder_of(unseen)
    with pytest.raises(BleuprintError, match="captions photos"):
        bleuprint.load(photo_run).translate(["a dog"])
    with pytest.raises(BleuprintError, match="translates text"):
        bleuprint.load(lstm_run).caption(unseen)
    with pytest.raises(BleuprintError, match="these are captions of photos"):
        bleuprint.train(train=photos, start_from=lstm_run, out=tmp_path / "a", quiet=True)
    with pytest.raises(BleuprintError, match="these are pairs of texts"):
        bleuprint.train(
            train=photos, valid=f"{corpus}/valid.de,{corpus}/valid.en", out=tmp_path / "b", quiet=True
        )


def test_a_few_photos_adapt_a_captioner(photo_run, unseen, tmp_path):
    album.write_photos(tmp_path / "album", 40, seed=3, noun="Quiz")
    settings = {"phases.1.learning_rate": 0.01, "phases.1.batch_tokens": 200, "tuning.minutes": 0}
    run = bleuprint.train(
        train=tmp_path / "album",
        start_from=photo_run,
        out=tmp_path / "run",
        steps=90,
        settings=settings,
        quiet=True,
    )
    assert next(iter(run.phases)) == "start"
    assert {text.split()[2] for text in bleuprint.load(run).caption(unseen)} == {"Quiz"}


def test_bad_photos_are_named_before_training_and_a_poor_run_warns(encoder, tmp_path, capsys):
    photos = list(album.write_photos(tmp_path / "album", 42, seed=4))
    for photo in photos[3:]:  # different files, which no model can tell apart
        photo.write_bytes(photos[2].read_bytes() + photo.name.encode())
    photos[0].unlink()
    photos[1].write_bytes(photos[1].read_bytes()[:900])
    options = {"train": tmp_path / "album", "out": tmp_path / "run", "steps": 2}
    with pytest.raises(bleuprint.InputError, match=r"00000.png: no such photo.*00001.png: .*cut short"):
        bleuprint.train(settings=album.settings(encoder), **options)
    assert not (tmp_path / "run/log.jsonl").exists()
    bleuprint.train(settings=album.settings(encoder, **{"cleaning.skip_bad_photos": True}), **options)
    told = capsys.readouterr().err
    assert all(
        part in told
        for part in ("2 with a missing or damaged", "40 photos are few", "outputs are the same text")
    )


def test_a_photo_and_its_copy_are_never_on_both_sides(encoder, tmp_path):
    photos = album.write_photos(tmp_path / "album", 20, seed=5)
    with (tmp_path / "album/captions.csv").open("a") as table:
        for photo in photos:
            print(shutil.copy(photo, photo.with_stem(f"copy-{photo.stem}")), "a copy", sep=",", file=table)
    run = bleuprint.train(
        train=tmp_path / "album", out=tmp_path / "run", steps=1, settings=album.settings(encoder), quiet=True
    )
    assert run.log[0]["train"]["kept"] == 18 * 3


def test_a_run_follows_split_lists_and_resumes_after_its_photos_moved_and_its_cache_was_lost(
    encoder, tmp_path, monkeypatch
):
    photos = album.write_photos(tmp_path / "a", 12, seed=6)
    (tmp_path / "a/tokens.txt").write_text(
        "".join(f"{path.name}#0\t{text}\n" for path, text in photos.items())
    )
    for split, part in (("train", slice(6)), ("dev", slice(6, 8)), ("test", slice(8, 11))):
        (tmp_path / f"a/Flickr_8k.{split}Images.txt").write_text(
            "\n".join(path.name for path in list(photos)[part])
        )

    def train(folder, out):
        settings = album.settings(encoder)
        return bleuprint.train(
            train=tmp_path / folder / "tokens.txt",
            out=tmp_path / out,
            steps=10,
            settings=settings,
            quiet=True,
        )

    def interrupt(self, phase):
        raise KeyboardInterrupt

    whole = train("a", "whole")
    assert [whole.log[0][split]["kept"] for split in ("train", "valid", "test")] == [6, 2, 3]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(RunValidator, "restore", interrupt)
        train("a", "broken")
    (tmp_path / "a").rename(tmp_path / "b")
    monkeypatch.setenv("BLEUPRINT_CACHE", str(tmp_path / "new-cache"))
    weights = (load_file(run.phases["debleu"] / "model.safetensors") for run in (whole, train("b", "broken")))
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_the_papers_recipe_takes_steps_in_every_phase(encoder, unseen, tmp_path):
    settings = {"model.encoder": str(encoder), "model.side": 32, "model.hidden": 16, "model.embedding": 16}
    run = bleuprint.train(
        "paper-coco", train=folder_of(unseen), out=tmp_path / "run", steps=8, settings=settings, quiet=True
    )
    assert len(run.phases) == 8


def test_a_captioner_is_tuned_and_evaluated(photo_run, tmp_path, monkeypatch):
    monkeypatch.setattr("bleuprint.tuning.study.MOST_TRIALS", 2)
    album.write_photos(tmp_path / "album", 80, seed=7)
    bleuprint.tune(photo_run, valid=tmp_path / "album", minutes=100, out=tmp_path / "tuned", quiet=True)
    results = bleuprint.evaluate([photo_run, tmp_path / "tuned"], test=tmp_path / "album", quiet=True)
    assert load_generator(tmp_path / "tuned").predictor is not None
    assert min(result["bleu"] for result in results) > 90
    assert "tok:coco" in results[1]["cider_signature"]
