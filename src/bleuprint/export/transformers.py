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


def write(checkpoint: TransformerCheckpoint, folder: Path, precision: str) -> None:
    if precision != "float32":
        raise BleuprintError(f"transformers models are exported in float32, not {precision}")
    checkpoint.save(folder)


def usage(checkpoint: TransformerCheckpoint, folder: Path) -> str:
    prefix = checkpoint.source_prefix
    lines = f"[{prefix!r} + line for line in lines]" if prefix else "lines"
    return _USAGE.format(folder=str(folder), lines=lines, longest=min(256, (checkpoint.positions or 257) - 1))
