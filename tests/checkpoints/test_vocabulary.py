import pytest
import torch
import transformers
from support import checkpoints, toy

from bleuprint.checkpoints.vocabulary import extend_vocabulary
from bleuprint.translation.loading import generator_for, load_generator
from bleuprint.translation.model import Model

TARGET = "Öl\u00a0? cœur… 語"
PAIRS = [("hund ß katze", TARGET), ("katze", "katze")]


def _extended(model):
    languages = model.config.source_lang, model.config.target_lang
    checkpoint, added = extend_vocabulary(model.checkpoint, PAIRS, languages)
    return generator_for(checkpoint, model.config), added


def _assert_spells(tokenizer):
    assert tokenizer.decode(tokenizer.encode_targets([TARGET])[0][:-1]) == TARGET
    assert tokenizer.unknown not in tokenizer.encode_sources(["hund ß"])[0]


def _pieces(model, text):
    tokenizer = model.checkpoint.tokenizer
    return list(map(tokenizer.piece, tokenizer.encode_targets([text])[0]))


def _logits(model, pieces):
    """Of `pieces`, after the prompt."""
    checkpoint = model.checkpoint
    source, prompt = (
        checkpoint.tokenizer.encode_sources(["hund katze"]),
        [list(checkpoint.network.tokens.prompt)],
    )
    logits = checkpoint.model.eval()(
        input_ids=torch.tensor(source), decoder_input_ids=torch.tensor(prompt)
    ).logits
    return logits[0, -1, checkpoint.tokenizer.tokenizer.convert_tokens_to_ids(pieces)].detach()


@pytest.mark.parametrize("name", [name for name in checkpoints.NAMES if name not in ("bart", "mbart")])
def test_every_family_gains_characters_and_keeps_what_it_knew(name, tmp_path):
    old = load_generator(checkpoints.write(name, tmp_path / "old"), **checkpoints.languages(name))
    pieces = _pieces(old, "a t")
    before = _logits(old, pieces)
    new, added = _extended(old)
    assert set("Öœß…\u00a0語") <= set(added)
    new.save(tmp_path / "new")
    reopened = load_generator(tmp_path / "new")
    _assert_spells(reopened.checkpoint.tokenizer)
    torch.testing.assert_close(_logits(reopened, pieces), before)
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path / "new")
    assert theirs.decode(theirs(text_target=TARGET).input_ids, skip_special_tokens=True) == TARGET
    if name == "marian":
        assert not reopened.checkpoint.model.get_input_embeddings().weight[-1].any()


@pytest.mark.parametrize("run", ["lstm_run", "transformer_run"])
def test_our_own_models_gain_characters_and_translate_as_before(run, request):
    old = load_generator(request.getfixturevalue(run).folder)
    sources = [source for source, _ in toy.pairs(10, 5)]
    before = Model(old).translate(sources)
    new, _ = _extended(old)
    _assert_spells(new.checkpoint.tokenizer)
    assert Model(new).translate(sources) == before


def test_mbart_gains_all_but_no_break_spaces(tmp_path):
    new, added = _extended(
        load_generator(checkpoints.write("mbart", tmp_path / "old"), **checkpoints.languages("mbart"))
    )
    tokenizer = new.checkpoint.tokenizer
    assert tokenizer.decode(tokenizer.encode_targets([TARGET])[0][:-1]) == TARGET.replace("\u00a0", " ")
    assert "\u00a0" not in added


def test_a_vocabulary_that_lacks_nothing_is_left_alone(tmp_path):
    model = load_generator(checkpoints.write("t5", tmp_path / "t5"), source_lang="de", target_lang="en")
    assert extend_vocabulary(model.checkpoint, PAIRS[1:], ("de", "en")) == (model.checkpoint, [])


@pytest.mark.parametrize("name", ["t5", "marian", "m2m100"])
def test_fine_tuning_leaves_no_pair_out_and_its_model_exports(name, tmp_path, cli):
    pytest.importorskip("ctranslate2")
    data = tmp_path / "pairs.tsv"
    data.write_text("".join(f"{source}\t{target} {TARGET}\n" for source, target in toy.pairs(30, 1)))
    start, languages = (
        checkpoints.write(name, tmp_path / "start"),
        ("--source-lang", "de", "--target-lang", "en"),
    )
    settings = ("--set", "tuning.minutes=0", "--set", "validation.most=2")
    said = cli(
        "train",
        "--train",
        data,
        "--from",
        start,
        *languages,
        "--steps",
        2,
        *settings,
        "--out",
        tmp_path / "run",
    ).err
    assert "to the vocabulary" in said
    assert "tokenizer lacks" not in said
    cli("export", tmp_path / "run", "--format", "ctranslate2", "--out", tmp_path / "exported")
    assert "Ö" in transformers.AutoTokenizer.from_pretrained(tmp_path / "exported/tokenizer").get_vocab()
