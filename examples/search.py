"""Single-queue decoding inside transformers' `generate`.  Usage: python search.py [MODEL [TEXT]]"""

import sys

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from bleuprint.hf import SQD, sqd

name = sys.argv[1] if len(sys.argv) > 1 else "google-t5/t5-small"
tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForSeq2SeqLM.from_pretrained(name)
text = sys.argv[2] if len(sys.argv) > 2 else "translate English to German: A dog runs across the field."
inputs = tokenizer([text], return_tensors="pt")

for search in (sqd, SQD(alpha=0.3, repeat_weight=0.5)):
    outputs = model.generate(**inputs, num_beams=5, max_new_tokens=30, custom_generate=search)
    print(f"{search}: {tokenizer.decode(outputs[0], skip_special_tokens=True)}")
