"""Text in and text out, by us, transformers and CTranslate2. Each is made in a process of its own."""

import os
import subprocess
import sys

MODEL, PREFIX, LONGEST = "google-t5/t5-small", "translate English to German: ", 128
ROUNDS = 4
OURS = [sys.executable, "-m", "bleuprint"]
EN_DE = ["--source-lang=en", "--target-lang=de"]


def lines_of(options, name):
    return (options.data / name).read_text().splitlines()


def ours(name, precision="float32", languages=("en", "de"), cores=1):
    """The function gives texts or, with `nodes`, how many nodes the search expands for each line."""
    os.environ |= {"OMP_NUM_THREADS": str(cores), "MKL_NUM_THREADS": str(cores)}
    import transformers.models.t5.modeling_t5  # noqa: F401 - imported before the clock starts

    from bleuprint.cli.main import keep_freed_memory
    from bleuprint.translation.loading import load_generator
    from bleuprint.translation.model import Model

    keep_freed_memory()  # as the commands do
    yield
    model = load_generator(name, source_lang=languages[0], target_lang=languages[1], precision=precision)

    def translate(lines, search=None, nodes=False, **settings):
        if search in ("beam", "sqd"):
            settings["early_stopping"] = True  # as the peers do
        if not nodes:
            return Model(model).translate(lines, search=search, **settings)
        outcomes = model.engine.search(model.encode(lines), model.search(search, **settings))
        return sum(outcome.trace.work for outcome in outcomes) / len(lines)

    translate(["A dog runs."])
    yield translate


def transformers_generate(name):
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    yield
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)

    @torch.inference_mode()
    def translate(lines, beam_size, batch_size):
        order, texts = sorted(lines, key=lambda line: len(tokenizer.encode(line))), []
        options = {"num_beams": beam_size, "early_stopping": True} if beam_size > 1 else {}
        for first in range(0, len(order), batch_size):
            batch = [PREFIX + line for line in order[first : first + batch_size]]
            inputs = tokenizer(batch, padding=True, return_tensors="pt")
            outputs = model.generate(**inputs, max_new_tokens=LONGEST, **options)
            texts += tokenizer.batch_decode(outputs, skip_special_tokens=True)
        return list(map(dict(zip(order, texts, strict=True)).get, lines))

    yield translate


def ctranslate2_translator(folder, precision, cores=1):
    os.environ["CT2_USE_EXPERIMENTAL_PACKED_GEMM"] = "1"  # its guide's advice for Intel's processors
    sys.modules["torch"] = None  # it would import torch for its converters, and be charged for the memory
    import ctranslate2
    import tokenizers

    yield
    translator = ctranslate2.Translator(
        str(folder), compute_type=precision, inter_threads=cores, intra_threads=1
    )
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer/tokenizer.json"))

    def translate(lines, beam_size, batch_size, shortlist=False):
        sources = [tokenizer.encode(PREFIX + line).tokens for line in lines]
        results = translator.translate_batch(
            sources,
            beam_size=beam_size,
            max_batch_size=batch_size,
            max_decoding_length=LONGEST,
            use_vmap=shortlist,
        )
        return [
            tokenizer.decode(list(map(tokenizer.token_to_id, result.hypotheses[0]))) for result in results
        ]

    translate(["A dog runs."], 5, 1)
    yield translate


def exported(model, folder):
    if not folder.exists():
        command = [*OURS, "export", str(model), "--format=ctranslate2", f"--out={folder}", *EN_DE]
        subprocess.run(command, check=True, capture_output=True)
    return folder


def vocabulary_map(model, folder):
    """Gives CTranslate2 the shortlist that tuning gave `model`, or if it chose none, the largest that it tried."""
    from bleuprint.translation.loading import load_generator

    tuned = load_generator(model)
    lexicon, piece = tuned.lexicon, tuned.checkpoint.tokenizer.piece
    common = lexicon.common(tuned.search().shortlist or len(lexicon.ranked)).tolist()
    rows = [("", common), *((piece(token), ids) for token, ids in enumerate(lexicon.translations.tolist()))]
    banned = {-1, *tuned.checkpoint.network.tokens.banned}
    lines = (
        f"{key}\t{' '.join(piece(token) for token in ids if token not in banned)}\n" for key, ids in rows
    )
    (folder / "vmap.txt").write_text("".join(line for line in lines if "\u00a0" not in line.split("\t")[0]))
