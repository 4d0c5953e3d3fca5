"""With a large alpha, single-queue decoding is beam search. So any argument that it mishandles shows."""

import warnings

import peft
import pytest
import torch
import transformers as hf
from support import checkpoints
from support.generators import DECODERS, LLAMA, OTHERS, model_and_inputs
from support.networks import CONFIGS, SIZE

from bleuprint import BleuprintError
from bleuprint.hf import SQD, sqd, tune

AS_BEAM_SEARCH = SQD(alpha=2000)
OPTIONS = {"num_beams": 3, "num_return_sequences": 2, "max_new_tokens": 7}
VISION = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
VISION |= {"image_size": 8, "patch_size": 4, "initializer_range": 0.4}


def assert_is_beam_search(model, inputs, **options):
    options = OPTIONS | {"return_dict_in_generate": True, "output_scores": True} | options
    expected = model.generate(**inputs, **options)
    found = model.generate(**inputs, **options, custom_generate=AS_BEAM_SEARCH)
    generated, width = expected.beam_indices >= 0, expected.beam_indices.shape[1]
    assert found.sequences.shape == expected.sequences.shape
    assert found.sequences[:, -width:][generated].equal(expected.sequences[:, -width:][generated])
    torch.testing.assert_close(found.sequences_scores, expected.sequences_scores, atol=1e-3, rtol=1e-3)
    transitions = (
        model.compute_transition_scores(output.sequences, output.scores, output.beam_indices)
        for output in (found, expected)
    )
    torch.testing.assert_close(*transitions, atol=1e-3, rtol=1e-3)


def randomized(model):
    with torch.no_grad():
        for weight in model.parameters():
            weight.add_(0.3 * torch.randn_like(weight))
    return model.eval()


@pytest.mark.parametrize("name", [*CONFIGS, *DECODERS, *OTHERS])
def test_each_architecture(name):
    assert_is_beam_search(*model_and_inputs(name))


def test_a_recurrent_model():
    config = hf.MambaConfig(
        vocab_size=SIZE, hidden_size=16, state_size=4, num_hidden_layers=1, pad_token_id=1
    )
    assert_is_beam_search(randomized(hf.MambaForCausalLM(config)), model_and_inputs("gpt2")[1])


class AtSomeTokens(hf.StoppingCriteria):
    def __call__(self, ids, scores, **_):
        return ids[:, -1] % 4 == 2


LIKELY_END = {"sequence_bias": [[[4], 2.0]], "eos_token_id": 4}
SETTINGS = {
    "several end tokens": {"eos_token_id": [2, *range(8, 14)]},
    "criteria": {"stopping_criteria": hf.StoppingCriteriaList([AtSomeTokens()])},
    "all stop at once": {"stopping_criteria": hf.StoppingCriteriaList([hf.MaxTimeCriteria(0)])},
    "a length criterion": {"stopping_criteria": hf.StoppingCriteriaList([hf.MaxLengthCriteria(7)])},
    "an end criterion": {"stopping_criteria": hf.StoppingCriteriaList([hf.EosTokenCriteria([0, 2, 7, 18])])},
    "forced tokens": {"forced_bos_token_id": 5, "forced_eos_token_id": 4, **LIKELY_END},
    "early": {"early_stopping": True, **LIKELY_END},
    "never early": {"early_stopping": "never", "length_penalty": 2.0, **LIKELY_END, "max_new_tokens": 12},
    "penalties": {"repetition_penalty": 1.7, "no_repeat_ngram_size": 2, "length_penalty": 0.3, **LIKELY_END},
    "static cache": {"cache_implementation": "static"},
    "no cache": {"use_cache": False},
}


@pytest.mark.parametrize("name", ["bart", "gpt2"])
@pytest.mark.parametrize("settings", SETTINGS)
def test_generation_settings(name, settings):
    assert_is_beam_search(*model_and_inputs(name), **SETTINGS[settings])


@pytest.mark.parametrize("argument", ["position_ids", "token_type_ids", "inputs_embeds", "cache"])
def test_a_decoders_other_inputs(argument):
    model, inputs = model_and_inputs("gpt2")
    ids = inputs["input_ids"]
    if argument == "cache":  # of another text, so that passing over it would show
        other = (ids[:, :3] + 1).repeat_interleave(3, dim=0) % SIZE
        options = OPTIONS | inputs
        expected, found = (
            model.generate(**options, cache=model(other).cache, custom_generate=search)
            for search in (None, AS_BEAM_SEARCH)
        )
        assert found.equal(expected)
    elif argument == "inputs_embeds":
        assert_is_beam_search(
            model, {"attention_mask": inputs["attention_mask"], argument: torch.randn(3, 6, 16)}
        )
    else:
        assert_is_beam_search(model, inputs | {argument: torch.arange(3, 9).expand(3, -1)})


def test_a_decoder_prompt_with_padding():
    model, inputs = model_and_inputs("bart")
    mask = torch.tensor([[1, 1, 1], [1, 0, 1], [1, 0, 0]])
    prompts = torch.tensor([[2, 5, 6], [2, 1, 7], [2, 8, 9]])
    assert_is_beam_search(model, inputs | {"decoder_input_ids": prompts, "decoder_attention_mask": mask})


