"""t5-small from English to German: one sentence at a time, and long outputs."""

from functools import partial

from engines import MODEL, ROUNDS, ctranslate2_translator, exported, lines_of, ours
from turns import Contender, in_turns, ratio, table


def latency(options):
    sources, rows = lines_of(options, "test.en")[:60], []
    for precision in ("float32", "int8"):
        own = Contender(ours, MODEL, precision)
        peer = Contender(ctranslate2_translator, exported(MODEL, options.scratch / "t5-small"), precision)
        runs = {
            "beam 5": partial(own, search="beam", batch_size=1),
            "peer": partial(peer, beam_size=5, batch_size=1),
        }
        in_turns(runs, [lines_of(options, "valid.en")[:5]])
        seconds, _ = in_turns(runs, [sources[first::ROUNDS] for first in range(ROUNDS)])
        rows += (
            [
                precision,
                name,
                f"{1000 * sum(seconds[name]) / len(sources):.0f}",
                ratio(seconds["peer"], seconds[name]),
            ]
            for name in runs
            if name != "peer"
        )
    table(["One at a time", "Search", "ms a sentence", "× CTranslate2 at beam 5"], *rows)


def scaling(options):
    sources, rows = lines_of(options, "train.en")[:8], []
    for length in (100, 200, 300, 400):
        engine = Contender(ours, MODEL)
        engine(sources, "sqd", min_length=2, max_length=2)
        before = engine.megabytes
        seconds, _ = engine(sources, "sqd", min_length=length, max_length=length)
        cost = f"{1000 * seconds / length:.0f} ms a step, {engine.megabytes - before:.0f} MB more than for 2 tokens"
        rows.append([f"8 outputs of {length} tokens, SQD", cost])
    table(["Work", "Cost"], *rows)
