"""t5-small from English to German, text in and text out: us, transformers and CTranslate2."""

import os
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from itertools import chain

import sacrebleu
from turns import Contender, in_turns, ratio, table

MODEL, PREFIX, LONGEST = "google-t5/t5-small", "translate English to German: ", 128
SIZES = {"greedy": 1, "beam": 5, "sqd": 5}
PEERS_BATCH_SIZES = {"greedy": (32, 64, 192), "beam": (16, 48)}
ROUNDS = 4


def ours(precision):
    import bleuprint
    from bleuprint.search import tree

    model = bleuprint.load(MODEL, source_lang="en", target_lang="de", precision=precision or "float32")
    if precision is None:  # the plain path, as the tests have it
        model = replace(model, packer=lambda network: network)
        tree.top_log_probs = lambda logits, count: logits.log_softmax(-1).topk(count)

    def translate(lines, search, batch_size=None, **settings):
        stopping = {} if search == "greedy" else {"early_stopping": True}
        return model.translate(lines, search=search, batch_size=batch_size, **stopping, **settings)

    translate(["A dog runs."], "beam")
    return translate


def transformers_generate():
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(MODEL)

    @torch.inference_mode()
    def translate(lines, search, batch_size):
        order, texts = sorted(lines, key=lambda line: len(tokenizer.encode(line))), []
        options = {"num_beams": 5, "early_stopping": True} if search == "beam" else {}
        for first in range(0, len(order), batch_size):
            inputs = tokenizer(
                [PREFIX + line for line in order[first : first + batch_size]],
                padding=True,
                return_tensors="pt",
            )
            texts += tokenizer.batch_decode(
                model.generate(**inputs, max_new_tokens=LONGEST, **options), skip_special_tokens=True
            )
        return list(map(dict(zip(order, texts, strict=True)).get, lines))

    return translate


def ctranslate2_translator(folder, precision):
    os.environ["CT2_USE_EXPERIMENTAL_PACKED_GEMM"] = "1"  # its guide's advice for Intel's processors
    sys.modules["torch"] = None  # it would import torch for its converters, and be charged for the memory
    import ctranslate2
    import tokenizers

    translator = ctranslate2.Translator(str(folder), compute_type=precision, intra_threads=1)
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer/tokenizer.json"))

    def translate(lines, search, batch_size):
        sources = [tokenizer.encode(PREFIX + line).tokens for line in lines]
        options = {"beam_size": SIZES[search], "max_batch_size": batch_size, "max_decoding_length": LONGEST}
        outputs = (result.hypotheses[0] for result in translator.translate_batch(sources, **options))
        return [tokenizer.decode(list(map(tokenizer.token_to_id, tokens))) for tokens in outputs]

    translate(["A dog runs."], "beam", 1)
    return translate


def least_work():
    """A function from sources, outputs and a beam size to the operations in their least matrix products."""
    import torch

    import bleuprint

    checkpoint = bleuprint.load(MODEL, source_lang="en", target_lang="de").checkpoint
    weights = {
        name: module.weight.numel()
        for name, module in checkpoint.network.named_modules()
        if isinstance(module, torch.nn.Linear)
    }
    per_source = sum(
        size
        for name, size in weights.items()
        if name.startswith("encoder") or name.endswith(("cross.key", "cross.value"))
    )
    per_node = sum(weights.values()) - per_source + checkpoint.network.output.numel()

    def operations(lines, outputs, size):
        sources = sum(map(len, checkpoint.tokenizer.encode_sources(lines)))
        nodes = sum(1 + size * (len(ids) - 1) for ids in checkpoint.tokenizer.encode_targets(outputs))
        return 2 * (sources * per_source + nodes * per_node)

    return operations


def product_rate():
    """A function that gives the operations a second of a second's worth of float32 products, held in the cache."""
    import torch

    from bleuprint.models.cpu.products import packed_linear

    inputs, weight = torch.randn(512, 512), torch.randn(2048, 512)

    def rate(multiply):
        started, count = time.process_time(), 0
        while (spent := time.process_time() - started) < 1:
            multiply(inputs)
            count += 1
        return 2 * count * len(inputs) * weight.numel() / spent

    return lambda _: max(map(rate, [packed_linear(weight, None, "float32"), lambda rows: rows @ weight.T]))


def exported(options):
    folder = options.scratch / "ctranslate2"
    if not folder.exists():
        command = [
            sys.executable,
            "-m",
            "bleuprint",
            "export",
            MODEL,
            "--format=ctranslate2",
            f"--out={folder}",
        ]
        subprocess.run([*command, "--source-lang=en", "--target-lang=de"], check=True, capture_output=True)
    return folder


