import json
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

import bleuprint
from bleuprint import InputError
from bleuprint.formats.captions.photos import checked
from bleuprint.formats.examples import Example, ReadReport
from bleuprint.vision.cache import FeatureCache
from bleuprint.vision.decoding import pixels
from bleuprint.vision.locating import photo_id


@pytest.fixture
def picture():
    """Smooth, and unlike any turned or mirrored copy of itself."""
    down, across = np.mgrid[0:40, 0:64]
    return Image.fromarray(np.stack([down * 6, across * 4, 250 - down * 2 - across * 2], -1).astype(np.uint8))


def assert_seen_as(path, expected):
    wanted = np.asarray(expected.convert("RGB").resize((16, 16), Image.Resampling.BICUBIC), dtype=int)
    assert np.abs(pixels(str(path), 16) - wanted).mean() < 3


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("P", "a.png"),
        ("P", "a.gif"),
        ("CMYK", "a.jpg"),
        ("CMYK", "a.tif"),
        ("RGBA", "a.webp"),
        ("RGB", "a.bmp"),
    ],
)
def test_any_colour_mode_is_seen_in_its_colours(mode, name, picture, tmp_path):
    (picture.quantize() if mode == "P" else picture.convert(mode)).save(tmp_path / name, quality=95)
    assert_seen_as(tmp_path / name, picture)


@pytest.mark.parametrize("name", ["8.jpg", "16.png", "16.tif", "float.tif"])
def test_grey_of_any_depth_is_seen_as_grey(name, picture, tmp_path):
    grey = np.asarray(picture.convert("L"))
    values = {"8": grey, "16": grey.astype(np.uint16) * 257, "float": grey.astype(np.float32) / 255}
    Image.fromarray(values[name.split(".")[0]]).save(tmp_path / name)
    assert_seen_as(tmp_path / name, picture.convert("L"))


@pytest.mark.parametrize("palette", [False, True])
def test_what_is_transparent_is_seen_as_white(palette, picture, tmp_path):
    layer, expected = picture.convert("RGBA"), picture.copy()
    layer.paste((0, 0, 0, 0), (0, 0, 32, 40))
    expected.paste("white", (0, 0, 32, 40))
    (layer.quantize() if palette else layer).save(tmp_path / "a.png")
    difference = pixels(str(tmp_path / "a.png"), 16).astype(int) - np.asarray(expected.resize((16, 16)))
    assert np.abs(difference).mean() < 5


def test_a_photo_is_turned_as_its_exif_says_and_keeps_its_colour_profile(picture, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # With its red and blue primaries swapped, the profile says that the first channel is blue.
    swapped = profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    stored = Image.merge("RGB", picture.split()[::-1]).rotate(90, expand=True)
    stored.save(tmp_path / "a.jpg", exif=exif, icc_profile=swapped, quality=95)
    assert_seen_as(tmp_path / "a.jpg", picture)


def test_a_wide_photo_is_seen_whole(tmp_path):
    wide = Image.new("RGB", (800, 50), "white")
    wide.paste("red", (0, 0, 100, 50))
    wide.save(tmp_path / "a.png")
    assert pixels(str(tmp_path / "a.png"), 16)[8, 0].tolist() == [255, 0, 0]


@pytest.mark.parametrize("side", [12_000, 60_000])
def test_a_photo_past_the_pixel_limit_is_refused_by_its_header(side, tmp_path):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"no pixels"))
    with pytest.raises(InputError, match="over 120,000,000 pixels"):
        checked([Example(str(tmp_path / "a.png"), ("a",))], ReadReport(), skip=False)


def test_bad_photos_are_named_or_skipped_and_copies_become_one(picture, tmp_path):
    for name in ("a.jpg", "copy.jpg"):
        picture.save(tmp_path / name)
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:-200])
    (tmp_path / "page.jpg").write_text("<html>")
    examples = [
        Example(str(tmp_path / f"{name}.jpg"), (name,)) for name in ("a", "gone", "cut", "page", "copy")
    ]
    with pytest.raises(
        InputError, match=r"gone.jpg: no such photo.*cut.jpg: .*cut short.*page.jpg: .*not a photo.*3 of 5"
    ):
        checked(examples, ReadReport(), skip=False)
    report = ReadReport(kept=5)
    assert checked(examples, report, skip=True) == [Example(str(tmp_path / "a.jpg"), ("a", "copy"))]
    assert report.summary() == "2 examples; left out: 3 with a missing or damaged photo"


