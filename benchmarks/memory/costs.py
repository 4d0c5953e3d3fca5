"""Time with both guides, and a memory of a million pairs."""

import itertools
import random
import statistics
import time

from setting import T5
from turns import Contender, in_turns, ratio, table

import bleuprint

_TERMS, _ROUNDS, _SENTENCES_A_ROUND, _LOOK_UPS = 10_000, 3, 64, 200


def time_ratio(setting):
    """Time over that of t5-small alone, in turns. The memory is LibreOffice's; the glossary is all of `terms-en-de`'s, filled up to 10,000 with made-up terms"""
    sources = {
        "`terms-en-de`": [row["en"] for row in setting.with_terms(setting.split)],
        "LibreOffice": [source for source, _ in setting.unstored("de")],
        "Exact matches": [source for source, _ in setting.pairs_of("de", "train")],
    }
    contenders, rows = {guided: Contender(_translator, setting, guided) for guided in (False, True)}, []
    for name, texts in sources.items():
        rounds = [texts[start::_ROUNDS][:_SENTENCES_A_ROUND] for start in range(_ROUNDS)]
        seconds, _ = in_turns(contenders, rounds)
        rows.append(
            (
                name,
                _ROUNDS * _SENTENCES_A_ROUND,
                f"{sum(seconds[False]):.1f}",
                ratio(seconds[True], seconds[False]),
            )
        )
    table(("Sources", "Count", "Seconds alone", "With both"), *rows)


def _translator(setting, guided):
    glossary, words = setting.all_terms(), _words(random.Random(0))
    while len(glossary) < _TERMS:
        glossary[" ".join(itertools.islice(words, 2 + len(glossary) % 2))] = next(words).title()
    guides = {"memory": setting.named("de", "train"), "glossary": glossary} if guided else {}
    model = bleuprint.load(T5, source_lang="en", target_lang="de", **guides)
    model.translate(["This packs the weights."])
    return model.translate


def scale(setting):
    """Made-up pairs of 4 to 24 words, drawn by Zipf's law from 50,000. A look-up is of a stored source with one word changed"""
    rows = []
    for count in (setting.pairs // 10, setting.pairs):
        (path := setting.work / "made-up.sqlite").unlink(missing_ok=True)
        builder, reader = Contender(_builder, path), Contender(_reader, path)
        _, seconds = builder(count)
        _, (milliseconds, found) = reader(count)
        times = f"{statistics.mean(milliseconds):.1f}", f"{max(milliseconds):.1f}"
        built = (
            f"{seconds:.0f} ({1e6 * seconds / count:.0f} µs a pair)",
            f"{builder.megabytes:.0f}",
            path.stat().st_size >> 20,
        )
        rows.append(
            (f"{count:,}", *built, *times, f"{reader.megabytes:.0f}", f"{found} of {len(milliseconds)}")
        )
        path.unlink()
    table(
        (
            "Pairs",
            "Seconds to build",
            "Peak MB",
            "File MB",
            "Look-up, ms",
            "Slowest",
            "Peak MB",
            "Found first",
        ),
        *rows,
    )


def _words(draw):
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    vocabulary = [
        "".join(parts) for parts in itertools.islice(itertools.product(syllables, repeat=3), 50_000)
    ]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
    while True:
        yield from draw.choices(vocabulary, cum_weights=weights, k=10_000)


def _sources(count):
    words = _words(random.Random(1))
    return (" ".join(itertools.islice(words, 4 + number % 21)) for number in range(count))


def _builder(path):
    from bleuprint.memory.pair import StoredPair
    from bleuprint.memory.store import Store

    def build(count):
        started = time.process_time()
        with Store(path).writing() as memory:
            memory.add(StoredPair(source, source[::-1]) for source in _sources(count))
        return time.process_time() - started

    return build


def _reader(path):
    from bleuprint.memory.retrieval import Memory
    from bleuprint.memory.store import Store

    def look_up(count):
        milliseconds, found = [], 0
        for stored in list(itertools.islice(_sources(count), 0, None, count // _LOOK_UPS)):
            words = stored.split()
            words[len(words) // 2] = "changed"
            started = time.process_time()
            with Memory([Store(path)]).open() as lookup:
                lookup.reuse(" ".join(words))
                matches = lookup.close(" ".join(words), 12)
            milliseconds.append(1000 * (time.process_time() - started))
            found += bool(matches) and matches[0].source == stored
        return milliseconds, found

    return look_up
