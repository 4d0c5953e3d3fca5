"""Our Transformer and our drop-in search against transformers' own `generate`, on a real checkpoint.

    python benchmarks/transformers_parity.py google-t5/t5-small SOURCES REFERENCES en de

All take turns on each batch. Times are this process's CPU time.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import bleuprint
from bleuprint.chunks import in_chunks
from bleuprint.hf import sqd
from bleuprint.translation.loading import load_generator
from bleuprint.translation.model import Model

LONGEST = 100


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("model", "sources", "references", "source_lang", "target_lang"):
        parser.add_argument(name)
    parser.add_argument("--sentences", type=int, default=200)
    arguments = parser.parse_args()
    sides = (Path(name).read_text().splitlines() for name in (arguments.sources, arguments.references))
    pairs = sorted(list(zip(*sides, strict=True))[: arguments.sentences], key=lambda pair: len(pair[0]))
    ours = load_generator(
        arguments.model, source_lang=arguments.source_lang, target_lang=arguments.target_lang, device="cpu"
    )
    model, tokenizer = (
        AutoModelForSeq2SeqLM.from_pretrained(arguments.model),
        AutoTokenizer.from_pretrained(arguments.model),
    )

    def generate(lines, **options):
        inputs = tokenizer(
            [ours.checkpoint.frame.around(line) for line in lines], padding=True, return_tensors="pt"
        )
        outputs = model.generate(**inputs, max_new_tokens=LONGEST, **options)
        return tokenizer.batch_decode(outputs, skip_special_tokens=True, clean_up_tokenization_spaces=False)

    ways = {
        "generate, greedy": lambda lines: generate(lines, num_beams=1),
        "translate, greedy": lambda lines: Model(ours).translate(lines, search="greedy", max_length=LONGEST),
        "generate, beam 5": lambda lines: generate(lines, num_beams=5),
        "translate, beam 5": lambda lines: Model(ours).translate(
            lines, search="beam", beam_size=5, max_length=LONGEST
        ),
        "generate, sqd 5": lambda lines: generate(lines, num_beams=5, custom_generate=sqd),
        "translate, sqd 5": lambda lines: Model(ours).translate(
            lines, search="sqd", beam_size=5, max_length=LONGEST
        ),
    }
    texts, seconds = defaultdict(list), defaultdict(float)
    for lines in in_chunks((source for source, _ in pairs), 32):
        for name, way in ways.items():
            started = time.process_time()
            texts[name] += way(lines)
            seconds[name] += time.process_time() - started
    print("| way | BLEU | same text as generate | time against generate's beam search |\n|---|---|---|---|")
    for name, outputs in texts.items():
        bleu = bleuprint.score(outputs, [[reference for _, reference in pairs]])["bleu"]
        same = sum(a == b for a, b in zip(outputs, texts[name.replace("translate", "generate")], strict=True))
        print(
            f"| {name} | {bleu:.2f} | {same if 'translate' in name else ''} | {seconds[name] / seconds['generate, beam 5']:.2f} |"
        )


if __name__ == "__main__":
    main()
