"""A CTranslate2 model, with its tokenizer in a folder inside."""

import tempfile
from pathlib import Path
from typing import Any

from bleuprint.checkpoints.transformer import TransformerCheckpoint
from bleuprint.errors import BleuprintError, unknown
from bleuprint.hub import quiet_transformers
from bleuprint.models.transformer import Transformer
from bleuprint.stored import read_json, write_json

_PRECISIONS = ("float32", "int8")
_USAGE = """\
import ctranslate2
from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained({tokenizer!r})
translator = ctranslate2.Translator({folder!r})


def translate(lines, beam_size=1):
    sources = [tokenizer.convert_ids_to_tokens(tokenizer.encode({line})) for line in lines]
    results = translator.translate_batch(sources, beam_size=beam_size{options})
    outputs = [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
    return tokenizer.batch_decode(outputs, skip_special_tokens=True, clean_up_tokenization_spaces=False)
"""


_CAUSAL_USAGE = """\
import ctranslate2
from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained({tokenizer!r})
generator = ctranslate2.Generator({folder!r})


def translate(lines, beam_size=1):
    prompts = [tokenizer.tokenize({line}) for line in lines]
    options = dict(end_token=[{end}], include_prompt_in_result=False)
    results = generator.generate_batch(prompts, beam_size=beam_size, **options)
    outputs = [result.sequences_ids[0] for result in results]
    return tokenizer.batch_decode(outputs, skip_special_tokens=True, clean_up_tokenization_spaces=False)
"""


def write(checkpoint: TransformerCheckpoint, folder: Path, precision: str) -> None:
    try:
        from ctranslate2.converters import TransformersConverter
    except ImportError:
        raise BleuprintError("this export needs the ctranslate2 extra: pip install ctranslate2") from None
    if precision not in _PRECISIONS:
        raise BleuprintError(unknown("precision", precision, _PRECISIONS))
    if isinstance(checkpoint.network, Transformer):
        _check(checkpoint.network, checkpoint.model.config)
        # The converter reads this key, which only old configurations have.
        checkpoint.model.config.normalize_before = checkpoint.network.config.norm_first
    with tempfile.TemporaryDirectory() as scratch, quiet_transformers():
        checkpoint.save(Path(scratch))
        try:
            TransformersConverter(scratch).convert(str(folder), quantization=precision, force=True)
        except (ValueError, KeyError, NotImplementedError) as error:
            raise BleuprintError(f"CTranslate2 cannot convert this model: {error}") from error
        # A tokenizer without a start token gives a null there, which CTranslate2 then fails to read.
        settings = read_json(folder / "config.json")
        write_json(folder / "config.json", settings | {"bos_token": settings.get("bos_token") or "<s>"})
        checkpoint.save_tokenizer(folder / "tokenizer")


def _check(network: Transformer, config: Any) -> None:
    """Its converter assumes these things, and where they fail it changes the text without a word."""
    embeddings = network.decoder.embeddings
    if network.config.encoder.heads != network.config.decoder.heads:
        raise BleuprintError("CTranslate2 needs as many attention heads in the encoder as in the decoder")
    if config.model_type != "marian":
        return
    if not config.share_encoder_decoder_embeddings or config.pad_token_id != len(embeddings) - 1:
        raise BleuprintError(
            "CTranslate2 needs a Marian model with one vocabulary, whose last token is <pad>"
        )
    if embeddings[config.pad_token_id].abs().max() > 1e-6:
        raise BleuprintError(
            "CTranslate2 takes Marian's padding embedding to be zero, and this model's is not"
        )


def usage(checkpoint: TransformerCheckpoint, folder: Path) -> str:
    fields = {
        "folder": str(folder),
        "tokenizer": str(folder / "tokenizer"),
        "line": checkpoint.source_as_python("line"),
    }
    if checkpoint.is_causal:
        return _CAUSAL_USAGE.format(**fields, end=checkpoint.network.tokens.end)
    tokens, config = checkpoint.network.tokens, checkpoint.model.config
    fed = tokens.forced
    if config.model_type == "mbart" and getattr(config, "tokenizer_class", None) in ("MBartTokenizer", None):
        fed = tokens.prompt  # the converter leaves such a model without a start token
    forced = [checkpoint.tokenizer.piece(token) for token in fed]
    options = f", target_prefix=[{forced!r}] * len(sources)" if forced else ""
    settings = checkpoint.search_settings(translates=True)
    for ours, theirs in (("no_repeat_ngram", "no_repeat_ngram_size"), ("min_length", "min_decoding_length")):
        if settings.get(ours):
            options += f", {theirs}={settings[ours]}"
    return _USAGE.format(**fields, options=options)
