"""OPUS-MT's punctuation and tags, on small models with invented tokenizers and, where they are at hand, real ones."""

import shutil

import pytest
import transformers as hf
from support import checkpoints

from bleuprint import BleuprintError
from bleuprint.checkpoints.vocabulary import extend_vocabulary
from bleuprint.export import transformers as export
from bleuprint.tokenization.alphabet import Alphabet
from bleuprint.translation.loading import load_generator

pytestmark = pytest.mark.filterwarnings("ignore:Recommended")

LANGUAGES = {"invented": ("de", "en"), "en-mg": ("en", "mg"), "tc-big-en-pt": ("en", "pt-BR")}
SMALL = {
    "d_model": 16,
    "encoder_ffn_dim": 16,
    "decoder_ffn_dim": 16,
    "encoder_layers": 1,
    "decoder_layers": 1,
}
TYPOGRAPHIC, PLAIN = "hund’s „katze“ “fisch” — rot", 'hund\'s "katze" "fisch" - rot'


def load(folder, name):
    return load_generator(folder, source_lang=LANGUAGES[name][0], target_lang=LANGUAGES[name][1])


@pytest.fixture(params=LANGUAGES)
def upload(request, tmp_path):
    name, folder = request.param, tmp_path / "model"
    if name == "invented":
        return checkpoints.write("marian", folder), name
    real = request.getfixturevalue("shared") / "data/opus-mt-tokenizers" / name
    shutil.copytree(real, folder, copy_function=shutil.copyfile).chmod(0o755)
    hf.MarianMTModel(hf.MarianConfig.from_pretrained(folder, **SMALL)).save_pretrained(folder)
    return folder, name


def test_typographic_marks_are_read_in_plain_form_and_nothing_is_asked_for(upload, recwarn):
    checkpoint = load(*upload).checkpoint
    tokenizer = checkpoint.tokenizer
    assert not [warning for warning in recwarn if "sacremoses" in str(warning.message)]
    typographic, plain = tokenizer.encode_sources([TYPOGRAPHIC, PLAIN])
    assert typographic == plain and tokenizer.unknown not in plain
    assert Alphabet(tokenizer).find_unreadable(TYPOGRAPHIC + " «rot» – ‘alt’") == []
    assert tokenizer.unknown not in tokenizer.encode_targets([TYPOGRAPHIC])[0]
    # The code that `export` prints must give the model the same ids.
    source = checkpoint.source_as_python("line")
    assert source in export.usage(checkpoint, upload[0])
    assert tokenizer.tokenizer.encode(eval(source, {"line": TYPOGRAPHIC})) == plain


def test_training_teaches_it_to_write_the_marks_that_it_still_reads_in_plain_form(upload):
    pairs = [("hund’s katze", "„dog’s cat“")]
    tokenizer = extend_vocabulary(load(*upload).checkpoint, pairs, LANGUAGES[upload[1]])[0].tokenizer
    assert tokenizer.decode(tokenizer.encode_targets([pairs[0][1]])[0]) == pairs[0][1]
    assert tokenizer.encode_sources(["hund’s"]) == tokenizer.encode_sources(["hund's"])


def tagged(folder, tags, **languages):
    tokenizer = checkpoints.marian_tokenizer(folder, [f">>{tag}<<" for tag in tags], **languages)
    return checkpoints.write("marian", folder / "model", tokenizer)


def test_a_language_finds_its_tag_among_twins(tmp_path):
    tags = ["pt", "pt_br", "pt_BR", "cmn", "cmn_Hans", "cmn_Hant", "yue", "bel", "bel_Latn"]
    folder = tagged(tmp_path, tags)
    expected = {"pt-BR": "pt_br", "pt_BR": "pt_BR", "pt": "pt", "be": "bel", "cmn": "cmn", "yue": "yue"}
    expected |= {"zh": "cmn_Hans", "zh-CN": "cmn_Hans", "zh-TW": "cmn_Hant"}
    found = {
        wanted: load_generator(folder, target_lang=wanted).checkpoint.frame.before for wanted in expected
    }
    assert found == {wanted: f">>{tag}<< " for wanted, tag in expected.items()}


def test_a_tag_at_the_start_of_a_source_is_text(tmp_path):
    tokenizer = load_generator(tagged(tmp_path, ["fra", "ita"]), target_lang="fr").checkpoint.tokenizer
    pieces = map(tokenizer.piece, tokenizer.encode_sources([">>ita<< hund"])[0])
    assert [piece for piece in pieces if piece.startswith(">>")] == [">>fra<<"]


def test_a_model_that_reads_chinese_reads_both_scripts(tmp_path):
    folder = tagged(tmp_path, [], source_lang="zho", target_lang="eng")
    assert load_generator(folder, source_lang="zh-TW", target_lang="en").config.source_lang == "zh-TW"
    with pytest.raises(BleuprintError, match="does not know --source-lang ja"):
        load_generator(folder, source_lang="ja")
