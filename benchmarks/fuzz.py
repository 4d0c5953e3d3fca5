"""Fuzzes our own parsers and the text steps, for exceptions, faults in a round trip, and time that is not linear.

    python benchmarks/fuzz.py [--minutes 60] [--seed 0] [--only steps files] [--seeds FILE...]

Each kind of fault is printed once, with the shortest input found for it. Keep those in tests/support/awkward.py.
"""

import argparse
import random
import signal
import sys
import tempfile
import time
import traceback
import unicodedata
from collections import Counter
from contextlib import suppress
from pathlib import Path

from bleuprint.checks import check
from bleuprint.errors import BleuprintError
from bleuprint.formats.catalogs import po
from bleuprint.formats.examples import ReadOptions
from bleuprint.formats.reading import open_data
from bleuprint.markup import icu
from bleuprint.markup.fences import mark_code
from bleuprint.markup.sentences import find_sentences
from bleuprint.markup.spans import between, find_spans
from bleuprint.steps import STEPS, StepContext, default_steps, prepare_pair

PIECES = """
    word Open file the The NOW I A a W e.g. Dr. über İ ß ǆ 語 です ไทย 한 שלום 0 1 7 25 3.5 1,000 16:00 ² ٣ ½ PM ft km °C
    Z1 z2 R&D snake_case f() & _ ~ (&F) . . ... … ! ? : ; , 。 、 ： - -- / \\ | # * ** ` ``` ~~~ ' '' " “ ” « » ( ) [ ] = @ $ +
    % %s %d %1 %1$s %2$d %(n)d %.*s %% %@ %#@n@ %{x} %<x>s { } {} {0} {n} {#0} {#3} {{ }} {{x}} ${x} $t( $1 {% %}
    < > </ /> <b> </b> <i> </i> <0> </0> </> <br> <x/> <code> </code> <!-- --> ](a.md) ![ [^1] &amp; &#39;
    {n,plural,one{ {n,plural,other{ {m,plural,offset:1 {g,select,a{ {n,selectordinal,other{ }other{ }=0{ =1{ other{ }}
    https:// www. a.org me@ C:\\ /etc a.txt --all -v 🎉 👩🏽‍💻 🇫🇷 → \\n
""".split()  # noqa: SIM905
PIECES += [" "] * 25 + [
    "  ",
    ". ",
    "\n\n",
    "\r\n",
    '<a b="',
    *"\n\r\t\0\x1c\x85\xa0\u0301\u2009\u2028\u202f\u3000\ufdd0\ufdd1\ufeff",
]
AROUND = [
    "<b>{}</b>",
    "**{}**",
    "[{}](a)",
    '"{}"',
    "| {} |",
    "{{n, plural, one {{{0}}} other {{# {0}}}}}",
    "{{g, select, other {{{}}}}}",
]
LANGUAGES = ["en", "en", "de", "fr", "ru", "ja", "zh", "ar", "tr", "el", "hy", "kk", "sk", "it", None]
FILES = [
    'msgid ""\nmsgstr "Language: fr\\nPlural-Forms: nplurals=2; plural=n>1;\\n"\n\n#, c-format\nmsgctxt "a"\nmsgid "%d cat"\n'
    'msgid_plural "%d cats"\nmsgstr[0] "%d chat"\nmsgstr[1] ""\n\n#, fuzzy\nmsgid "Open\\303\\251"\nmsgstr "Ouvrir"\n',
    '<xliff version="1.2"><file source-language="en" target-language="fr"><body><trans-unit id="1"><source>A <g id="1">cat'
    '</g><x id="2"/></source><target>Un chat</target></trans-unit></body></file></xliff>',
    '<tmx version="1.4"><header srclang="en"/><body><tu><tuv xml:lang="en"><seg>A <bpt i="1">b</bpt>cat<ept i="1"/></seg></tuv>'
    '<tuv xml:lang="fr"><seg>Un chat</seg></tuv></tu></body></tmx>',
    'en,fr\n"A cat, too",Un chat\nOpen,Ouvrir\n',
    '{"en": "A cat", "fr": "Un chat"}\n{"en": "Open", "fr": "Ouvrir"}\n',
]
TRANSLATION_STEPS = [STEPS[name] for name in default_steps(translates=True, whole=False)]
MOST_SECONDS = 5  # of CPU time for one input


