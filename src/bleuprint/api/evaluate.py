"""`bleuprint.evaluate`."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from bleuprint.api.arguments import Data, as_name, as_names
from bleuprint.checkpoints.config import ModelConfig
from bleuprint.chunks import in_chunks
from bleuprint.console import Display
from bleuprint.data.examples import Example, Reading, ReadReport
from bleuprint.data.reading import read_examples
from bleuprint.errors import BleuprintError, InputError
from bleuprint.inference.captioner import Captioner
from bleuprint.inference.generator import Generator
from bleuprint.inference.lines import TooLongError
from bleuprint.inference.loading import load, model_folder
from bleuprint.metrics.comparison import compare
from bleuprint.metrics.corpus import Scorer
from bleuprint.metrics.scoring import Scoring, guess_unspaced_language, tokenizer_for
from bleuprint.runs.preparation import look_at
from bleuprint.runs.splits import read_all

_SORTED_TOGETHER = 1024


def evaluate(
    models: Data,
    *,
    test: Data,
    metrics: Sequence[str] | None = None,
    tokenize: str | None = None,
    lowercase: bool = False,
    source_lang: str | None = None,
    target_lang: str | None = None,
    source_column: str | None = None,
    target_column: str | None = None,
    images: str | os.PathLike[str] | None = None,
    device: str | None = None,
    precision: str = "float32",
    quiet: bool = False,
    **settings: Any,
) -> list[dict[str, Any]]:
    """Score each model on `test`, with intervals, and with paired tests against the first.

    `settings` are those of `translate`. Texts are compared as the first model's own validation did.
    """
    display, names = Display(quiet), as_names(models)
    if not names:
        raise BleuprintError("name at least one model")
    for name in names:
        model_folder(name)  # a misspelt folder is named before any work
    reading = Reading(source_lang, target_lang, source_column, target_column, as_name(images), "test")

    def opened(name: str) -> Generator:
        languages = {"source_lang": reading.source_lang, "target_lang": reading.target_lang}
        return load(name, **languages, device=device, precision=precision)

    first = _first_model(names[0], as_names(test), reading, opened)
    config, photos = first.config, isinstance(first, Captioner)
    examples = read_all(as_names(test), reading, photos=photos)
    references = [config.rewriting.rewritten(example).targets for example in examples]
    usual = first.scoring.tokenize
    if not config.tokenize and not config.target_lang:
        usual = tokenizer_for(guess_unspaced_language([texts[0] for texts in references]))
    metrics = metrics or (("bleu", "rouge_l", "cider") if photos else ("bleu", "chrf", "ter"))
    scorer = Scorer(references, Scoring(tokenize or usual, lowercase or config.lowercase), metrics)
    display.tell("test", reading.report)

    outputs, searches = [], []
    for number, name in enumerate(names):
        generator = opened(name) if number else first
        if isinstance(generator, Captioner) != photos or generator.config.rewriting != config.rewriting:
            raise InputError(
                name, f"cannot be compared with {names[0]}: its task or its rewriting of text is another"
            )
        searches.append(settings.get("search") or generator.config.search)
        outputs.append(_outputs(generator, examples, settings, display))
    results = compare(scorer, outputs)
    for fault in scorer.faults.values():
        display.warn(fault)
    return [
        {"model": name, "search": search, **own}
        for name, search, own in zip(names, searches, results, strict=True)
    ]


def _first_model(
    name: str, test: list[str], reading: Reading, opened: Callable[[str], Generator]
) -> Generator:
    """A model of ours tells the data its languages, and the data tells them to one from the Hub."""
    folder = model_folder(name)
    if folder is None or not ModelConfig.is_in(folder):
        next(read_examples(test, probe := replace(reading, locate=False, report=ReadReport())), None)
        reading.source_lang, reading.target_lang = probe.source_lang, probe.target_lang
    generator = opened(name)
    reading.source_lang, reading.target_lang = generator.config.source_lang, generator.config.target_lang
    return generator


def _outputs(
    generator: Generator, examples: Sequence[Example], settings: dict[str, Any], display: Display
) -> list[str]:
    generator.generate([], **settings)  # faulty settings are refused before any work
    look_at(generator, examples, display)
    texts: list[str] = []
    with display.bar("evaluating") as show:
        for chunk in in_chunks(examples, _SORTED_TOGETHER):
            try:
                texts += [
                    each.text for each in generator.generate([each.source for each in chunk], **settings)
                ]
            except TooLongError as error:
                raise BleuprintError(
                    f"test source {len(texts) + error.index + 1} has {error.cause}"
                ) from None
            show(len(texts) / len(examples), "")
    return texts