def lines_of(options, name):
    return (options.data / name).read_text().splitlines()


def engines_here(options):
    engines = {"transformers": (Contender(transformers_generate), ["greedy", "beam"])}
    for precision in ("float32", "int8"):
        peer = Contender(ctranslate2_translator, exported(options), precision)
        engines[f"CTranslate2 {precision}"] = (peer, ["greedy", "beam"])
    engines["ours, plain"] = (Contender(ours, None), ["beam"])
    for precision in Contender(lambda: precisions)()[1]:
        engines[f"ours {precision}"] = (Contender(ours, precision), list(SIZES))
    return engines


def precisions():
    from bleuprint.devices import choose_device, has_fast_bfloat16

    return ["float32", *["bfloat16"] * has_fast_bfloat16(choose_device("cpu")), "int8"]


def best_batch_size(engine, search, options):
    """A peer's, on validation sentences of the usual length. We keep our default."""
    sizes, lines = PEERS_BATCH_SIZES[search], sorted(lines_of(options, "valid.en"), key=len)
    probe = lines[(len(lines) - max(sizes)) // 2 :][: max(sizes)]
    return min(sizes, key=lambda size: engine(probe, search, size)[0])


def throughput(options):
    # Every engine sorts a file by length, so each round gets a part of the sorted file.
    pairs = list(zip(lines_of(options, "test.en"), lines_of(options, "test.de"), strict=True))
    sources, references = zip(*sorted(pairs[: options.sentences], key=lambda pair: len(pair[0])), strict=True)
    engines, runs = engines_here(options), {}
    for name, (engine, searches) in engines.items():
        for search in searches:
            size = None if name.startswith("ours") else best_batch_size(engine, search, options)
            runs[name, search] = partial(engine, search=search, batch_size=size)
    step = -(-len(sources) // ROUNDS)
    parts = [sources[first : first + step] for first in range(0, len(sources), step)]
    seconds, texts = in_turns(runs | {"rate": Contender(product_rate)}, parts)

    least, rate, rows = Contender(least_work), max(texts["rate"]), []
    for (name, search), run in runs.items():
        outputs, own = list(chain(*texts[name, search])), seconds[name, search]
        peer = "CTranslate2 int8" if "int8" in name else "CTranslate2 float32"
        like, exact = search.replace("sqd", "beam"), not name.endswith(("int8", "bfloat16"))
        rows.append(
            [
                name,
                search,
                run.keywords["batch_size"] or "",
                f"{len(sources) / sum(own):.1f}",
                f"{sacrebleu.corpus_bleu(outputs, [references]).score:.2f}",
                *(
                    ratio(seconds[other, like], own) if other != name else ""
                    for other in ("transformers", peer)
                ),
                f"{least(sources, outputs, SIZES[search])[1] / rate / sum(own):.0%}" if exact else "",
                f"{engines[name][0].megabytes:.0f}",
            ]
        )
    speeds = ["Sentences a second", "BLEU", "× transformers", "× CTranslate2", "Of the limit"]
    table(["", "Search", "Batch", *speeds, "Peak MB"], *rows)
    print(f"\nThe limit is at {rate / 1e9:.0f} GFLOP/s.")


def latency(options):
    sources, rows = lines_of(options, "test.en")[:40], []
    for precision in ("float32", "int8"):
        engines = {
            "ours": Contender(ours, precision),
            "peer": Contender(ctranslate2_translator, exported(options), precision),
        }
        runs = {name: partial(engine, search="beam", batch_size=1) for name, engine in engines.items()}
        seconds, _ = in_turns(runs, [sources[first::ROUNDS] for first in range(ROUNDS)])
        rows.append(
            [
                precision,
                f"{1000 * sum(seconds['ours']) / len(sources):.0f}",
                ratio(seconds["peer"], seconds["ours"]),
            ]
        )
    table(["One at a time, beam 5", "ms a sentence", "× CTranslate2"], *rows)


def scaling(options):
    sources, engine = lines_of(options, "train.en"), Contender(ours, "float32")
    rows = [
        [
            f"{count:,} sentences, greedy",
            f"{1000 * engine(sources[:count], 'greedy')[0] / count:.0f} ms a sentence",
        ]
        for count in (100, 1000)
    ]
    for length in (20, 200):
        engine = Contender(ours, "float32")
        seconds, _ = engine(sources[:8], "sqd", min_length=length, max_length=length)
        grown = engine.megabytes - engine.resting_megabytes
        rows.append(
            [
                f"8 outputs of {length} tokens, SQD",
                f"{1000 * seconds / length:.0f} ms a step, {grown:.0f} MB more than at rest",
            ]
        )
    table(["Work", "Cost"], *rows)
