"""Small random transformers models, with padded inputs for `generate`."""

import transformers as hf

from bleuprint.interface import pad
from support.networks import CONFIGS, SIZE, random_rows, transformers_model

_SMALL = {
    "vocab_size": SIZE,
    "bos_token_id": 0,
    "eos_token_id": 0,
    "pad_token_id": 1,
    "initializer_range": 0.4,
}
_LAYERS = {**_SMALL, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
LLAMA = {**_LAYERS, "intermediate_size": 20, "num_key_value_heads": 1}
DECODERS = {
    "gpt2": lambda: hf.GPT2Config(**_SMALL, n_embd=16, n_layer=2, n_head=2, n_positions=24),
    "gpt_neox": lambda: hf.GPTNeoXConfig(**_LAYERS, intermediate_size=20),
    "llama": lambda: hf.LlamaConfig(**LLAMA),
    "opt": lambda: hf.OPTConfig(**_LAYERS, ffn_dim=20, word_embed_proj_dim=16, init_std=0.4),
    "qwen2": lambda: hf.Qwen2Config(**LLAMA),
    "qwen3": lambda: hf.Qwen3Config(**LLAMA, head_dim=8),
    "mistral": lambda: hf.MistralConfig(**LLAMA, sliding_window=3),
    "gemma": lambda: hf.GemmaConfig(**LLAMA, head_dim=8),
    "gemma2": lambda: hf.Gemma2Config(**LLAMA, head_dim=8, sliding_window=3, final_logit_softcapping=3.0),
    "gemma3": lambda: hf.Gemma3TextConfig(
        **LLAMA, head_dim=8, sliding_window=4, layer_types=["sliding_attention", "full_attention"]
    ),
    "phi": lambda: hf.PhiConfig(**LLAMA),
    "phi3": lambda: hf.Phi3Config(**LLAMA, sliding_window=5),
    "olmo2": lambda: hf.Olmo2Config(**LLAMA),
    "bloom": lambda: hf.BloomConfig(**_SMALL, hidden_size=16, n_layer=2, n_head=2),
    "gpt_neo": lambda: hf.GPTNeoConfig(
        **_SMALL,
        hidden_size=16,
        num_layers=2,
        num_heads=2,
        attention_types=[[["global", "local"], 1]],
        window_size=20,
    ),
}
REREADING = {"bloom", "gpt_neo"}  # their caches cannot hold a tree
OTHERS = {
    "pegasus": (hf.PegasusConfig, CONFIGS["bart"][1] | {"init_std": 0.4}),
    "blenderbot": (
        hf.BlenderbotConfig,
        CONFIGS["bart"][1] | {"init_std": 0.4, "encoder_no_repeat_ngram_size": 0},
    ),
}


def model_and_inputs(name):
    rows = random_rows(6, 2, 4)
    if name in DECODERS:
        model, ids = hf.AutoModelForCausalLM.from_config(DECODERS[name]()), pad(rows, -1).flip(1)
    elif name in OTHERS:
        model, ids = hf.AutoModelForSeq2SeqLM.from_config(OTHERS[name][0](**OTHERS[name][1])), pad(rows, -1)
    else:
        model, ids = transformers_model(name), pad(rows, -1)
    return model.eval(), {
        "input_ids": ids.masked_fill(ids < 0, model.config.pad_token_id),
        "attention_mask": (ids >= 0).long(),
    }