def random_text(rng, most=12):
    def piece():
        if (draw := rng.random()) < 0.08:
            return rng.choice(AROUND).format(random_text(rng, most // 2))
        return chr(rng.randrange(0xD800)) if draw < 0.11 else rng.choice(PIECES)

    return "".join(piece() for _ in range(rng.randint(1, max(most, 1))))


def mutated(text, rng):
    for _ in range(rng.randint(1, 3)):
        start, other = rng.randint(0, len(text)), rng.randint(0, len(text))
        put = rng.choice(["", rng.choice(PIECES), text[other : other + 20]])
        text = text[:start] + put + text[start + rng.choice([0, 1, 2, 8]) :]
    return text


def through(steps, text, context, model):
    """The slow twin of `translation.preparation`, which would import torch."""
    if not steps:
        return model(text)
    step = steps[0].prepare(text, context)
    later = StepContext(context.source_lang, context.target_lang, context.fits)
    while (output := step.restore([through(steps[1:], part, later, model) for part in step.parts])) is None:
        step = step.fallback()
    return output


def try_spans(text, rng):
    spans = find_spans(text)
    assert all(text[span.start : span.end] == span.text != "" for span in spans), "a span is not its text"
    assert len("".join(between(text, spans))) + sum(len(span.text) for span in spans) == len(text), (
        "spans overlap"
    )
    partners = {span.start: span.partner for span in spans if span.partner is not None}
    assert all(partners.get(other) == start for start, other in partners.items()), "a tag lacks its partner"


def try_sentences(text, rng):
    edges = [place for bounds in find_sentences(text, rng.choice(LANGUAGES)) for place in bounds]
    assert edges == sorted(edges), "sentences overlap"
    lines = text.split("\n")
    assert [line for chunk in mark_code([lines]) for line, _ in chunk] == lines, "a fence loses lines"


def try_icu(text, rng):
    try:
        icu.parse(text)
    except icu.MessageError:
        return
    if icu.has_choice(text):
        context = StepContext("en", rng.choice(LANGUAGES), lambda part: True)
        icu.parse(through(TRANSLATION_STEPS, text, context, lambda part: part.replace("word", "l'été")))


def try_steps(text, rng):
    text = unicodedata.normalize("NFC", text)
    context = StepContext("en", "en", lambda part: len(part) < 200, count=rng.choice([None, None, 1, 5]))
    if not icu.has_choice(text):
        assert through(TRANSLATION_STEPS, text, context, str) == text, "a copy does not come back"
    context = StepContext(rng.choice(LANGUAGES), rng.choice(LANGUAGES), context.fits, count=context.count)
    model = rng.choice(
        [str.lower, lambda part: "", lambda part: mutated(part, rng), lambda part: random_text(rng)]
    )
    through(TRANSLATION_STEPS, text, context, model)


def try_training(text, rng):
    context = StepContext(rng.choice(LANGUAGES), rng.choice(LANGUAGES), training=True)
    target = rng.choice([text, mutated(text, rng), random_text(rng)])
    if text.strip() and target.strip():
        list(prepare_pair(TRANSLATION_STEPS, text, target, context))


def try_checks(text, rng):
    kinds = {finding.kind for finding in check(text, text, "en", "en")} - {"icu"}
    assert not kinds, f"a copy has findings: {sorted(kinds)}"
    check(
        text,
        rng.choice([mutated(text, rng), text[: len(text) // 2], random_text(rng)]),
        "en",
        rng.choice(LANGUAGES),
    )


def try_po(text, rng):
    text = unicodedata.normalize("NFC", f"a{text}a")
    if text.replace("\n", "").replace("\t", "").isprintable():
        path.write_text(f'msgid "a"\nmsgstr {po.quoted(text)}\n', encoding="utf-8")
        examples = list(open_data([str(path)], ReadOptions(encoding="utf-8"))[0])
        assert [example.targets for example in examples] == [(text,)], "a PO string does not come back"


def try_files(text, rng):
    path.write_bytes(text.encode(rng.choice(["utf-8"] * 6 + ["utf-16", "cp1252"]), errors="replace"))
    with suppress(BleuprintError):
        for example in open_data([str(path)], ReadOptions())[0]:
            "".join([example.source, *example.targets]).encode()


TARGETS = {name[4:]: target for name, target in list(globals().items()) if name.startswith("try_")}


def fault_of(target, text, seed):
    """What kind of fault this input shows, if any."""
    signal.setitimer(signal.ITIMER_VIRTUAL, MOST_SECONDS)
    try:
        target(text, random.Random(seed))
    except KeyboardInterrupt:
        raise
    except AssertionError as error:
        return str(error)
    except BaseException as error:  # a panic in Rust is no `Exception`
        frame = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name != "time_out"][-1]
        return f"{type(error).__name__} in {Path(frame.filename).name}:{frame.lineno}"
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return None


def time_out(*_):
    raise TimeoutError


def shrunk(target, text, seed, fault):
    for size in (32, 8, 4, 3, 2, 1, 1):
        for start in reversed(range(0, len(text), max(1, size // 4))):
            if fault_of(target, shorter := text[:start] + text[start + size :], seed) == fault:
                text = shorter
    return text


def growth_fault(target, before, unit, after, seed):
    """Four times the text may take eight times as long. The short runs spare most inputs the long ones."""

    def seconds(length):
        find_spans.cache_clear()
        start = time.process_time()
        fault = fault_of(target, before + unit * (length // len(unit)) + after, seed)
        return time.process_time() - start, fault

    last, _ = seconds(500)
    for length in (2000, 8000, 32000):
        taken, fault = seconds(length)
        if fault or taken < (8 if length > 2000 else 6) * last:
            return fault
        last = taken
    return f"not linear: {last:.1f} s for 32,000 characters" if last > 0.5 else None


def fuzz(names, files, rng, seconds):
    inputs, spent, seen = Counter(), Counter(), set()
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        # Each target gets the same time, and a third of it for long runs.
        name, is_long = min(
            ((name, is_long) for name in names for is_long in (False, True)),
            key=lambda job: spent[job] * (1 + job[1]),
        )
        target, seed, start = TARGETS[name], rng.getrandbits(32), time.process_time()
        text = mutated(rng.choice(files), rng) if name == "files" else random_text(rng)
        if is_long:
            cut, unit = rng.randint(0, len(text)), random_text(rng, 4)
            fault, shown = (
                growth_fault(target, text[:cut], unit, text[cut:], seed),
                (text[:cut], unit, text[cut:]),
            )
        else:
            fault, shown = fault_of(target, text, seed), None
        if fault and (name, fault) not in seen:
            seen.add((name, fault))
            shown = shown or (text if "Timeout" in fault else shrunk(target, text, seed, fault))
            print(f"{name}: {fault}: {shown!a} (seed {seed})", flush=True)
        inputs[name] += 1
        spent[name, is_long] += time.process_time() - start
    print(
        f"{len(seen)} faults in {inputs.total():,} inputs and {time.process_time():.0f} s of CPU time: {dict(inputs)}"
    )
    return len(seen)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--seeds", nargs="+", type=Path, default=[], help="more small files to mutate")
    options = parser.parse_args()
    signal.signal(signal.SIGVTALRM, time_out)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "input")
        seeds = FILES + [file.read_text(encoding="utf-8") for file in options.seeds]
        sys.exit(bool(fuzz(options.only, seeds, random.Random(options.seed), 60 * options.minutes)))
