"""What language models' chat templates and end tokens expect, and how a prompt names languages."""

import pytest
import torch
import transformers as hf
from support import checkpoints

import bleuprint
from bleuprint import BleuprintError
from bleuprint.tokenization.prompts import Prompt
from bleuprint.translation.loading import load_generator

DE_EN = {"source_lang": "de", "target_lang": "en"}
TURNS, OPENING = checkpoints.CHAT.split("{% if add_generation_prompt %}")[0], "<|start|>assistant\n"
WITH_CODES = (
    "{% set names = {'de': 'German', 'pt-BR': 'Portuguese'} %}{% set asked = messages[0].content[0] %}"
    "{{ names[asked.source_lang_code] + ' to ' + names[asked.target_lang_code] + ': ' + asked.text }}<|stop|>"
    "{% if messages[1] %}{{ messages[1].content }}<|stop|>{% endif %}"
)


@pytest.fixture(scope="module")
def with_template(tmp_path_factory):
    folder = checkpoints.write_causal(tmp_path_factory.mktemp("model"), vocab_size=500)
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(["<think>", "</think>"])
    tokenizer.save_pretrained(folder)

    def load(template, **languages):
        (folder / "chat_template.jinja").write_text(template)
        return load_generator(folder, **languages).checkpoint

    return load


@pytest.mark.parametrize(
    ("opened", "closed"), [("<think>\n", "<think>\n\n</think>\n\n"), ("<think>", "<think></think>"), ("", "")]
)
def test_a_model_cannot_think_aloud_in_its_answer(opened, closed, with_template):
    template = TURNS + "{% if add_generation_prompt %}{{ " + repr(OPENING + opened) + " }}{% endif %}"
    checkpoint = with_template(template, **DE_EN)
    assert checkpoint.frame.after.endswith(OPENING + closed)
    assert checkpoint.tokenizer.tokenizer.convert_tokens_to_ids("<think>") in checkpoint.network.tokens.banned


def test_an_answer_starts_in_the_channel_for_answers(with_template):
    template = checkpoints.CHAT.replace("{{ turn.c", "{{ 'final:' if turn.role == 'assistant' }}{{ turn.c")
    assert with_template(template, **DE_EN).frame.after.endswith(OPENING + "final:")


def test_a_prompt_does_not_change_with_the_date(with_template):
    template = "{{ strftime_now('%d %b %Y') }}" + checkpoints.CHAT
    assert with_template(template, **DE_EN).frame.before.startswith("26 Jul 2024")


def test_a_template_that_takes_language_codes_writes_the_request_itself(with_template):
    frame = with_template(WITH_CODES, source_lang="German", target_lang="pt_BR").frame
    assert frame.around("hund") == "German to Portuguese: hund<|stop|>"
    with pytest.raises(BleuprintError, match="does not take these languages"):
        with_template(WITH_CODES, **DE_EN)
    with pytest.raises(BleuprintError, match="needs both --source-lang"):
        with_template(WITH_CODES)


def test_a_template_that_fails_gives_one_message(with_template):
    with pytest.raises(
        BleuprintError, match=r"model\d*: its chat template does not take .*: No system turn$"
    ):
        with_template("{{ raise_exception('No system turn') }}")


@pytest.mark.parametrize("written", ["<|endoftext|>", "<|stop|>"])
def test_where_the_end_of_a_turn_is_no_listed_end_the_weights_decide(written, tmp_path):
    """The first is as Qwen's base models are, and the second as Gemma's chat models."""
    folder = checkpoints.write_causal(tmp_path, "phi", eos_token_id=0)
    tokenizer, model = (kind.from_pretrained(folder) for kind in (hf.AutoTokenizer, hf.AutoModelForCausalLM))
    end = tokenizer.convert_tokens_to_ids(written)
    with torch.no_grad():
        model.lm_head.bias[end] = 30
    model.save_pretrained(folder)
    loaded = bleuprint.load(folder, **DE_EN)
    assert loaded.tokenizer.encode_targets(["dog"])[0][-1] == end
    assert not loaded.translations(["hund"], search="greedy")[0].hypotheses[0].cut


@pytest.mark.parametrize(
    ("tag", "name"),
    [
        ("zh-TW", "Traditional Chinese"),
        ("zh_CN", "Simplified Chinese"),
        ("pt-BR", "Brazilian Portuguese"),
        ("sr@latin", "Serbian (Latin)"),
        ("es-AR", "Spanish (Argentina)"),
        ("yue", "Cantonese"),
        ("de-DE", "German"),
        ("zh", "Chinese"),
        ("Klingonese", "Klingonese"),
    ],
)
def test_a_prompt_names_the_variety(tag, name):
    assert Prompt.parse("{target_lang}{source}", None, tag).before == name