CAPTIONS = [("00731.jpg", "A dog runs."), ("café.PNG", "A café"), ("00731.jpg", "Un chien")]
SENTENCES = [{"raw": "A dog runs."}, {"raw": "Un chien"}]
FILES = {
    "captions.csv": "image,caption\n" + "".join(f"{name},{text}\n" for name, text in CAPTIONS),
    "metadata.csv": "file_name,text\n" + "".join(f"images/{name},{text}\n" for name, text in CAPTIONS),
    "no-header.tsv": "".join(f"{name}\t{text}\n" for name, text in CAPTIONS),
    "no-endings.csv": "Photo;Caption 1;Caption 2\n00731;A dog runs.;Un chien\ncafé;A café;\n",
    "excel.csv": "image_id,description\n731,A dog runs.\n731,Un chien\nCAFÉ.png,A café\n",
    "windows.csv": "path,caption\n" + "".join(f"C:\\photos\\{name},{text}\n" for name, text in CAPTIONS),
    "results.csv": "image_name| comment_number| comment\n"
    + "".join(f"{name}| 0| {text}\n" for name, text in CAPTIONS),
    "metadata.jsonl": "".join(
        json.dumps({"file_name": name, "text": text}) + "\n" for name, text in CAPTIONS
    ),
    "Flickr8k.token.txt": "".join(
        f"{name}#{number}\t{text}\n" for number, (name, text) in enumerate(CAPTIONS)
    ),
    "tokens.csv": "".join(f"{name}#{number};{text}\n" for number, (name, text) in enumerate(CAPTIONS)),
    "map.json": json.dumps({"731": ["A dog runs.", "Un chien"], "café": ["A café"]}, ensure_ascii=False),
    "coco.json": json.dumps(
        {
            "info": {"year": 2017},
            "images": [{"id": 9, "file_name": "00731.jpg"}, {"id": 8, "file_name": "café.PNG"}],
            "annotations": [{"image_id": 8 + ("7" in name), "caption": text} for name, text in CAPTIONS],
        },
        ensure_ascii=False,
    ),
    "dataset.json": json.dumps(
        {
            "images": [
                {"filepath": "images", "filename": "00731.jpg", "split": "restval", "sentences": SENTENCES},
                {"filename": "café.PNG", "split": "val", "sentences": [{"raw": "A café"}]},
            ]
        }
    ),
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images").mkdir()
    for name in ("00731.jpg", "café.PNG"):
        (tmp_path / "images" / name).touch()
    return tmp_path


def expected_in(folder):
    return [
        (f"{folder}/images/00731.jpg", ("A dog runs.", "Un chien")),
        (f"{folder}/images/café.PNG", ("A café",)),
    ]


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n"), ("utf-8-sig", "\r")]
)
@pytest.mark.parametrize("name", FILES)
def test_each_file_of_captions_gives_the_same_examples(name, encoding, newline, folder):
    (folder / name).write_text(FILES[name], encoding, newline=newline)
    assert list(bleuprint.read(folder / name)) == expected_in(folder)
    assert list(bleuprint.read(folder / name, images=folder / "images")) == expected_in(folder)
    assert list(bleuprint.read(folder)) == expected_in(folder)


def test_a_text_file_beside_each_photo_holds_its_captions(folder):
    (folder / "images/00731.txt").write_text("A dog runs.\n\nUn chien\n")
    (folder / "images/café.PNG.txt").write_text("A café", "utf-16")
    (folder / "images/other.jpg").touch()
    assert list(bleuprint.read(folder)) == expected_in(folder)


@pytest.mark.parametrize("name", ["Flickr8k.token.txt", "dataset.json"])
def test_a_file_that_divides_itself_is_read_by_its_splits(name, folder):
    (folder / name).write_text(FILES[name])
    (folder / "Flickr_8k.trainImages.txt").write_text("00731.jpg\r\n")
    (folder / "Flickr_8k.devImages.txt").write_text("café.PNG\n")
    found = [list(bleuprint.read(folder / name, split=split)) for split in ("train", "valid", "test")]
    assert found == [expected_in(folder)[:1], expected_in(folder)[1:], []]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "a.jpg#0\tA dog\nA cat\n", "a.txt:2: a line here is photo.jpg#0"),
        (
            "a.json",
            '{"images": [{"file_name": "a.jpg", "id": 1}],\n"annotations": [',
            "a.json:2: this is not valid JSON",
        ),
        ("a.json", '{"annotations": [{"image_id": 1, "bbox": []}]}', "no annotations with captions"),
        (
            "a.json",
            '{"annotations": [{"image_id": 1, "caption": "a"}, {"caption": "b"}]}',
            "annotation 2 lacks",
        ),
        ("a.csv", "image,caption\ntwice,A dog\n", "twice could be"),
    ],
)
def test_a_faulty_file_of_captions_is_refused_with_its_cause(name, text, message, folder):
    (folder / "twice.jpg").touch()
    (folder / "images/twice.jpg").touch()
    (folder / name).write_text(text)
    with pytest.raises(InputError, match=message):
        list(bleuprint.read(folder / name))


def test_a_missing_photo_is_not_mistaken_for_its_namesake_in_another_folder(folder):
    (folder / "cats").mkdir()
    (folder / "a.csv").write_text("image,caption\ncats/00731.jpg,A cat\n")
    assert [each.source for each in bleuprint.read(folder / "a.csv")] == [f"{folder}/cats/00731.jpg"]


def test_records_that_open_with_a_list_are_still_pairs_of_texts(tmp_path):
    (tmp_path / "a.json").write_text('{"targets": ["logo.png"], "source": "Logo"}')
    assert list(bleuprint.read(tmp_path / "a.json")) == [("Logo", ("logo.png",))]


def test_photos_have_cocos_ids():
    names = ["a/000000397133.jpg", "COCO_val2014_000000391895.jpg", "1000268201_693b08cb0e.jpg", "42"]
    assert list(map(photo_id, names)) == [397133, 391895, "1000268201_693b08cb0e", 42]


@pytest.mark.parametrize("torn", ["keys", "values.float16"])
def test_the_cache_survives_a_write_that_was_cut_short(torn, tmp_path, monkeypatch):
    monkeypatch.setenv("BLEUPRINT_CACHE", str(tmp_path))
    cache, keys = FeatureCache("encoder", (2, 3)), [bytes([number]) * 16 for number in range(3)]
    features = np.arange(18, dtype=np.float16).reshape(3, 2, 3)
    cache.add(keys[:2], features[:2])
    (path,) = tmp_path.rglob(torn)
    path.write_bytes(path.read_bytes()[:-5])
    assert list(cache.read()) == keys[:1]
    cache.add(keys[:0:-1], features[:0:-1])
    assert [cache.read()[key].tolist() for key in keys] == features.tolist()
