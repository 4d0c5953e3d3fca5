"""A folder that transformers opens without bleuprint."""

from pathlib import Path

from bleuprint.checkpoints.transformer import TransformerCheckpoint
from bleuprint.errors import BleuprintError

_USAGE = """\
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained({folder!r})
model = AutoModelForSeq2SeqLM.from_pretrained({folder!r})


def translate(lines, beam_size=1):
    inputs = tokenizer({lines}, padding=True, return_tensors="pt")
    outputs = model.generate(**inputs, num_beams=beam_size, max_new_tokens={longest}, max_length=None)
    return tokenizer.batch_decode(outputs, skip_special_tokens=True, clean_up_tokenization_spaces=False)
"""


_CAUSAL_USAGE = """\
from transformers import AutoModelForCausalLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained({folder!r}, padding_side="left")
tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
model = AutoModelForCausalLM.from_pretrained({folder!r})


def translate(lines, beam_size=1):
    inputs = tokenizer({lines}, add_special_tokens=False, padding=True, return_tensors="pt")
    options = dict(do_sample=False, repetition_penalty=1.0, eos_token_id={end}, max_new_tokens={longest})
    outputs = model.generate(**inputs, num_beams=beam_size, **options)[:, inputs.input_ids.shape[1] :]
    return tokenizer.batch_decode(outputs, skip_special_tokens=True, clean_up_tokenization_spaces=False)
"""


def write(checkpoint: TransformerCheckpoint, folder: Path, precision: str) -> None:
    if precision != "float32":
        raise BleuprintError(f"transformers models are exported in float32, not {precision}")
    checkpoint.save(folder)


def usage(checkpoint: TransformerCheckpoint, folder: Path) -> str:
    source = checkpoint.source_as_python("line")
    lines = "lines" if source == "line" else f"[{source} for line in lines]"
    longest, end = min(256, (checkpoint.positions or 257) - 1), checkpoint.network.tokens.end
    template = _CAUSAL_USAGE if checkpoint.is_causal else _USAGE
    return template.format(folder=str(folder), lines=lines, longest=longest, end=end)
