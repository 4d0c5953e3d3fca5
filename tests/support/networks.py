"""Small random models of every kind."""

import torch
import transformers as hf

from bleuprint.interface import IGNORE, Source, Tokens, pad
from bleuprint.losses.log_probs import log_probs_at
from bleuprint.models.families import FAMILIES
from bleuprint.models.lstm import Lstm, LstmSettings
from bleuprint.objectives.base import as_inputs, forced_hidden

SIZE = 24
_BART_LIKE = {
    "vocab_size": SIZE,
    "d_model": 16,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 4,
    "encoder_ffn_dim": 20,
    "decoder_ffn_dim": 28,
    "max_position_embeddings": 64,
    "encoder_layerdrop": 0.0,
    "decoder_layerdrop": 0.0,
    "forced_eos_token_id": None,
}
_T5 = {"vocab_size": SIZE, "d_model": 16, "d_kv": 6, "d_ff": 20, "num_layers": 2, "num_heads": 2}
_T5 |= {
    "decoder_start_token_id": 0,
    "relative_attention_num_buckets": 8,
    "relative_attention_max_distance": 12,
}
CONFIGS = {
    "marian": (hf.MarianConfig, {**_BART_LIKE, "scale_embedding": True, "activation_function": "swish"}),
    "t5": (hf.T5Config, _T5),
    "flan-t5": (hf.T5Config, {**_T5, "feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}),
    "mt5": (hf.MT5Config, _T5),
    "bart": (hf.BartConfig, _BART_LIKE),
    "mbart": (hf.MBartConfig, {**_BART_LIKE, "scale_embedding": True, "decoder_start_token_id": 2}),
    "m2m100": (hf.M2M100Config, _BART_LIKE),
}


def transformers_model(name, spread=0.4, **changes):
    """Every weight is random, norms and biases too, so that none can be mapped wrongly unnoticed."""
    kind, values = CONFIGS[name]
    values = values | changes
    if name == "marian":
        padding = values["vocab_size"] - 1
        values = {"pad_token_id": padding, "decoder_start_token_id": padding, "eos_token_id": 0} | values
        values["decoder_vocab_size"] = values["vocab_size"]
    model = hf.AutoModelForSeq2SeqLM.from_config(kind(**values)).eval()
    if name in ("flan-t5", "mt5"):
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight))
    with torch.no_grad():
        for weight in model.parameters():
            if weight.requires_grad:
                weight.add_(torch.randn_like(weight) * spread * 0.5)
        if hasattr(model, "final_logits_bias"):
            model.final_logits_bias.normal_(std=spread)
        if name == "marian":
            model.model.shared.weight[-1] = 0
    return model


def ours(model, banned=(), forced=()):
    config = model.config
    tokens = Tokens(config.decoder_start_token_id, config.eos_token_id, forced, banned)
    return FAMILIES[config.model_type].network(model, tokens)


def lstm(**changes):
    settings = LstmSettings(**{"embedding": 12, "hidden": 10, "dropout": 0.0} | changes)
    return Lstm(settings, Tokens(SIZE - 1, 0, banned=(SIZE - 1,)), SIZE, None).eval()


NETWORKS = {
    "lstm": lstm,
    "default-lstm": lambda: lstm(layer_norm=True, unit_embeddings=True, lexical_shortcut=True),
    "paper-lstm": lambda: lstm(encoder_layers=2, decoder_layers=1, attention="additive", input_feeding=True),
    "marian": lambda: ours(transformers_model("marian"), banned=(SIZE - 1,)),
    "t5": lambda: ours(transformers_model("t5"), banned=(0,)),
    "m2m100": lambda: ours(transformers_model("m2m100"), banned=(1,), forced=(7,)),
}


def random_rows(*lengths):
    return [torch.randint(3, SIZE - 1, (length,)).tolist() for length in lengths]


@torch.no_grad()
def forced_log_prob(model, source_row, hypothesis):
    labels = pad([hypothesis.tokens + (model.tokens.end,) * (not hypothesis.cut)], IGNORE)
    logits = model.head(forced_hidden(model, model.start(Source.of_ids([source_row])), labels))
    return float(log_probs_at(logits, as_inputs(model, labels)[..., None]).sum())