@pytest.mark.parametrize("name", ["t5", "llama"])
@pytest.mark.parametrize("method", ["PromptTuningConfig", "PrefixTuningConfig", "LoraConfig"])
def test_peft(name, method):
    model, inputs = model_and_inputs(name)
    size = {"r": 2} if method == "LoraConfig" else {"num_virtual_tokens": 3}
    if (name, method) == ("t5", "PrefixTuningConfig"):
        size |= {"token_dim": 12}
    config = getattr(peft, method)(task_type="SEQ_2_SEQ_LM" if name == "t5" else "CAUSAL_LM", **size)
    model = randomized(peft.get_peft_model(model, config))
    assert_is_beam_search(model, inputs)
    if method == "LoraConfig":
        assert_is_beam_search(model, inputs, adapter_names=["default", "__base__", "default"])


def test_images_in_a_prompt():
    config = hf.LlavaConfig(
        vision_config=hf.CLIPVisionConfig(**VISION), text_config=hf.LlamaConfig(**LLAMA), image_token_index=3
    )
    ids = torch.tensor([[5, 3, 3, 3, 3, 6]] * 2)
    model = randomized(hf.LlavaForConditionalGeneration(config))
    assert_is_beam_search(model, {"input_ids": ids, "pixel_values": torch.randn(2, 3, 8, 8)})


def test_images_into_an_encoder():
    decoder = hf.GPT2Config(**DECODERS["gpt2"]().to_diff_dict() | {"add_cross_attention": True})
    config = hf.VisionEncoderDecoderConfig.from_encoder_decoder_configs(hf.ViTConfig(**VISION), decoder)
    model = randomized(hf.VisionEncoderDecoderModel(config))
    assert_is_beam_search(model, {"pixel_values": torch.randn(2, 3, 8, 8)}, decoder_start_token_id=5)


def test_whispers_threshold_and_its_fallback():
    sizes = {key: value for key, value in CONFIGS["bart"][1].items() if "position" not in key}
    ids = {"pad_token_id": 1, "bos_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 3}
    config = hf.WhisperConfig(
        **sizes,
        **ids,
        num_mel_bins=4,
        max_source_positions=6,
        suppress_tokens=None,
        begin_suppress_tokens=None,
    )
    model, audio = randomized(hf.WhisperForConditionalGeneration(config)), torch.randn(2, 4, 12)
    options = {"num_beams": 3, "max_new_tokens": 5, "temperature": (0.0, 0.5)}
    expected = model.generate(audio, **options, logprob_threshold=-99.0)
    assert model.generate(audio, **options, logprob_threshold=-99.0, custom_generate=AS_BEAM_SEARCH).equal(
        expected
    )
    with pytest.warns(UserWarning, match="Whisper samples"):
        assert len(model.generate(audio, **options, logprob_threshold=0.0, custom_generate=sqd)) == 2


@pytest.fixture
def t5(tmp_path):
    folder = checkpoints.write("t5", tmp_path / "model")
    model, tokenizer = (kind.from_pretrained(folder) for kind in (hf.AutoModelForSeq2SeqLM, hf.AutoTokenizer))
    return model, tokenizer, tokenizer(checkpoints.LINES[:1], return_tensors="pt")


def test_stop_strings(t5):
    model, tokenizer, inputs = t5
    tokenizer.add_tokens(["abcdef"])  # StopStringCriteria must be able to spell this
    unstopped = model.generate(**inputs, **OPTIONS)[0]
    stop = {"stop_strings": [tokenizer.decode(unstopped[1:3])], "length_penalty": 0.0}
    assert model.generate(**inputs, **OPTIONS, **stop, tokenizer=tokenizer)[0, 3:].le(1).all()
    assert_is_beam_search(model, inputs, **stop, tokenizer=tokenizer)
    with pytest.raises(BleuprintError, match="stop_strings needs the tokenizer"):
        model.generate(**inputs, **OPTIONS, **stop, custom_generate=sqd)


def test_a_streamer_gets_the_output_and_its_end(t5):
    model, tokenizer, inputs = t5
    streamer = hf.TextIteratorStreamer(tokenizer, timeout=1)
    (ids,) = model.generate(**inputs, max_new_tokens=5, streamer=streamer, custom_generate=sqd)
    assert "".join(streamer) == tokenizer.decode(ids)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("guidance_scale", 2.0),
        ("penalty_alpha", 0.5),
        ("dola_layers", "low"),
        ("force_words_ids", [[4]]),
        ("synced_gpus", True),
        ("watermarking_config", hf.SynthIDTextWatermarkingConfig(ngram_len=2, keys=[1, 2])),
    ],
)
def test_what_would_give_a_wrong_result_is_refused_by_name(name, value):
    model, inputs = model_and_inputs("gpt2")
    with pytest.raises(BleuprintError, match=name):
        model.generate(**inputs, **OPTIONS, **{name: value}, custom_generate=sqd)


@pytest.mark.parametrize("name", ["output_attentions", "prompt_lookup_num_tokens", "assistant_model", None])
def test_what_has_no_effect_gets_a_warning(name):
    model, inputs = model_and_inputs("llama")
    option = {name: model if name == "assistant_model" else True} if name else {}
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.generate(
            **inputs, max_new_tokens=2, return_dict_in_generate=True, **option, custom_generate=sqd
        )
    ours = [str(warning.message) for warning in caught if "single-queue" in str(warning.message)]
    assert ours == [f"{name} has no effect on single-queue decoding"] * len(option)


def test_tuning_refuses_virtual_tokens(t5):
    model, tokenizer, _ = t5
    config = peft.PrefixTuningConfig(task_type="SEQ_2_SEQ_LM", num_virtual_tokens=2, token_dim=12)
    with pytest.raises(BleuprintError, match="virtual tokens"):
        tune(peft.get_peft_model(model, config), tokenizer, ["hund"] * 12, ["katze"] * 12, minutes=0.01)
